"""Lowerings to CMSIS-NN that ExecuTorch lacks, or does less well."""

from typing import Any

import torch
from executorch.backends.arm.common.annotation_meta import ArmAnnotationInfo
from executorch.exir.dialects._ops import ops
from torch._export.utils import get_param
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from ..graph import calls
from ..origin import CARRIED, KEY
from ..requantize import CLAMPS, aten, between_int8, quantized, replace_with_integer_call, to_steps
from .cmsis_quantizer import ACTIVATIONS, has_table_kernel

DEPTH_MULTIPLIER = 6
# bmm fails, and the others would keep float bounds for int8 values.
MIND_DTYPE = ("bmm", "relu", "hardtanh", "clamp")
TABLE = "et_cm33_table"
ALL_STEPS = torch.arange(-128, 128, dtype=torch.int8)


def set_table(node: Node, table: torch.Tensor) -> None:
    """Unless it is marked as quantised, it stays a real tanh."""
    marks = {TABLE: table.numpy().tobytes(), ArmAnnotationInfo.CUSTOM_META_KEY: {"quantized": True}}
    node.meta[CARRIED] = {**node.meta[CARRIED], **marks}


def activations_as_tanh(module: GraphModule) -> None:
    """ExecuTorch has tables for few functions. Each is lowered as tanh, with its own table kept aside."""
    if not has_table_kernel():
        return
    for before, node, after in between_int8(module, *ACTIVATIONS, *CLAMPS):
        values = quantized.dequantize_per_tensor.default(ALL_STEPS, *before.args[1:])
        table = to_steps(node.target(values, *node.args[1:], **node.kwargs), after)
        set_table(node, table)
        node.target, node.args, node.kwargs = aten.tanh.default, (before,), {}


def requantize_by_table(module: GraphModule) -> None:
    """From one int8 range to another, as after a softmax, with no float in between."""
    if not has_table_kernel():
        return
    for after in module.graph.find_nodes(op="call_function", target=quantized.quantize_per_tensor.default):
        before = after.args[0]
        if not calls(before, "dequantize_per_tensor") or not before.args[-1] == after.args[-1] == torch.int8:
            continue
        if before.args[1:] == after.args[1:]:
            continue
        values = quantized.dequantize_per_tensor.default(ALL_STEPS, *before.args[1:])
        with module.graph.inserting_before(after):
            node = module.graph.call_function(aten.tanh.default, (before,))
        node.meta[CARRIED] = {KEY: after.meta.get(CARRIED, {}).get(KEY)}
        set_table(node, to_steps(values, after))
        after.update_arg(0, node)


def table_of(node: Node) -> torch.Tensor | None:
    table = node.meta.get(CARRIED, {}).get(TABLE)
    return None if table is None else torch.frombuffer(bytearray(table), dtype=torch.int8)


def merge_tables(module: GraphModule) -> None:
    """Two look-ups in a row are one, as with the clamp that the quantiser puts before each hardswish."""
    for before, node, _ in between_int8(module, aten.tanh.default):
        steps = before.all_input_nodes[0]
        if not calls(steps, "quantize_per_tensor"):
            continue
        earlier = steps.all_input_nodes[0]
        between, first, second = (before, steps, earlier), table_of(earlier), table_of(node)
        if first is None or second is None or any(len(each.users) > 1 for each in between):
            continue
        set_table(node, second[first.long() + 128])
        node.args = earlier.args
        for each in between:
            module.graph.erase_node(each)


def cast_operands(program: ExportedProgram) -> None:
    """Between ExecuTorch's passes a tensor has a wrong dtype and layout, which some of those passes mind.

    The casts that this adds end up changing nothing, and are dropped with the other copies.
    """
    for node in list(program.graph.nodes):
        steps = [source for source in node.all_input_nodes if calls(source, "dequantize_per_tensor")]
        shapes = {step.meta["val"].shape for step in steps}
        broadcasts = (calls(node, "add") or calls(node, "mul")) and list(map(len, shapes)) == [4, 4]
        for step in steps:
            source = step.args[0]
            if broadcasts or (any(calls(node, name) for name in MIND_DTYPE) and source.op != "placeholder"):
                order = [0, 2, 3, 1] if broadcasts else list(range(source.meta["val"].dim()))
                options = {"dtype": step.args[-1], "dim_order": order}
                with program.graph.inserting_before(step):
                    cast = ops.edge.dim_order_ops._to_dim_order_copy.default
                    step.update_arg(0, program.graph.call_function(cast, (source,), options))
                step.args[0].meta["val"] = source.meta["val"]


def set_constant(program: ExportedProgram, placeholder: Node, value: torch.Tensor) -> None:
    name = program.graph_signature.inputs_to_parameters[placeholder.name]
    program.state_dict[name] = torch.nn.Parameter(value.clone(memory_format=torch.contiguous_format), False)
    placeholder.meta["val"] = placeholder.meta["val"].new_empty(value.shape)


def restore_tables(program: ExportedProgram) -> None:
    for node in program.graph.nodes:
        assert not calls(node, "tanh") or table_of(node) is None, "a table was not lowered"
        if calls(node, "quantized_activation") and (table := table_of(node)) is not None:
            set_constant(program, node.args[1], table)


def pad_integers(module: GraphModule) -> None:
    """ExecuTorch's own pad is fixed to the layout that it guesses before the layout is known."""
    for before, node, after in between_int8(module, aten.constant_pad_nd.default):
        if before.args[1:] == after.args[1:]:
            value: Any = node.args[2] if len(node.args) > 2 else 0
            args = (before.args[0], node.args[1], int(to_steps(value, after)))
            replace_with_integer_call(node, after, node.target, args)


def one_channel_as_ordinary_convolution(program: ExportedProgram, target: Any) -> None:
    """ExecuTorch takes it for depthwise, whose kernel is slow when one channel becomes many."""
    kernels = ops.edge.cortex_m
    for node in program.graph.find_nodes(
        op="call_function", target=kernels.quantized_depthwise_conv2d.default
    ):
        image, weight = node.all_input_nodes[:2]
        if image.meta["val"].shape[1] != 1:
            continue
        set_constant(program, weight, get_param(program, weight).permute(3, 1, 2, 0))
        node.target = kernels.quantized_conv2d.default
        node.args = node.args[:DEPTH_MULTIPLIER] + node.args[DEPTH_MULTIPLIER + 1 :]
        if target:
            from executorch.backends.cortex_m.passes.scratch_buffer_sizes import (
                required_cmsis_nn_buffer_sizes,
            )

            (size,) = required_cmsis_nn_buffer_sizes(node, target.backend)
            node.all_input_nodes[-1].args = (((size,), torch.uint8),)
    program.graph_module.recompile()
