"""The precisions that the user has set."""

from difflib import get_close_matches

from ..origin import Origin
from ..request import Refusal
from ..review.places import name_of
from .plan import Plan, Planner
from .skeleton import Level

MOST_NAMES_SHOWN = 12


def covers(name: str, origin: Origin | None) -> bool:
    """An empty name is the whole model. Others name a layer with those inside it, or a line."""
    return not name or (
        origin is not None and (name == origin.line or f"{origin.layer}.".startswith(f"{name}."))
    )


def find_pins(precision: dict[str, str], planner: Planner) -> Plan:
    """Of several names that cover a layer, a line decides, or else the innermost."""
    units = [unit for unit in planner.skeleton.units if not unit.only_moves]
    for name in precision:
        if name and not any(covers(name, unit.origin) for unit in units):
            known = list(dict.fromkeys(name_of(unit.origin) for unit in units if unit.origin))
            shown = get_close_matches(name, known, MOST_NAMES_SHOWN) or known[:MOST_NAMES_SHOWN]
            raise Refusal(
                f'"precision" names "{name}", but no layer of that name computes in int8. '
                f"Use a name from named_modules() or a line of the script, such as: {', '.join(shown)}."
            )
    pins = {}
    for unit in units:
        names = [name for name in precision if covers(name, unit.origin)]
        if names and (chosen := precision[max(names, key=lambda name: (":" in name, len(name)))]) != "auto":
            pins[unit] = planner.at_least(unit, Level[chosen.upper()])
    return pins
