"""A lowered program's constants. What depends on them alone is computed here, and not in each inference."""

import torch
from executorch.exir.delegate import executorch_call_delegate
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, TensorArgument
from torch.fx import Node
from torch.fx.node import map_arg

from .kernels import INT8_KERNELS, kernel_of

# Against its arguments' bytes. It lets int8 become float, and keeps an expansion from filling the model.
LARGEST_GROWTH = 4
# They make a tensor from numbers alone. One of at most so many bytes is smaller than its kernel.
MAKERS, SMALL = ("aten::arange", "aten::full", "aten::scalar_tensor"), 256


class Constants:
    def __init__(self, program: ExportedProgram) -> None:
        self.program, signature = program, program.graph_signature
        changed = signature.buffers_to_mutate.values()
        # By the placeholder's name.
        self.names = {
            spec.arg.name: spec.target
            for spec in signature.input_specs
            if spec.kind != InputKind.USER_INPUT and spec.target not in changed
        }

    def _store(self, name: str) -> dict[str, torch.Tensor]:
        store = self.program.state_dict if name in self.program.state_dict else self.program.constants
        return store  # type: ignore[no-any-return]

    def get(self, node: Node) -> torch.Tensor | None:
        name = self.names.get(str(node.target)) if node.op == "placeholder" else None
        return None if name is None else self._store(name)[name].detach()

    def set(self, node: Node, value: torch.Tensor) -> None:
        name = self.names[str(node.target)]
        self._store(name)[name] = torch.nn.Parameter(
            value.clone(memory_format=torch.contiguous_format), False
        )

    def add(self, name: str, value: torch.Tensor) -> Node:
        graph = self.program.graph
        first = graph.find_nodes(op="placeholder")[0]
        with graph.inserting_before(first):
            node: Node = graph.placeholder(name)
        node.target = self.names[node.name] = node.name
        node.meta["val"] = first.meta["val"].new_empty(value.shape, dtype=value.dtype)
        self.program.state_dict[node.name] = value
        self.set(node, value)
        spec = InputSpec(InputKind.PARAMETER, TensorArgument(node.name), node.name)
        self.program.graph_signature.input_specs.insert(0, spec)
        return node

    def drop_unread(self) -> None:
        """ExecuTorch would store them all, such as each weight from before a pass rearranged it."""
        specs = self.program.graph_signature.input_specs
        for node, spec in list(zip(self.program.graph.find_nodes(op="placeholder"), specs, strict=True)):
            if not node.users and spec.arg.name in self.names:
                specs.remove(spec)
                self.program.graph.erase_node(node)


def transpose_before_dequantizing(program: ExportedProgram) -> None:
    for node in [node for node in program.graph.nodes if kernel_of(node) == "aten::permute_copy"]:
        step, dims = node.args
        if "::dequantize_per_" not in kernel_of(step) or len(step.users) > 1:
            continue
        node.replace_all_uses_with(step)
        node.update_arg(0, step.args[0])
        step.update_arg(0, node)
        node.append(step)
        if kernel_of(step).endswith("channel"):
            step.update_arg(3, [dim % len(dims) for dim in dims].index(step.args[3] % len(dims)))
        step.meta["val"], node.meta["val"] = (
            node.meta["val"],
            node.meta["val"].to(node.args[0].meta["val"].dtype),
        )


def fold_constants(program: ExportedProgram) -> None:
    constants, graph = Constants(program), program.graph
    # With no int8 backend, a graph was quantised for its size alone.
    keeps_integers = not any(
        node.target is executorch_call_delegate or kernel_of(node).startswith(INT8_KERNELS)
        for node in graph.nodes
    )
    if keeps_integers:
        transpose_before_dequantizing(program)
    values = {node: value for node in graph.nodes if (value := constants.get(node)) is not None}
    for node in list(graph.nodes):
        sources, kernel = node.all_input_nodes, kernel_of(node)
        if not kernel or not (sources or kernel in MAKERS) or any(source not in values for source in sources):
            continue
        is_random = torch.Tag.nondeterministic_seeded in node.target.tags
        # A delegate was compiled for its arguments as they were traced.
        is_taken = any(user.op == "output" or user.target is executorch_call_delegate for user in node.users)
        if is_random or is_taken or (keeps_integers and "::dequantize_" in kernel):
            continue
        args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
        result = node.target(*args, **kwargs)
        if isinstance(result, torch.Tensor):
            if result.nbytes <= max(SMALL, LARGEST_GROWTH * sum(values[source].nbytes for source in sources)):
                folded = constants.add(f"folded_{node.name}", result)
                values[folded] = result
                node.replace_all_uses_with(folded)
                graph.erase_node(node)
    constants.drop_unread()
    program.graph_module.recompile()
