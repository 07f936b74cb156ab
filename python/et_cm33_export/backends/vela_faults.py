"""Keeps from Vela the patterns that it compiles wrongly."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

from executorch.backends.arm._passes.arm_pass_manager import ArmPassManager
from executorch.backends.arm.operators.node_visitor import NodeVisitor
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from ..graph import calls
from .arm_faults import scaling_every_convolution, tables_before_average_pools
from .vela_fusions import GuardedGraph


def only_user(node: Node) -> Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def is_activation(node: Node | None) -> bool:
    return calls(node, "CLAMP") or calls(node, "TABLE")


def activate_before_transposing(module: GraphModule) -> None:
    """Vela fuses an activation into a transpose, and then writes a concat's part with wrong strides."""
    for transpose in [node for node in reversed(module.graph.nodes) if calls(node, "TRANSPOSE")]:
        chain = [transpose]
        while is_activation(user := only_user(chain[-1])):
            chain.append(user)
        # Before ExecuTorch 1.4 a node's shape is not the one that Vela sees.
        if not (calls(user, "CONCAT") or calls(user, "PAD")) or "tosa_dim_order" in transpose.meta:
            continue
        for activation in chain[1:]:
            source, result = transpose.args[0], activation.meta["val"]
            activation.replace_all_uses_with(transpose)
            activation.replace_input_with(transpose, source)
            transpose.replace_input_with(source, activation)
            activation.append(transpose)
            activation.meta["val"], transpose.meta["val"] = result.new_empty(source.meta["val"].shape), result
    module.recompile()


@contextmanager
def avoiding_vela_faults() -> Iterator[None]:
    """The Arm backend has no hook between its last pass and Vela."""
    transform, serialize = ArmPassManager.transform_to_backend_pipeline, NodeVisitor._serialize_operator
    guarded = cache(GuardedGraph)

    def transform_and_mend(
        manager: ArmPassManager, exported_program: ExportedProgram, **kwargs: Any
    ) -> GraphModule:
        with tables_before_average_pools(exported_program), scaling_every_convolution():
            module = transform(manager, exported_program=exported_program, **kwargs)
        activate_before_transposing(module)
        return module

    def serialize_guarded(visitor: Any, node: Node, tosa_graph: Any, *args: Any, **kwargs: Any) -> None:
        serialize(visitor, node, guarded(tosa_graph), *args, **kwargs)

    with (
        patch.object(ArmPassManager, "transform_to_backend_pipeline", transform_and_mend),
        patch.object(NodeVisitor, "_serialize_operator", serialize_guarded),
    ):
        yield
