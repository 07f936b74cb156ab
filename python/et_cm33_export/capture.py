"""From the user's model to a graph without side effects, whose state is among its inputs and outputs."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import has_free_symbols
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from .graph import Inputs, StepFunction
from .origin import CARRIED, Origins, refusal_at
from .program.kernels import SPECTRUM
from .request import Refusal
from .rewrites.recorder import Recorder, Rewrite, Traced, aten, mark_several_users

KEPT_METADATA = (CARRIED, "stack_trace", "nn_module_stack", "source_fn_stack", "torch_fn")
REAL_PARTS = (
    "Keep the real and the imaginary part as two tensors: for `a * torch.exp(1j * x)` write "
    "`a * x.cos()` and `a * x.sin()`."
)
FIXED_SHAPES = (
    "Keep every shape fixed and every value in a tensor: for `x[mask]` write `torch.where(mask, x, 0)`, "
    "and leave out `.item()`."
)


def capture(model: torch.nn.Module, example: Inputs, origins: Origins) -> ExportedProgram:
    with torch.no_grad():
        program = torch.export.export(model, example).run_decompositions({})
    origins.note(model, program.graph.nodes)
    return program


def depends_on_values(node: Node) -> bool:
    """Whether it gives a number, or a tensor whose shape is known only when it runs."""
    values = tree_leaves(node.meta.get("val"))
    symbolic = torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool
    return any(has_free_symbols(value) for value in values if isinstance(value, symbolic))


def refuse_dynamic(nodes: Sequence[Node]) -> None:
    if node := next(filter(depends_on_values, nodes), None):
        raise refusal_at(node.meta, "A shape or a number depends on the values of the inputs.", FIXED_SHAPES)


def refusal_of_complex(node: Node) -> Refusal:
    if re.search("fft|stft", str(node.target)):
        return refusal_at(
            node.meta, "ExecuTorch has no kernel for aten::_fft_r2c on a microcontroller.", SPECTRUM
        )
    return refusal_at(node.meta, "A microcontroller's kernels take no complex numbers.", REAL_PARTS)


def record(module: GraphModule, recorder: Recorder, values: dict[Node, Any]) -> None:
    """Adds each node's value to `values`, which has those of the placeholders."""
    for node in module.graph.nodes:
        if node.op == "get_attr":
            value = operator.attrgetter(node.target)(module)
            values[node] = value.detach() if isinstance(value, torch.Tensor) else value
        elif node.op == "call_function" and node.target != aten._assert_tensor_metadata.default:
            recorder.meta = {key: node.meta[key] for key in KEPT_METADATA if key in node.meta}
            args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
            is_item = node.target is operator.getitem
            values[node] = args[0][args[1]] if is_item else recorder.call(node.target, args, kwargs)
        if isinstance(values.get(node), Traced) and values[node].is_complex():
            raise refusal_of_complex(node)
        if len(node.users) > 1:
            mark_several_users(values[node])


def recorded_again(module: GraphModule, arguments: Inputs, rewrites: Sequence[Rewrite]) -> GraphModule:
    recorder, inputs = Recorder(rewrites), module.graph.find_nodes(op="placeholder")
    values = {node: recorder.add_input(node.name, x) for node, x in zip(inputs, arguments, strict=True)}
    record(module, recorder, values)
    return recorder.finish(map_arg(tree_leaves(module.graph.output_node().args), values.__getitem__))


def rewritten(program: ExportedProgram, example: Inputs, rewrites: Sequence[Rewrite]) -> StepFunction:
    signature = program.graph_signature
    results = program.graph.output_node().args[0]
    assert isinstance(results, Sequence)
    refuse_dynamic([result for result in results if isinstance(result, Node)])
    # A rewrite would fix the shapes that the example happens to give.
    rewrites = [] if any(map(depends_on_values, program.graph.nodes)) else rewrites
    recorder = Recorder(each for each in rewrites if not each.late)

    stored = {**program.state_dict, **program.constants}
    changed = [spec.target for spec in signature.output_specs if spec.kind == OutputKind.BUFFER_MUTATION]
    state = {
        str(name): stored[name].detach().clone(memory_format=torch.contiguous_format) for name in changed
    }
    inputs = iter([recorder.add_input(f"input_{index}", tensor) for index, tensor in enumerate(example)])
    traced = {name: recorder.add_input(f"state_{index}", state[name]) for index, name in enumerate(state)}

    values: dict[Node, Any] = {}
    for node, spec in zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True):
        if spec.kind == InputKind.USER_INPUT:
            values[node] = next(inputs)
        else:
            values[node] = traced[spec.target] if spec.target in traced else stored[spec.target].detach()
    record(program.graph_module, recorder, values)

    # What the model writes into its inputs is left out: the caller never sees it.
    outputs = [
        map_arg(result, values.__getitem__)
        for kind in (OutputKind.USER_OUTPUT, OutputKind.BUFFER_MUTATION)
        for result, spec in zip(results, signature.output_specs, strict=True)
        if spec.kind == kind
    ]
    module = recorder.finish(outputs)
    if any(each.late for each in rewrites):
        module = recorded_again(module, (*example, *state.values()), rewrites)
    return StepFunction(module, state)
