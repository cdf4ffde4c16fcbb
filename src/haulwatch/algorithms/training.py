"""What all our networks share: seeding, the GPU, a loop with early stopping, and inference."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from haulwatch.runtime.arrays import Array

INFERENCE_VALUES = 2**17
"""In one batch of input, so that its activations stay in the cache."""
MIN_GAIN = 0.002
"""A smaller fall in the validation loss does not renew the patience."""


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    max_epochs: int
    patience: int
    batch_size: int = 64
    weight_decay: float = 0.0


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Reproducible torch, with the caller's own state left as it was."""
    with torch.random.fork_rng(devices=[]), _one_thread():
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def on_any_gpu(network: nn.Module) -> Iterator[None]:
    """Inside `seeded`, for training only: a model gives the same scores on every machine."""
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
    """Networks this small gain little from more, and crawl when torch's threads share a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def fit(
    network: nn.Module,
    loss: Callable[..., Tensor],
    examples: Sequence[Array],
    schedule: Schedule,
) -> list[float]:
    """Leave the network at its best epoch, and return each epoch's validation loss.

    `loss` is given one batch of each array. An eighth of the examples are kept for validation.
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
            torch.autograd.backward(loss(*(tensor[rows] for tensor in tensors)))
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            latest = float(loss(*held_out))
        lowest = min(losses, default=np.inf)
        waited = 0 if latest < lowest - MIN_GAIN else waited + 1
        if latest < lowest:
            best = copy.deepcopy(network.state_dict())
        losses.append(latest)
    network.load_state_dict(best)
    return losses


def infer(network: nn.Module, *inputs: Array) -> Array:
    network.eval()
    count, batch = len(inputs[0]), max(1, INFERENCE_VALUES // math.prod(inputs[0].shape[1:]))
    if not count:  # One made-up row shows the shape of the output.
        inputs = tuple(np.ones((1, *values.shape[1:]), values.dtype) for values in inputs)
    with torch.inference_mode(), _one_thread():
        outputs = (
            network(*(torch.as_tensor(values[start : start + batch]) for values in inputs))
            for start in range(0, len(inputs[0]), batch)
        )
        return np.concatenate([output.numpy() for output in outputs])[:count]


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def set_weights(network: nn.Module, weights: dict[str, Array]) -> None:
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
