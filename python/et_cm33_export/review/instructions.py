"""Which of the user's layers each instruction of the .pte comes from."""

from typing import Any

from executorch.exir import memory
from torch.fx import Node

from ..origin import Origin, origin_of
from .copies import costly_copies, is_plumbing
from .places import place_of


def operator_of(node: Node) -> str:
    """Such as "aten::add", as the program names it."""
    if node.target is memory.view:
        return "executorch_prim::et_view"
    return str(getattr(getattr(node.target, "_schema", None), "name", ""))


def describe_instructions(
    lowered: Any, plan: Any, reasons: dict[tuple[Origin | None, str], str]
) -> tuple[list[dict[str, str]], dict[int, bytes]]:
    """Instructions follow the graph's order. Also gives each delegate call's data, by its index."""
    nodes = list(lowered.exported_program().graph.nodes)
    described, delegates, position = [], {}, 0
    costly = costly_copies(nodes)
    for index, instruction in enumerate(each for chain in plan.chains for each in chain.instructions):
        call = instruction.instr_args
        if hasattr(call, "op_index"):
            operator = plan.operators[call.op_index]
            matches = (at for at in range(position, len(nodes)) if operator_of(nodes[at]) == operator.name)
            origin, reason = None, None
            if (found := next(matches, None)) is not None:
                node, position = nodes[found], found + 1
                origin = origin_of(node.meta)
                refused = None if is_plumbing(node) else reasons.get((origin, operator.name))
                reason = refused or costly.get(node)
            entry = {"operator": f"{operator.name}.{operator.overload}".rstrip("."), **place_of(origin)}
            described.append(entry | ({"reason": reason} if reason else {}))
        elif hasattr(call, "delegate_index"):
            delegate = plan.delegates[call.delegate_index]
            delegates[index] = lowered.executorch_program.backend_delegate_data[delegate.processed.index].data
            described.append({"operator": delegate.id})
        else:
            described.append({"operator": type(call).__name__})
    return described, delegates
