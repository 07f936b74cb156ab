"""The power controller, for a core that stays in the mode RUN. Its sleep is then a plain one."""

from ..device import Device, NoRegister

MODE_CONTROL, TARGET_MODE = 0x10, 3


class PowerController(Device):
    def __init__(self) -> None:
        super().__init__({MODE_CONTROL: 0})

    def write(self, offset: int, value: int) -> None:
        if value & TARGET_MODE:
            raise NoRegister
        super().write(offset, value)
