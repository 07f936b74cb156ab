"""Origins, as a model's .json has them."""

from torch.fx import Node

from ..origin import Origin, origin_of

# How far to look for an origin, from a node that a pass made without one.
MOST_HOPS = 8


def nearest_origin(node: Node) -> Origin | None:
    nodes = [node]
    for _ in range(MOST_HOPS):
        if origin := next(filter(None, (origin_of(each.meta) for each in nodes)), None):
            return origin
        nodes = list(dict.fromkeys(source for each in nodes for source in each.all_input_nodes))
    return None


def place_of(origin: Origin | None) -> dict[str, str]:
    fields = {"layer": origin.layer, "source": origin.line} if origin else {}
    return {name: value for name, value in fields.items() if value}


def name_of(origin: Origin) -> str:
    """As "precision" takes it."""
    return origin.layer or origin.line or origin.kind
