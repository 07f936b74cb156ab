"""What can compute with 16-bit activations."""

from importlib.metadata import version

from packaging.version import Version

from ..moves import MOVING
from ..request import Refusal, Request
from ..simulate import TABLES

# Not a product of two activations, which the Ethos-U65 has for int8 alone.
ETHOS_U = {
    *MOVING,
    *TABLES,
    *("conv2d", "linear", "add", "sub", "mul", "relu", "hardtanh", "clamp", "abs", "neg"),
    *("avg_pool2d", "max_pool2d", "sum", "amax", "constant_pad_nd"),
}
OLDEST_RELEASE = (1, 4)


def int16_operators(request: Request) -> set[str]:
    if request.backend == "ethos-u" and Version(version("executorch")).release >= OLDEST_RELEASE:
        return ETHOS_U
    if "int16" in request.precision.values():
        raise Refusal('"precision" has int16, which needs ethos-u and ExecuTorch 1.4 or later. Use float.')
    return set()
