"""From the precision of each layer to the scale of each tensor."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch.fx import Node

from ..moves import JOINING, NARROWING, PRODUCTS, WEIGHTED, operator_name
from ..simulate import Quantization
from .ranges import Range, joined
from .skeleton import Level, Rounding, Skeleton, Slot, Unit

# The units that compute, and are not int8.
Plan = dict[Unit, Level]

# Tensors whose ranges differ by more would cost the smaller one two bits, if they shared a scale.
UNLIKE = 4
# 16 bits have room for samples that are louder than the calibration's.
HEADROOM = 2
# CMSIS-NN's softmax has one scale.
FIXED_OUTPUT = ("softmax", "_softmax")
# The scale and zero point that hold a uint8 input exactly.
BYTES = (1.0, -128)
RESCALING = {*WEIGHTED, *PRODUCTS, "add", "sub", "mul", "silu"}


def quantization_for(low: float, high: float, level: Level) -> Quantization:
    if level == Level.INT16:
        scale = HEADROOM * max(-low, high) / 32767
        return float(torch.tensor(scale or 2**-15)), 0, -32767, 32767, torch.int16
    low, high = min(low, 0), max(high, 0)
    scale = float(torch.tensor((high - low) / 255 or 2**-7))
    return scale, min(max(-128 - round(low / scale), -128), 127), -128, 127, torch.int8


def width(extent: Range) -> float:
    return max(extent[1], 0) - min(extent[0], 0)


class Planner:
    def __init__(
        self,
        skeleton: Skeleton,
        ranges: dict[Node, Range],
        int16_operators: set[str],
        integer_ends: Iterable[Node],
    ) -> None:
        """`integer_ends` are the inputs, and the sources of outputs, that must stay int8."""
        self.skeleton, self.ranges = skeleton, ranges
        self.integer_ends = set(integer_ends)
        casts = (source for (source, _), chosen in skeleton.rounding.items() if chosen[:2] == BYTES)
        self._bytes = {source for source in casts if operator_name(source) in ("_to", "to")}
        self._is_wide = {
            unit: set(map(operator_name, unit.nodes)) <= int16_operators for unit in skeleton.units
        }
        self._unlike = {node for node in skeleton.unit_of if self._has_unlike_ranges(node)}
        # Whether int8 ranges may leave out rare values, as the quantiser's own do.
        self.trims = False

    def at_least(self, unit: Unit, level: Level) -> Level:
        return Level.FLOAT if level == Level.INT16 and not self._is_wide[unit] else level

    def _is_fixed(self, node: Node) -> bool:
        unit = self.skeleton.unit_of.get(node)
        if unit and unit.only_moves and operator_name(node) not in JOINING:
            return self._is_fixed(node.all_input_nodes[0])
        return unit is not None and operator_name(node) in FIXED_OUTPUT

    def _has_unlike_ranges(self, node: Node) -> bool:
        if operator_name(node) not in JOINING | NARROWING or node not in self.ranges:
            return False
        widths = [width(self.ranges[each]) for each in (node, *node.all_input_nodes) if each in self.ranges]
        fixed = set(map(self._is_fixed, node.all_input_nodes))
        return max(widths) > UNLIKE * min(filter(None, widths), default=0) or len(fixed) > 1

    def levels(self, plan: Plan) -> dict[Unit, Level]:
        """Moving values needs no more bits than their source has, nor than their users take."""
        unit_of = self.skeleton.unit_of
        levels = {unit: plan.get(unit, Level.INT8) for unit in self.skeleton.units}
        moving = [unit.nodes[0] for unit in self.skeleton.units if unit.only_moves]
        taken: dict[Node, Level] = {}
        # A slice of small values is worth taking before they are rounded with the large.
        worth: dict[Node, Level] = {}

        def level_at(node: Node, end: Node) -> Level:
            if node in unit_of:
                return levels[unit_of[node]]
            is_integer_end = end in self.integer_ends and node.op != "call_function"
            return Level.INT8 if is_integer_end or node in self._bytes else Level.FLOAT

        for node in reversed(moving):
            taken[node] = max(taken.get(user, level_at(user, node)) for user in node.users)
            is_small_slice = node in self._unlike and operator_name(node) in NARROWING
            later = (worth.get(user, Level.INT8) for user in node.users)
            worth[node] = Level.FLOAT if is_small_slice else max(taken[node], *later)
        for node in moving:
            sources = [each for each in node.all_input_nodes if each in self.ranges and each.op != "get_attr"]
            level = min(worth[node], max((level_at(each, each) for each in sources), default=Level.INT8))
            if node in self._unlike and operator_name(node) in JOINING:
                level = max(level, taken[node])
            levels[unit_of[node]] = self.at_least(unit_of[node], max(level, plan.get(unit_of[node], level)))
        return levels

    def _keeps_its_own_scale(self, source: Node, user: Node) -> bool:
        """A `cat` then rescales it, so that its other users do not suffer."""
        if user not in self._unlike or operator_name(user) not in JOINING:
            return False
        is_small = UNLIKE * width(self.ranges[source]) < width(self.ranges[user])
        unit = self.skeleton.unit_of.get(source)
        while unit and unit.only_moves and len(source.users) == 1 and len(source.all_input_nodes) == 1:
            source = source.all_input_nodes[0]
            unit = self.skeleton.unit_of.get(source)
        return self._is_fixed(source) or (is_small and len(source.users) > 1)

    def rounding(self, plan: Plan) -> Rounding:
        skeleton, levels = self.skeleton, self.levels(plan)
        slots = {slot: levels[unit] for unit in skeleton.units for slot in skeleton.slots_of(unit)}
        for cast in self._bytes:
            if any(slots.get((cast, user), Level.FLOAT) < Level.FLOAT for user in cast.users):
                slots[cast, None] = Level.INT8
        for end in self.integer_ends:
            if end.op == "placeholder":
                slots[end, None] = Level.INT8
            if (output := skeleton.nodes[-1]) in end.users:
                slots[end, output] = Level.INT8
        slots = {
            slot: level for slot, level in slots.items() if level < Level.FLOAT and slot[0] in self.ranges
        }

        leaders = {slot: slot for slot in slots}

        def leader(slot: Slot) -> Slot:
            while leaders[slot] != slot:
                leaders[slot] = leaders[leaders[slot]]
                slot = leaders[slot]
            return slot

        def share(tied: Iterable[Slot]) -> None:
            heads = [leader(slot) for slot in tied]
            for head in heads[1:]:
                leaders[head] = heads[0]

        for unit in skeleton.units:
            own = skeleton.slots_of(unit)
            is_shared = len({skeleton.rounding[slot] for slot in own}) == 1
            if unit.only_moves or (
                is_shared and operator_name(unit.nodes[0]) not in {*RESCALING, *FIXED_OUTPUT}
            ):
                share(slot for slot in own if slot in slots)
        by_tensor: dict[tuple[Node, Level], list[Slot]] = defaultdict(list)
        for (source, user), level in slots.items():
            if source.op != "get_attr" and not (user and self._keeps_its_own_scale(source, user)):
                by_tensor[source, level].append((source, user))
        for tied in by_tensor.values():
            share(tied)

        groups: dict[Slot, list[Slot]] = defaultdict(list)
        for slot in slots:
            groups[leader(slot)].append(slot)
        shared = {first: self._shared_by(group, slots[first]) for first, group in groups.items()}
        return {slot: shared[leader(slot)] for slot in slots}

    def _shared_by(self, group: list[Slot], level: Level) -> Quantization:
        chosen = self.skeleton.rounding
        for source, user in group:
            if source in self._bytes and level == Level.INT8:
                return quantization_for(0, 255, level)
            if user is None and operator_name(source) in FIXED_OUTPUT:
                return chosen[source, None]
        extent = joined(self.ranges[source] for source, _ in group)
        if (
            self.trims
            and level == Level.INT8
            and len({chosen.get(slot) for slot in group}) == 1
            and group[0] in chosen
        ):
            if 0.4 < 255 * chosen[group[0]][0] / (width(extent) or 1) < 1:
                return chosen[group[0]]
        return quantization_for(*extent, level)
