"""The tag by which a video that haartrack wrote is known, wherever it is moved."""

from pathlib import Path

VIDEO_MARK = "made by haartrack"
_WINDOW = 4096  # Matroska's tags follow its short header; MP4's end the `moov` box, which we put first


def is_marked_video(path: Path) -> bool:
    """Looks at two spots of the file. A demuxer would be slower, and a bad clip could crash it."""
    try:
        with path.open("rb") as file:
            seen = file.read(_WINDOW)
            if (box := seen.find(b"moov") - 4) >= 0:
                file.seek(max(0, box + int.from_bytes(seen[box : box + 4]) - _WINDOW))
                seen = file.read(_WINDOW)
    except OSError:
        return False
    return VIDEO_MARK.encode() in seen
