"""Finds the cheapest precisions that bring a model within its limits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from torch.fx import GraphModule, Node

from ..fidelity.limits import Judge, Measure
from .build import build
from .cost import Cost, cost_of, int8_total, summed
from .harm import estimate_harm
from .plan import Plan, Planner
from .skeleton import Level, Rounding, Unit

# The choice is fitted to these samples, so it leaves some of the limit for others.
MARGIN = 0.8
# The errors of probabilities and of state fall on few samples, so other samples may show far more.
WIDE_MARGIN = 0.5
# The margin is given up where it would make the whole inference this many times dearer.
WORTH_OF_THE_MARGIN = 4
EFFORT = 8e9
# A budget of 0 makes any error infinitely severe.
MOST_SEVERE = 1000
# How many of the dearest raises are taken back, to see whether they were needed.
SECOND_THOUGHTS = 3
# Of the cost. A smaller saving is not worth another trial.
LEAST_SAVING = 0.1
# Some seconds on the core. The user decides whether a model is worth more.
MOST_INSTRUCTIONS = 1_000_000_000


@dataclass
class Trial:
    plan: Plan
    levels: dict[Unit, Level]
    rounding: Rounding
    module: GraphModule
    measure: Measure


@dataclass
class Site:
    """A rounding, which is as coarse as the coarsest of the units that give or take its tensor."""

    units: list[Unit]
    # For each level.
    harm: tuple[float, float, float]

    def harm_under(self, plan: Plan) -> float:
        return self.harm[min(plan.get(unit, Level.INT8) for unit in self.units)]


class Rungs:
    """Plans that rise in cost. Each is tried once at most, and the first is known to fail."""

    def __init__(self, attempt: Callable[[int], Trial], costs: list[int], judge: Judge) -> None:
        self._attempt, self._costs, self._judge = attempt, costs, judge
        self.tried: dict[int, Trial] = {}

    def __getitem__(self, index: int) -> Trial:
        if index not in self.tried:
            self.tried[index] = self._attempt(index)
        return self.tried[index]

    def cheapest(self, margin: float, guess: int) -> int | None:
        """About the first that uses no more than `margin` of each limit."""
        count = len(self._costs)
        known = (index for index, trial in self.tried.items() if self._judge.accepts(trial.measure, margin))
        passing = min(known, default=count)
        failing = max((index for index in self.tried if index < passing), default=0)
        while passing - failing > 1:
            if passing < count:
                if self._costs[failing + 1] > (1 - LEAST_SAVING) * self._costs[passing]:
                    break
                guess = (failing + passing) // 2
            index = min(max(guess, failing + 1), passing - 1)
            if self._judge.accepts(self[index].measure, margin):
                passing = index
            else:
                failing = index
                guess = min(failing + 1 + failing // 2, (failing + passing) // 2)
        return passing if passing < count else None


class Search:
    def __init__(self, planner: Planner, judge: Judge, pinned: Plan, has_npu: bool) -> None:
        self.planner, self.skeleton, self.judge = planner, planner.skeleton, judge
        self.pinned, self.has_npu = pinned, has_npu
        self.margin = MARGIN
        self.computing = [unit for unit in self.skeleton.units if not unit.only_moves]

    def attempt(self, plan: Plan) -> Trial:
        levels, rounding = self.planner.levels(plan), self.planner.rounding(plan)
        module = build(self.skeleton, levels, rounding)
        return Trial(plan, levels, rounding, module, self.judge.measure(module))

    def costs(self, levels: dict[Unit, Level]) -> dict[Unit, Cost]:
        return {unit: cost_of(self.skeleton, unit, levels, self.has_npu) for unit in levels}

    def total_cost(self, plan: Plan) -> Cost:
        return summed([Cost(), *self.costs(self.planner.levels(plan)).values()])

    def raised(self, plan: Plan, units: Iterable[Unit], level: Level) -> Plan:
        free = (unit for unit in units if unit not in self.pinned and plan.get(unit, Level.INT8) < level)
        return plan | {unit: self.planner.at_least(unit, level) for unit in free}

    def _units_around(self, tensor: Node) -> list[Unit]:
        """Those that compute it, and those that compute with it, wherever it has been moved."""
        unit_of = self.skeleton.unit_of
        found = [unit_of[tensor]] if tensor in unit_of and not unit_of[tensor].only_moves else []
        waiting, seen = list(tensor.users), set()
        while waiting:
            if (node := waiting.pop()) in unit_of and node not in seen:
                seen.add(node)
                if unit_of[node].only_moves:
                    waiting += node.users
                else:
                    found.append(unit_of[node])
        return list(dict.fromkeys(found))

    def _sites(self, start: Trial) -> list[Site]:
        errors = self.judge.too_large(start.measure, self.margin)
        if self.judge.loses_accuracy(start.measure, self.margin):
            errors += [error for error in start.measure.errors if error.part.output == 0]
        wide = self.planner.rounding(self.raised(self.pinned, self.computing, Level.INT16))
        narrow, wider = estimate_harm(
            self.skeleton, [start.rounding, wide], self.judge.yardstick, errors, EFFORT
        )
        roundings = [
            Site(units, (harm, min(wider.get(cause, 0), harm), 0))
            for cause, harm in narrow.items()
            if not cause.is_table and (units := self._units_around(cause.tensor))
        ]
        tables = [
            Site([self.skeleton.unit_of[cause.tensor]], (harm, harm, 0))
            for cause, harm in wider.items()
            if cause.is_table
        ]
        return roundings + tables

    def _ladder(self, sites: list[Site]) -> list[Plan]:
        """Each plan adds to the last what takes away the most error for its cost. The last is all float."""
        sites_of: dict[Unit, list[Site]] = defaultdict(list)
        for site in sites:
            for unit in site.units:
                sites_of[unit].append(site)
        plans = [self.pinned]
        levels = self.planner.levels(self.pinned)

        def merit(changes: Plan) -> float:
            plan, changed = plans[-1] | changes, levels | changes
            touched = {id(site): site for unit in changes for site in sites_of[unit]}.values()
            gain = sum(site.harm_under(plans[-1]) - site.harm_under(plan) for site in touched)
            costs = (
                cost_of(self.skeleton, unit, changed, self.has_npu).total
                - cost_of(self.skeleton, unit, levels, self.has_npu).total
                for unit in changes
            )
            return gain / max(sum(costs), 1)

        while True:
            plan = plans[-1]
            left = sorted(sites, key=lambda site: -site.harm_under(plan))
            # What is small beside the rest is not worth even a little.
            enough = sum(site.harm_under(plan) for site in left) / (10 * len(left) or 1)
            moves = [
                {
                    unit: now
                    for unit, now in self.raised(plan, site.units, level).items()
                    if now != plan.get(unit)
                }
                for site in left[:40]
                if site.harm_under(plan) > enough
                for level in (Level.INT16, Level.FLOAT)
            ]
            best = max(filter(None, moves), key=merit, default=None)
            if best is None or merit(best) <= 0:
                return [
                    *plans,
                    self.raised(plan, self.computing if self.pinned else self.skeleton.units, Level.FLOAT),
                ]
            plans.append(plan | best)
            levels = self.planner.levels(plans[-1])

    def mend(self, start: Trial) -> Trial:
        """The result is still past the limits where nothing that is allowed brings it within them."""
        judge = self.judge
        decides = any(error.part.decides for error in judge.too_large(start.measure))
        if not judge.has_budget and (decides or judge.has_state or judge.loses_accuracy(start.measure)):
            self.margin = WIDE_MARGIN
        sites = self._sites(start)
        least = self.total_cost(self.pinned).instructions
        ladder = [(plan, self.total_cost(plan)) for plan in self._ladder(sites)]
        ladder = [(plan, cost) for plan, cost in ladder if cost.instructions - least <= MOST_INSTRUCTIONS]
        plans, costs = [plan for plan, _ in ladder], [cost.total for _, cost in ladder]
        whole = sum(site.harm_under(self.pinned) for site in sites) or 1

        def expected(plan: Plan) -> float:
            """The share of its limit that a plan should use."""
            left = sum(site.harm_under(plan) for site in sites) / whole
            return float(min(self.judge.severity(start.measure), MOST_SEVERE) * left**0.5)

        guess = next(
            (index for index, plan in enumerate(plans) if expected(plan) <= self.margin), len(plans) // 2
        )
        rungs = Rungs(lambda index: self.attempt(plans[index]), costs, judge)
        roomy = rungs.cheapest(self.margin, guess)
        usual = int8_total(self.skeleton, self.has_npu)
        if roomy is not None:
            best = self._pruned(rungs[roomy], plans[: roomy + 1], expected)
            bargain = (usual + self.total_cost(best.plan).total) / WORTH_OF_THE_MARGIN - usual
            cheaper = [index for index in range(1, roomy) if costs[index] <= bargain]
            if not cheaper or not judge.accepts(rungs[cheaper[-1]].measure):
                return best
        if rungs.cheapest(1, guess) is None:
            return start
        # Half the error is worth four times the cost.
        return min(
            (trial for trial in rungs.tried.values() if judge.accepts(trial.measure)),
            key=lambda trial: (
                (usual + self.total_cost(trial.plan).total) * judge.severity(trial.measure) ** 2
            ),
        )

    def _pruned(self, best: Trial, plans: list[Plan], expected: Callable[[Plan], float]) -> Trial:
        """A later raise may have made an earlier one needless."""
        steps = [
            {unit: before.get(unit, Level.INT8) for unit in after if after[unit] != before.get(unit)}
            for before, after in pairwise(plans[:-1])
        ]
        cost = self.total_cost(best.plan).total
        likely = (undone for undone in steps if expected(best.plan | undone) <= 1)
        savings = [(cost - self.total_cost(best.plan | undone).total, undone) for undone in likely]
        for saving, undone in sorted(savings, key=lambda each: -each[0])[:SECOND_THOUGHTS]:
            if saving > LEAST_SAVING * cost:
                trial = self.attempt(best.plan | undone)
                best = trial if self.judge.accepts(trial.measure, self.margin) else best
        return best
