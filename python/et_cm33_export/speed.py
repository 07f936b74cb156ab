"""Spares an export the work that torch and Python repeat for nothing."""

import gc
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

from torch._export import utils
from torch.fx.traceback import NodeSource
from torchao.quantization.pt2e import HistogramObserver

SEARCH_STEPS = 100_000


def search_range(observer: Any) -> tuple[Any, Any]:
    """torchao's search, on a list: trim the end that has more bins to give, while the error falls.

    It takes up to 100,000 steps, and on tensors that is seconds for each layer.
    """
    below = observer.histogram.cumsum(0).tolist()
    first, last, cut_low, cut_high, least = 0, observer.bins - 1, 0, 0, math.inf
    while cut_low + cut_high < SEARCH_STEPS:
        start = bisect_left(below, below[-1] * (cut_low + 1) / SEARCH_STEPS, first, last)
        end = bisect_right(below, below[-1] * (1 - (cut_high + 1) / SEARCH_STEPS), first + 1, last + 1) - 1
        if start - first > last - end:
            end, cut_low = last, cut_low + 1
        else:
            start, cut_high = first, cut_high + 1
        if (start, end) != (first, last):
            if (error := observer._compute_quantization_error(start, end)) > least:
                break
            first, last, least = start, end, error
    width = (observer.max_val - observer.min_val) / observer.bins
    return observer.min_val + width * first, observer.min_val + width * (last + 1)


@contextmanager
def without_repeated_work() -> Iterator[None]:
    # Tracing makes millions of objects, and each full collection would walk all of torch's again.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 20, 100)
    with (
        # torch lists its operators once for each namespace, every time that it decomposes a graph.
        patch.object(utils, "_materialize_cpp_cia_ops", cache(utils._materialize_cpp_cia_ops)),
        # Each pass copies every node's whole history, which nothing changes.
        patch.object(NodeSource, "__deepcopy__", lambda source, _: source, create=True),
        patch.object(HistogramObserver, "_non_linear_param_search", search_range),
    ):
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
