"""Words an error of torch's or ExecuTorch's in the terms of the user's model."""

import re
import traceback
from collections.abc import Callable, Iterator
from types import FrameType

import torch

from .origin import Origin, origin_of

# What upstream advises is about its own API, which a script cannot reach.
UPSTREAM_ADVICE = re.compile(
    r"TORCH_LOGS|TORCHDYNAMO|draft_export|EdgeCompileConfig|_core_aten|_check_ir|torch\._check|guard_or_|"
    r"strict=|tlparse|https?://|Please file|file an issue|While executing|Original traceback",
)
STATE_IN_BUFFERS = (
    'Keep state in a buffer: `self.register_buffer("name", torch.zeros(...))` in __init__, '
    "and `self.name.copy_(value)` in forward()."
)
REWRITES = {
    r"data-dependent|Data-dependent": (
        "What runs must not depend on the values of a tensor. For `a if condition else b`, "
        "compute both and write `torch.where(condition, a, b)`."
    ),
    r"\.numpy\(\)|data pointer": "Use torch's own functions in forward(), in place of NumPy's.",
    r"(were|was) assigned during export|Mutating module attribute": STATE_IN_BUFFERS,
}


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def frames_of(error: BaseException) -> list[tuple[FrameType, int]]:
    return [entry for cause in causes_of(error) for entry in traceback.walk_tb(cause.__traceback__)]


def failing_operator(error: BaseException) -> Origin | None:
    """The origin of the node that the innermost pass was working on."""
    for frame, _ in reversed(frames_of(error)):
        for name in ("node", "n", "meta"):
            held = frame.f_locals.get(name)
            meta = getattr(held, "meta", None) or getattr(held, "data", None)
            if isinstance(meta, dict) and (origin := origin_of(meta)):
                return origin
    return None


def failing_layer(error: BaseException, is_local: Callable[[str], bool]) -> Origin | None:
    """The innermost layer whose forward() was running, with the user's last line."""
    frames = frames_of(error)
    running = [frame.f_locals.get("self") for frame, _ in frames if frame.f_code.co_name == "forward"]
    layers = [layer for layer in running if isinstance(layer, torch.nn.Module)]
    names = {layer: name for outer in reversed(layers) for name, layer in outer.named_modules()}
    if not layers:
        return None
    name, kind = names[layers[-1]].removeprefix("_export_root").lstrip("."), type(layers[-1]).__name__
    places = [
        (frame.f_code.co_filename, line) for frame, line in frames if is_local(frame.f_code.co_filename)
    ]
    return Origin.at(name, kind, places[-1] if places else None)


def without_advice(error: BaseException) -> str:
    *_, root = causes_of(error)
    paragraph = "".join(traceback.format_exception_only(root)).strip().partition("\n\n")[0]
    sentences = re.split(r"(?<=\.) +|\n", paragraph)
    return " ".join(filter(lambda sentence: not UPSTREAM_ADVICE.search(sentence), sentences))[:1000]


def diagnose(error: BaseException, is_local: Callable[[str], bool], otherwise: str) -> str:
    """`otherwise` is the advice for an error that is not known here."""
    cause = without_advice(error)
    origin = failing_operator(error) or failing_layer(error, is_local)
    rewrite = next((text for pattern, text in REWRITES.items() if re.search(pattern, cause)), otherwise)
    return str(origin.refusal(cause, rewrite)) if origin else f"{cause}\n{rewrite}"
