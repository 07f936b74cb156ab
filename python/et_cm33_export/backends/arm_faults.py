"""Mends the passes of ExecuTorch's Arm backend."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch

from executorch.backends.arm._passes import InsertTableOpsPass, RewriteConvPass
from executorch.backends.arm._passes.arm_pass_manager import ArmPassManager
from torch.export import ExportedProgram

from ..graph import calls

AVERAGE_POOLS = ("avg_pool2d", "_adaptive_avg_pool2d")


@contextmanager
def tables_before_average_pools(program: ExportedProgram) -> Iterator[None]:
    """Until tanh or sigmoid has become a table its result counts as float, which the pool's pass refuses."""
    add_pass = ArmPassManager.add_pass
    has_pool = any(calls(node, pool) for node in program.graph.nodes for pool in AVERAGE_POOLS)

    def add_after_tables(manager: ArmPassManager, added: Any) -> None:
        if has_pool and type(added).__name__ == "RewriteAvgPool2dPass":
            add_pass(manager, InsertTableOpsPass(program))
        add_pass(manager, added)

    with patch.object(ArmPassManager, "add_pass", add_after_tables):
        yield


def scaling_every_convolution() -> AbstractContextManager[object]:
    """Before an add or a multiply, a 16-bit layer would hand on its raw sums, without their scale."""
    return patch.object(RewriteConvPass, "_has_int32_rescale_user", lambda *_: False, create=True)
