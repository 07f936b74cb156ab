"""Estimates what more precision adds to one inference."""

from collections.abc import Iterable
from dataclasses import dataclass

from torch.fx import Node

from ..moves import MOVING, WEIGHTED, operator_name, products_in, values_in
from ..simulate import TABLES
from .skeleton import Level, Skeleton, Unit

# Instructions of the float kernels, and of CMSIS-NN's.
CONVOLUTION_PRODUCT, MATRIX_PRODUCT, INT8_PRODUCT = 5, 4, 2
FUNCTION_VALUE, OTHER_VALUE, COPIED_VALUE, CONVERTED_VALUE, CALL = 60, 10, 2, 10, 1500
# For the core to start the NPU again.
NPU_CALL = 10_000
# A second pass over each product, and twice the bytes to move.
NPU_PRODUCTS_A_CYCLE, NPU_VALUES_A_CYCLE, NPU_LAYER = 256, 4, 200
# So that large float weights, which may not fit, are the last resort.
INSTRUCTIONS_FOR_A_BYTE = 4


@dataclass
class Cost:
    instructions: int = 0
    npu_cycles: int = 0
    weight_bytes: int = 0

    @property
    def total(self) -> int:
        return self.instructions + self.npu_cycles + INSTRUCTIONS_FOR_A_BYTE * self.weight_bytes


def summed(costs: Iterable[Cost]) -> Cost:
    return Cost(
        *map(
            sum,
            zip(*((cost.instructions, cost.npu_cycles, cost.weight_bytes) for cost in costs), strict=True),
        )
    )


def float_instructions(node: Node, has_npu: bool) -> int:
    name = operator_name(node)
    product = (CONVOLUTION_PRODUCT if name.startswith("conv") else MATRIX_PRODUCT) - (
        0 if has_npu else INT8_PRODUCT
    )
    if name in MOVING - {"permute"} or name in WEIGHTED:
        value = COPIED_VALUE
    else:
        value = FUNCTION_VALUE if name in {*TABLES, "softmax"} else OTHER_VALUE
    values = max(
        map(values_in, (node, *([] if products_in(node) or name in MOVING else node.all_input_nodes)))
    )
    return CALL + product * products_in(node) + value * values


def npu_cycles(unit: Unit) -> int:
    """Of its work in int8, which 16 bits double."""
    return NPU_LAYER + sum(
        products_in(node) // NPU_PRODUCTS_A_CYCLE + values_in(node) // NPU_VALUES_A_CYCLE
        for node in unit.nodes
    )


def int8_total(skeleton: Skeleton, has_npu: bool) -> int:
    """What the whole inference costs before anything is raised."""
    if has_npu:
        return NPU_CALL + sum(map(npu_cycles, skeleton.units))
    work = (INT8_PRODUCT * products_in(node) + OTHER_VALUE * values_in(node) for node in skeleton.unit_of)
    return CALL * len(skeleton.units) + sum(work)


def cost_of(skeleton: Skeleton, unit: Unit, levels: dict[Unit, Level], has_npu: bool) -> Cost:
    level = levels[unit]
    if level == Level.INT8:
        return Cost()
    if level == Level.INT16:
        return Cost(npu_cycles=npu_cycles(unit))

    def is_integer(node: Node) -> bool:
        return node in skeleton.unit_of and levels[skeleton.unit_of[node]] < Level.FLOAT

    taken = [source for node in unit.nodes for source in node.all_input_nodes if is_integer(source)]
    given = [node for node in unit.nodes if any(map(is_integer, node.users))]
    instructions = sum(float_instructions(node, has_npu) for node in unit.nodes)
    instructions += CONVERTED_VALUE * sum(map(values_in, (*taken, *given))) + NPU_CALL * (
        has_npu and bool(given)
    )
    weights = sum(values_in(node.args[1]) for node in unit.nodes if node in skeleton.weights)
    return Cost(instructions, 0, 3 * weights)
