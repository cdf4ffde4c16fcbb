"""All of our networks share this base class, this seeding and this training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from haulwatch.runtime.arrays import Array

INFERENCE_VALUES = 2**17
"""One batch of input has this many values, so that its activations stay in the cache."""
MIN_GAIN = 0.002
"""A smaller fall in the validation loss does not renew the patience."""
MAX_GRADIENT = 5.0
RISING_SHARE, FALLING_SHARE = 0.05, 0.5
"""The learning rate rises during the first of these shares of the steps, and falls in the last."""
VALIDATION_BATCHES = 16


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    """This is the peak. The rate rises to it at first, and falls to nothing by the last step."""
    max_epochs: int
    max_steps: int
    """Training ends after this many batches, so that more examples do not make it slower."""
    patience: int
    batch_size: int = 64
    weight_decay: float = 0.0


class Network(nn.Module):
    loss: Callable[..., Tensor]
    """Each network has this method, which `fit` gives one batch of each array of examples."""

    def infer(self, *inputs: Array) -> Array:
        """Return the network's output for each row of the inputs."""
        self.eval()
        count, batch = len(inputs[0]), max(1, INFERENCE_VALUES // math.prod(inputs[0].shape[1:]))
        if not count:  # One made-up row shows the shape of the output.
            inputs = tuple(np.ones((1, *values.shape[1:]), values.dtype) for values in inputs)
        with torch.inference_mode(), _one_thread():
            outputs = (
                self(*(torch.as_tensor(values[start : start + batch]) for values in inputs))
                for start in range(0, len(inputs[0]), batch)
            )
            return np.concatenate([output.numpy() for output in outputs])[:count]

    def weights(self) -> dict[str, Array]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def with_weights(self, weights: dict[str, Array]) -> Self:
        """Set the weights in place, and return the network."""
        self.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return self


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch reproducible, and leave the caller's own random state as it was."""
    with torch.random.fork_rng(devices=[]), _one_thread():
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _one_thread() -> Iterator[None]:
    """Networks this small gain little from more threads, and crawl when those share a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def fit(network: Network, examples: Sequence[Array], schedule: Schedule) -> list[float]:
    """Leave the network at its best epoch, and return each epoch's validation loss.

    An eighth of the examples are kept for validation, but no more than a few batches.
    """
    tensors, order = list(map(torch.as_tensor, examples)), torch.randperm(len(examples[0]))
    kept = min(len(order) // 8 + 1, VALIDATION_BATCHES * schedule.batch_size)
    train, held_out = order[kept:], [tensor[order[:kept]] for tensor in tensors]
    batches = math.ceil(len(train) / schedule.batch_size)
    optimiser = _Adam(network, schedule, min(schedule.max_steps, schedule.max_epochs * batches))
    losses: list[float] = []
    best, waited = optimiser.weights.clone(), 0
    while optimiser.steps_left and waited < schedule.patience:
        network.train()
        shuffled = torch.split(train[torch.randperm(len(train))], schedule.batch_size)
        for rows in shuffled[: optimiser.steps_left]:
            optimiser.step(network.loss(*(tensor.index_select(0, rows) for tensor in tensors)))
        network.eval()
        with torch.no_grad():
            latest = float(network.loss(*held_out))
        lowest = min(losses, default=np.inf)
        waited = 0 if latest < lowest - MIN_GAIN else waited + 1
        if latest < lowest:
            best = optimiser.weights.clone()
        losses.append(latest)
    optimiser.weights.copy_(best)
    return losses


class _Adam:
    """This runs torch's Adam on all of a network's weights at once, as one vector.

    `torch.optim.Adam` goes through them layer by layer, which takes longer than these small
    networks take to compute, and it imports torch's compiler, which takes seconds.
    """

    def __init__(self, network: Network, schedule: Schedule, steps: int) -> None:
        self._layers, self._schedule = list(network.parameters()), schedule
        self._steps = self.steps_left = steps
        self.weights = nn.utils.parameters_to_vector(self._layers).detach()
        nn.utils.vector_to_parameters(self.weights, self._layers)  # They now share its memory.
        self._moments = [torch.zeros_like(self.weights)], [torch.zeros_like(self.weights)]
        self._count = [torch.zeros(())]

    def step(self, loss: Tensor) -> None:
        gradient = nn.utils.parameters_to_vector(
            layer.contiguous() for layer in torch.autograd.grad(loss, self._layers)
        )
        if (norm := float(gradient.norm())) > MAX_GRADIENT:
            gradient *= MAX_GRADIENT / norm
        left, self.steps_left = self.steps_left / self._steps, self.steps_left - 1
        share = min((1 - self.steps_left / self._steps) / RISING_SHARE, 1, left / FALLING_SHARE)
        adam(
            [self.weights], [gradient], *self._moments, [], self._count, fused=True,
            lr=share * self._schedule.learning_rate, weight_decay=self._schedule.weight_decay,
            beta1=0.9, beta2=0.99, eps=1e-8, amsgrad=False, maximize=False,
        )  # fmt: skip
