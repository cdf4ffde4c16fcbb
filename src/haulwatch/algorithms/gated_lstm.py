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
        # One sigmoid serves all four gates, because tanh(x) is 2 * sigmoid(2 * x) - 1.
        hidden = self.from_state.in_features
        weights = [self.from_state.weight, self.from_input.weight, self.from_input.bias[:, None]]
        doubling = torch.tensor([1.0, 1.0, 1.0, 2.0]).repeat_interleave(hidden)[:, None]
        to_gates = torch.cat(weights, dim=1) * doubling
        with_ones = nn.functional.pad(earlier, (0, 0, 0, 1), value=1)
        state = cell = records.new_zeros(hidden, len(records))
        states = []
        for record, keep in zip(with_ones.unbind(), kept, strict=True):
            enter, forget, leave, new = (to_gates @ torch.cat([state, record])).sigmoid_().chunk(4)
            cell = torch.addcmul(keep * forget * cell - enter, enter, new, value=2)
            state = torch.addcmul(-leave, leave, (cell + cell).sigmoid_(), value=2)
            states.append(state)
        seen = torch.cat([torch.stack(states), earlier], dim=1)
        return (self.head.weight @ seen + self.head.bias[:, None]).permute(2, 0, 1)

    def loss(self, records: Tensor, target: Tensor) -> Tensor:
        """Return the mean absolute error. NaN targets are skipped."""
        known = ~target.isnan()
        error: Tensor = (self(records) - target.nan_to_num()).abs()
        return (error * known).sum() / known.sum().clamp(min=1)
