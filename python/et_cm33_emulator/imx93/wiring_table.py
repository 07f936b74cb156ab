"""The clock, the interrupts and the requests to eDMA of each peripheral."""

from collections.abc import Sequence
from typing import NamedTuple

from .clocks import M33_ROOT

WAKEUP_BUS_ROOT, ALWAYS_ON_BUS_ROOT, WAKEUP_AXI_ROOT = 5, 6, 7


class Connections(NamedTuple):
    root: int
    gate: int
    interrupts: Sequence[int] = ()
    #: The controller, and the numbers of its sources.
    dma: str = ""
    requests: Sequence[int] = ()


def numbered(
    kind: str, root: int, gate: int, interrupts: Sequence[int], requests: Sequence[int] = (), on_dma3: int = 2
) -> dict[str, Connections]:
    """Instances from 1 up have consecutive roots and gates. Each has two requests, from the one given."""
    return {
        f"{kind}{index + 1}": Connections(
            root + index,
            gate + index,
            [interrupt],
            "DMA3" if index < on_dma3 else "DMA4",
            [first + step for first in requests[index : index + 1] for step in (0, 1)],
        )
        for index, interrupt in enumerate(interrupts)
    }


def bus_root(is_always_on: bool) -> int:
    return ALWAYS_ON_BUS_ROOT if is_always_on else WAKEUP_BUS_ROOT


CONNECTIONS = {
    **numbered("LPIT", 12, 40, (15, 64)),
    **numbered("LPTMR", 14, 42, (18, 67)),
    **numbered("TPM", 16, 44, (36, 37, 75, 76, 77, 78)),
    **numbered("LPUART", 25, 52, (19, 20, 68, 69, 70, 71, 210, 211), (16, 18, 17, 19, 21, 23, 87, 89)),
    **numbered("LPI2C", 33, 60, (13, 14, 62, 63, 195, 196, 197, 198), (7, 9, 8, 10, 71, 73, 75, 77)),
    **numbered("LPSPI", 41, 68, (16, 17, 65, 66, 191, 192, 193, 194), (11, 13, 12, 14, 79, 81, 83, 85)),
    **numbered("SAI", 54, 81, (45, 170, 171), (21, 58, 60), on_dma3=1),
    **{
        f"WDOG{index + 1}": Connections(bus_root(index < 2), 12 + index, [interrupt])
        for index, interrupt in enumerate((38, 39, 79, 80, 81))
    },
    **{
        f"GPIO{index + 1}": Connections(bus_root(index == 0), 34 + index, [first, first + 1])
        for index, first in enumerate((10, 57, 59, 189))
    },
    "TSTMR1": Connections(80, 123),
    "TSTMR2": Connections(81, 124),
    "PDM": Connections(79, 107, (201, 202), "DMA3", [29]),
    "DMA3": Connections(M33_ROOT, 21, range(94, 126)),
    "DMA4": Connections(WAKEUP_AXI_ROOT, 22, range(127, 160)),
}
