"""What the NPU can address."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Memory(Protocol):
    def view(self, address: int, size: int) -> NDArray[np.uint8]:
        """Those very bytes, writable. Raises BusError for any that the NPU cannot reach."""
