"""Turns a step function's state back into buffers that the program keeps between calls."""

from collections.abc import Collection
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir.dialects._ops import ops
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, OutputKind, OutputSpec, TensorArgument
from torch.fx import GraphModule


def keep_in_buffers(program: ExportedProgram, state: dict[str, torch.Tensor]) -> None:
    """The last inputs and outputs are the state. A program lists buffers before those of its user."""
    if not state:
        return
    signature, output, count = program.graph_signature, program.graph.output_node(), len(state)
    names = [f"state_{index}" for index in range(count)]
    program.state_dict.update(zip(names, state.values(), strict=True))

    first, *_ = placeholders = program.graph.find_nodes(op="placeholder")
    for node in placeholders[-count:]:
        first.prepend(node)
    signature.input_specs[:] = [
        *(
            InputSpec(InputKind.BUFFER, spec.arg, name, persistent=True)
            for spec, name in zip(signature.input_specs[-count:], names, strict=True)
        ),
        *signature.input_specs[:-count],
    ]
    results = list(output.args[0])
    updates = []
    for result in results[-count:]:
        # ExecuTorch takes a buffer that gets another buffer's value for one that is up to date.
        with program.graph.inserting_before(output):
            updates.append(
                program.graph.call_function(ops.edge.dim_order_ops._clone_dim_order.default, (result,))
            )
        updates[-1].meta = {"val": result.meta["val"]}
    output.args = ((*updates, *results[:-count]),)
    signature.output_specs[:] = [
        *(
            OutputSpec(OutputKind.BUFFER_MUTATION, TensorArgument(update.name), name)
            for update, name in zip(updates, names, strict=True)
        ),
        *signature.output_specs[:-count],
    ]
    program.graph_module.recompile()


def store_initial_values(module: GraphModule, buffers: Collection[str]) -> None:
    """Otherwise a buffer starts with whatever its memory holds."""
    for node in module.graph.find_nodes(op="placeholder"):
        if node.target in buffers:
            node.meta["et_init_buffer"] = True


def return_the_buffer_from_copies(plan: Any) -> None:
    """ExecuTorch 1.2 puts the result of copy_ in its source's place, which makes that the buffer too."""
    for call in (each.instr_args for chain in plan.chains for each in chain.instructions):
        if isinstance(call, schema.KernelCall) and plan.operators[call.op_index].name == "aten::copy_":
            call.args[-1] = call.args[0]
