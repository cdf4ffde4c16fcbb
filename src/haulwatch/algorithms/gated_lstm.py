"""The predictor of the next record in Qin and Li (2021)."""

import torch
from torch import Tensor, nn


class GatedLstm(nn.Module):
    """An LSTM with a transform gate, so that rare turns are not drowned by straight driving.

    The paper's equations were not available. Our gate is driven by the change between consecutive
    inputs, and scales how much of the old cell state is kept. Without it, this is a plain LSTM.
    """

    def __init__(self, inputs: int, outputs: int, hidden: int, transform_gate: bool) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 4 * hidden)
        self.from_state = nn.Linear(hidden, 4 * hidden, bias=False)
        self.transform = nn.Linear(inputs, hidden) if transform_gate else None
        self.head = nn.Linear(hidden + inputs, outputs)

    def forward(self, records: Tensor) -> Tensor:
        """For each step, its record as predicted from the steps before it."""
        earlier = nn.functional.pad(records[:, :-1], (0, 0, 1, 0)).transpose(0, 1)
        driven = self.from_input(earlier)
        kept = [1.0] * len(earlier)
        if self.transform is not None:
            # The offset starts the gate nearly open.
            kept = (
                (self.transform(earlier.diff(dim=0, prepend=earlier[:1]).abs()) + 2)
                .sigmoid()
                .unbind()
            )
        state = cell = records.new_zeros(len(records), self.from_state.in_features)
        states = []
        for drive, keep in zip(driven.unbind(), kept, strict=True):
            enter, forget, leave, new = (drive + self.from_state(state)).chunk(4, dim=1)
            cell = keep * forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
            state = leave.sigmoid() * cell.tanh()
            states.append(state)
        predicted: Tensor = self.head(torch.cat([torch.stack(states), earlier], dim=-1))
        return predicted.transpose(0, 1)

    def loss(self, records: Tensor, target: Tensor) -> Tensor:
        """NaN targets are skipped."""
        known = ~target.isnan()
        error: Tensor = (self(records) - target.nan_to_num()).abs()
        return (error * known).sum() / known.sum().clamp(min=1)
