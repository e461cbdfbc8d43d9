"""Frames in, faces out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracker.errors import HaartrackError

if TYPE_CHECKING:
    from tracker.face.face import Face
    from tracker.footage.stream import track_source
    from tracker.footage.tracks import TrackRecord, list_tracks
    from tracker.model.model import Model
    from tracker.model.model_file import load_model
    from tracker.sinks.drawing import draw
    from tracker.track.tracker import Tracker

__all__ = [
    "Face",
    "HaartrackError",
    "Model",
    "TrackRecord",
    "Tracker",
    "draw",
    "list_tracks",
    "load_model",
    "track_source",
]

# Imported on first use, so that `haartrack --help` doesn't wait for OpenCV, numba and onnxruntime.
_MODULES = {
    "Face": "tracker.face.face",
    "Model": "tracker.model.model",
    "TrackRecord": "tracker.footage.tracks",
    "Tracker": "tracker.track.tracker",
    "draw": "tracker.sinks.drawing",
    "list_tracks": "tracker.footage.tracks",
    "load_model": "tracker.model.model_file",
    "track_source": "tracker.footage.stream",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    import_module("tracker.opencv").require_opencv()
    return getattr(import_module(_MODULES[name]), name)
