"""The one exception that bad input raises."""


class HaartrackError(ValueError):
    """Input that can't be used. The message is one line and names the cause."""
