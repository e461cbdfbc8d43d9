"""The one exception that bad input raises, and what a message may show of a URL."""

import re

# `Path` leaves one slash of a URL's two. The colon that ends a message's subject is not part of it.
_URL = re.compile(
    r"\b(?:[a-z][a-z0-9+]+://|(?:https?|rt[sm]ps?|srt|ftp):[/\\])\S*?(?=[:,]?(?:\s|$))", re.IGNORECASE
)
_IP_ADDRESS = r"(\d+(\.\d+){3}|\[[0-9a-fA-F:.]+\])"


class HaartrackError(ValueError):
    """Input that can't be used. The message is one line and names the cause."""

    def __init__(self, message: str = "") -> None:
        super().__init__(_URL.sub(lambda url: safe_url(url[0]), message))


def safe_url(url: str) -> str:
    """The scheme, host and port. Cameras take passwords and keys in every other part."""
    scheme, _, rest = url.partition(":")
    authority, *after = re.split(r"[/\\?#]", rest.lstrip("/\\"), maxsplit=1)
    host = authority.rpartition("@")[2]
    # With an @ further on, what looks like a host may be a name and the start of a password with a / in it.
    known = _IP_ADDRESS if "@" in "".join(after) else rf"({_IP_ADDRESS}|[\w.-]+)"
    return f"{scheme.lower()}://{host if re.fullmatch(known + r'(:[0-9]+)?', host) else '...'}"


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise HaartrackError(otherwise)
