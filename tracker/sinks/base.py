"""What every sink has in common."""

from tracker.footage.result import Result


class Sink:
    notes: tuple[str, ...] = ()  # what the user should be told about the finished output

    def write(self, result: Result) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Completes the output after the last result. Not called when the run fails."""

    def close(self) -> None:
        """Releases what is held. Always called."""
