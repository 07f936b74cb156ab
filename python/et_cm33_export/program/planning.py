"""Places the tensors in the planned buffer. ExecuTorch's own planner leaves gaps that a tensor would fit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from executorch.exir.memory_planning import MemoryAlgoResult, SpecAllocResult, greedy
from torch.fx import GraphModule


class Need(NamedTuple):
    size: int
    # The first and the last instruction that use it.
    first: int
    last: int


def priorities(needs: list[Need]) -> Iterator[list[tuple[int, int]]]:
    """Ways to rank the tensors. None of them is always the best."""
    in_use: Counter[int] = Counter()
    for need in needs:
        in_use.update(dict.fromkeys(range(need.first, need.last + 1), need.size))
    peaks = [max(in_use[time] for time in range(need.first, need.last + 1)) for need in needs]
    sizes, starts = [need.size for need in needs], [need.first for need in needs]
    for most in (sizes, peaks):
        for then in (sizes, starts, [-start for start in starts]):
            yield list(zip(most, then, strict=True))


def lowest_gaps(needs: list[Need], priority: list[tuple[int, int]]) -> list[int]:
    offsets: dict[int, int] = {}
    for index in sorted(range(len(needs)), key=priority.__getitem__, reverse=True):
        size, first, last = needs[index]
        neighbours = [other for other in offsets if needs[other].first <= last and first <= needs[other].last]
        offset = 0
        for other in sorted(neighbours, key=offsets.__getitem__):
            if offset + size <= offsets[other]:
                break
            offset = max(offset, offsets[other] + needs[other].size)
        offsets[index] = offset
    return [offsets[index] for index in range(len(needs))]


def total(needs: list[Need], offsets: list[int]) -> int:
    return max(offset + need.size for need, offset in zip(needs, offsets, strict=True))


def place(needs: list[Need]) -> list[int]:
    """Each tensor's offset."""
    plans = (lowest_gaps(needs, priority) for priority in priorities(needs))
    return min(plans, key=lambda offsets: total(needs, offsets))


def best_fit(alignment: int, specs: Iterable[Any], module: GraphModule, *others: Any) -> Any:
    tensors = list(specs)
    # Set when the branches of a torch.cond have taken the start of the buffer.
    is_taken = any(getattr(module, "input_mem_buffer_sizes", None) or [])
    if is_taken or not tensors or any(getattr(spec, "inplace_base", None) for spec in tensors):
        return greedy(alignment, tensors, module, *others)
    needs = [Need(spec.realign(alignment), *spec.lifetime) for spec in tensors]
    offsets = place(needs)
    places = {spec: SpecAllocResult(1, None, offset) for spec, offset in zip(tensors, offsets, strict=True)}
    return MemoryAlgoResult(places, [0, total(needs, offsets)])
