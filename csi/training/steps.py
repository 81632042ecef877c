"""What the loop asks of a task, and how its step runs on a device: at which precision, and as a CUDA graph."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from csi.training.precision import computing_in

Step = Callable[[dict[str, Tensor]], dict[str, Tensor]]

WARM_UP = 2  # real steps before a capture, in which cuDNN tunes and optimisers make their state


class Task(Protocol):
    model: nn.Module  # ends up with the weights of the best epoch
    steps: int  # in an epoch
    dtype: torch.dtype  # what it computes in
    capturable: bool  # a step has fixed shapes and never waits for the device

    def batches(self, epoch: int, first: int) -> Iterator[dict[str, Tensor]]:
        """An epoch's batches from step `first` on. They depend on nothing that came before."""

    def step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Update the weights, and return the named losses."""

    def end_epoch(self, losses: dict[str, float]) -> None: ...

    def validate(self) -> float | None:
        """Higher is better. With no score, the last epoch is kept."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def graphed(step: Step) -> Step:
    """`step` as one launch, captured once for each shape of batch. Its results hold only until the next call."""
    calls: Counter[tuple] = Counter()
    captured: dict[tuple, tuple[torch.cuda.CUDAGraph, dict[str, Tensor], dict[str, Tensor]]] = {}
    pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def replay(batch: dict[str, Tensor]) -> dict[str, Tensor]:
        shapes = tuple(value.shape for value in batch.values())
        calls[shapes] += 1
        if calls[shapes] <= WARM_UP:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                results = step(batch)
            torch.cuda.current_stream().wait_stream(stream)
            return results
        if shapes not in captured:
            graph, inputs = torch.cuda.CUDAGraph(), {name: value.clone() for name, value in batch.items()}
            with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                captured[shapes] = graph, inputs, step(inputs)
        graph, inputs, results = captured[shapes]
        for name, value in batch.items():
            inputs[name].copy_(value)
        graph.replay()
        return results

    return replay


@contextmanager
def tuned() -> Iterator[None]:
    """cuDNN tunes for each new shape, which pays in training's steps and never on whole tracks of every length."""
    earlier, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = earlier


def stepper(task: Task, device: torch.device) -> Step:
    """The task's step, as fast as the device allows."""

    def step(batch: dict[str, Tensor]) -> dict[str, Tensor]:
        with tuned(), computing_in(task.dtype, device):
            return task.step(batch)

    return graphed(step) if device.type == "cuda" and task.capturable else step
