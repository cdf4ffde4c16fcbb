"""This is the predictor of the next record in Qin and Li (2021)."""

import torch
from torch import Tensor, nn

from haulwatch.algorithms.training import Network


class GatedLstm(Network):
    """This LSTM has a transform gate, so that rare turns are not drowned by straight driving.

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
        """Return each step's record as it is predicted from the steps before it."""
        # The axes become (step, feature, window), so that each gate lies in one piece of memory.
        earlier = nn.functional.pad(records[:, :-1], (0, 0, 1, 0)).permute(1, 2, 0).contiguous()
        kept = list(earlier.new_ones(len(earlier)))
        if self.transform is not None:
            # The offset starts the gate nearly open.
            change = earlier.diff(dim=0, prepend=earlier[:1]).abs()
            gate = self.transform.weight @ change + self.transform.bias[:, None] + 2
            kept = list(gate.sigmoid())
        hidden = self.from_state.in_features
        weights = torch.cat([self.from_state.weight, self.from_input.weight], dim=1)
        state = cell = records.new_zeros(hidden, len(records))
        states = []
        for record, keep in zip(earlier.unbind(), kept, strict=True):
            gates = torch.addmm(self.from_input.bias[:, None], weights, torch.cat([state, record]))
            enter, forget, leave = gates[: 3 * hidden].sigmoid().chunk(3)
            cell = torch.addcmul(keep * forget * cell, enter, _tanh(gates[3 * hidden :]))
            state = leave * _tanh(cell)
            states.append(state)
        seen = torch.cat([torch.stack(states), earlier], dim=1)
        return (self.head.weight @ seen + self.head.bias[:, None]).permute(2, 0, 1)

    def loss(self, records: Tensor, target: Tensor) -> Tensor:
        """Return the mean absolute error. NaN targets are skipped."""
        known = ~target.isnan()
        error: Tensor = (self(records) - target.nan_to_num()).abs()
        return (error * known).sum() / known.sum().clamp(min=1)


def _tanh(values: Tensor) -> Tensor:
    """On a CPU, torch's own tanh takes three times as long."""
    return (values + values).sigmoid().mul(2).sub_(1)
