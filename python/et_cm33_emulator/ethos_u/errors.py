"""How a job can go wrong."""


class Unsupported(Exception):
    """The stream uses a feature that this model lacks. The message is the feature's name."""


class Fault(Exception):
    """Ends the job and shows in STATUS, as on silicon."""

    status = 0


class BusError(Fault):
    """An address that the NPU cannot reach."""

    status = 1 << 2


class BadCommand(Fault):
    """A command that does not exist, or registers that contradict each other."""

    status = 1 << 4


class BadWeights(Fault):
    """A weight stream that cannot be decoded, or that does not fit its operation."""

    status = 1 << 7
