"""Where a tensor's elements lie in memory, in a form that no reshape changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import NamedTuple

Order = tuple[int, ...]


class Digit(NamedTuple):
    size: int
    stride: int


@dataclass(frozen=True)
class Arrangement:
    """An element's index, counted as reshape does, is a number of these digits, the slowest first."""

    digits: tuple[Digit, ...]

    @staticmethod
    def of_digits(digits: Iterable[Digit]) -> "Arrangement":
        """With the fewest digits, so that equal arrangements compare equal."""
        merged: list[Digit] = []
        for size, stride in (digit for digit in digits if digit.size != 1):
            joins = merged and merged[-1].stride == size * stride
            merged.append(Digit(size * merged.pop().size if joins else size, stride))
        return Arrangement(tuple(merged))

    @staticmethod
    def of(shape: Sequence[int], order: Order | None = None) -> "Arrangement":
        """`order` lists the dimensions as they lie in memory, the slowest first. None is contiguous."""
        order = tuple(range(len(shape))) if order is None else order
        strides = {dim: prod(shape[inner] for inner in order[at + 1 :]) for at, dim in enumerate(order)}
        return Arrangement.of_digits(Digit(size, strides[dim]) for dim, size in enumerate(shape))

    @property
    def is_contiguous(self) -> bool:
        return len(self.digits) <= 1

    def by_dimension(self, shape: Sequence[int]) -> list[list[Digit]] | None:
        """None if a dimension ends within a digit that it does not divide."""
        left, groups = list(self.digits), []
        for wanted in reversed(shape):
            group: list[Digit] = []
            while wanted > 1:
                size, stride = left.pop()
                taken = min(size, wanted)
                if max(size, wanted) % taken:
                    return None
                group.insert(0, Digit(taken, stride))
                left += [Digit(size // taken, stride * taken)] * (size > taken)
                wanted //= taken
            groups.append(group)
        return groups[::-1]

    def permuted(self, shape: Sequence[int], dims: Sequence[int]) -> "Arrangement | None":
        groups = self.by_dimension(shape)
        return None if groups is None else self.of_digits(digit for dim in dims for digit in groups[dim])

    def nearest_order(self, shape: Sequence[int]) -> Order:
        groups = self.by_dimension(shape) or [[] for _ in shape]
        slowest = [max((digit.stride for digit in group), default=prod(shape)) for group in groups]
        return tuple(sorted(range(len(shape)), key=lambda dim: -slowest[dim]))

    def resized(self, shape: Sequence[int], dim: int, size: int) -> "tuple[Arrangement, int] | None":
        """With another size of one dimension, and that one's stride. None unless it is a single digit."""
        groups = self.by_dimension([prod(shape[:dim]), shape[dim], prod(shape[dim + 1 :])])
        if groups is None or len(groups[1]) > 1:
            return None
        old, stride = (groups[1] or [Digit(1, prod(shape))])[0]
        before, after = (
            [Digit(count, step // old * size if step > stride else step) for count, step in group]
            for group in groups[::2]
        )
        return self.of_digits([*before, Digit(size, stride), *after]), stride

    def copy_to(self, other: "Arrangement") -> tuple[list[int], list[int]] | None:
        """The shape of this memory and the permutation of it that gives the other, if one copy can do."""
        ends = {1}.union(*(accumulate((size for size, _ in a.digits), mul) for a in (self, other)))
        if any(end % start for start, end in pairwise(sorted(ends))):
            return None
        sizes = [end // start for start, end in pairwise(sorted(ends))]
        ours, theirs = self.nearest_order(sizes), other.nearest_order(sizes)
        return [sizes[dim] for dim in ours], [ours.index(dim) for dim in theirs]
