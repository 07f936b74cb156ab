class Refusal(Exception):
    """Trying again would not help."""


class Absent(Exception):
    """A resource is not there, as when the board is still starting."""
