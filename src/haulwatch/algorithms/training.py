"""All of our networks share this base class, this seeding and this training loop."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from haulwatch.runtime.arrays import Array

INFERENCE_VALUES = 2**17
"""One batch of input has this many values, so that its activations stay in the cache."""
MIN_GAIN = 0.002
"""A smaller fall in the validation loss does not renew the patience."""


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    max_epochs: int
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
def on_any_gpu(network: nn.Module) -> Iterator[None]:
    """Move the network to a GPU, if there is one. Use this inside `seeded`.

    Only training uses a GPU, so that a model gives the same scores on every machine.
    """
    if not torch.cuda.is_available():
        yield
        return
    deterministic = torch.backends.cudnn.flags(enabled=True, deterministic=True)
    with torch.random.fork_rng(devices=[torch.cuda.current_device()]), deterministic:
        torch.cuda.manual_seed(torch.initial_seed())
        network.cuda()
        yield
        network.cpu()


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

    An eighth of the examples are kept for validation.
    """
    device = next(network.parameters()).device
    tensors = [torch.as_tensor(values, device=device) for values in examples]
    order = torch.randperm(len(examples[0]))
    kept = len(order) // 8 + 1
    train, held_out = order[kept:], [tensor[order[:kept]] for tensor in tensors]
    optimiser = torch.optim.Adam(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay
    )
    losses: list[float] = []
    best, waited = copy.deepcopy(network.state_dict()), 0
    while len(losses) < schedule.max_epochs and waited < schedule.patience:
        network.train()
        for rows in torch.split(train[torch.randperm(len(train))], schedule.batch_size):
            optimiser.zero_grad()
            torch.autograd.backward(network.loss(*(tensor[rows] for tensor in tensors)))
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            latest = float(network.loss(*held_out))
        lowest = min(losses, default=np.inf)
        waited = 0 if latest < lowest - MIN_GAIN else waited + 1
        if latest < lowest:
            best = copy.deepcopy(network.state_dict())
        losses.append(latest)
    network.load_state_dict(best)
    return losses
