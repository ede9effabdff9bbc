"""The two kinds of failure that are shown as a message, without a traceback."""


class UserError(Exception):
    """Something the user must put right. The message names the cause and the cure."""


class Unavailable(Exception):
    """A source, output or store cannot be used now; trying again later may work."""

    # Seconds that the server asked to be left alone, if it did.
    retry_after: float | None = None
