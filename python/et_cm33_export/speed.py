"""Spares an export the work that torch and Python repeat for nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from torch._export import utils
from torch.fx.traceback import NodeSource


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
    ):
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
