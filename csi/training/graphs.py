"""A training step as a CUDA graph, which costs one launch where an eager step costs hundreds."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[dict[str, Tensor]], dict[str, Tensor]]

WARM_UP = 2  # real steps before a capture, in which cuDNN tunes and optimisers make their state


def graphed(step: Step) -> Step:
    """`step`, captured once for each shape of batch. Its results hold only until the next call."""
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
