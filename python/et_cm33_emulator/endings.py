"""Why a run cannot go on."""


class Ending(Exception):
    """`kind` tells the host whose fault it is. The message is a whole sentence."""

    kind = ""


class NotModelled(Ending):
    """The firmware may be right, but the emulator cannot tell what silicon would do."""

    kind = "not-modelled"


class UnknownAddress(NotModelled):
    def __init__(self, action: str, address: int) -> None:
        super().__init__(f"The firmware {action} 0x{address:08X}, which the emulator does not model.")
        self.address = address


class Crashed(Ending):
    kind = "crashed"


class Reset(Ending):
    kind = "reset"


class Halted(Ending):
    """The core sleeps or spins, and nothing can ever interrupt that."""

    kind = "halted"
