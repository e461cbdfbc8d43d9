"""Picks varied frames of a clip, and writes them with the model's fits for a person to correct."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration.data.labels import IMAGE_FOLDERS, Sample, write_labels
from calibration.progress import Report, no_report
from tracker import Tracker
from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.files.atomic import replacing
from tracker.kernels.frames import checked_frame
from tracker.kernels.patch import sample_patch, sample_thumbnail
from tracker.sinks.pictures import jpeg
from tracker.source import SourceBroke, open_source

_LOOK = 8  # pixels across the thumbnail that tells light and people apart
_VIEW, _FROZEN = 128, 3  # a picture is frozen if a thumbnail this wide changes by no more grey levels


class _Candidate(NamedTuple):
    frame_index: int
    shapes: list[tuple[int | None, Points]]  # with their ids, which photos lack
    outline: Array  # of the largest object, centred and scaled but still turned
    look: Array


def prelabel(
    clip: Path, folder: Path, tracker: Tracker, count: int, label_format: str, report: Report = no_report
) -> int:
    """Fill a new or empty `folder`, whole or not at all. Returns the number of frames."""
    if label_format not in IMAGE_FOLDERS:
        raise HaartrackError(f"no label format {label_format!r}: choose from {', '.join(IMAGE_FOLDERS)}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HaartrackError(f"{folder}: not an empty folder, and corrected labels must not be overwritten")
    with replacing(folder, folder=True) as partial:
        chosen = _varied(_candidates(clip, tracker, report), count)
        images = partial / IMAGE_FOLDERS[label_format]
        images.mkdir(parents=True, exist_ok=True)
        write_labels(_save_frames(clip, chosen, images, report), partial, label_format, tracker.model.markup)
    return len(chosen)


def _candidates(clip: Path, tracker: Tracker, report: Report) -> list[_Candidate]:
    found, colour, last_view = [], tracker.model.needs_colour, None
    with open_source(clip) as source, suppress(SourceBroke):  # the frames before a break are good
        for frame in source:
            pixels = frame.picture(colour)
            faces = tracker.fit(pixels) if frame.name else tracker.update(pixels, frame.timestamp_s)
            report("tracking", min(frame.timestamp_s / (source.duration_s or np.inf), 0.99))
            view = sample_thumbnail(checked_frame(pixels), _VIEW)
            # A fit wobbles a little even on a frozen picture, which would pass for variety.
            if faces and (frame.name or last_view is None or np.abs(view - last_view).max() > _FROZEN):
                last_view = view
                points = faces[0].landmarks
                similarity = tracker.model.shape_model.place(points).similarity
                look = sample_patch(checked_frame(pixels), similarity, _LOOK, _LOOK, _LOOK)
                shapes = [(None if frame.name else face.id, face.landmarks) for face in faces]
                outline = (points - similarity[2:]) / np.hypot(*similarity[:2])
                found.append(_Candidate(frame.index, shapes, outline.ravel(), look.ravel()))
    report("tracking", 1)
    if not found:
        raise HaartrackError(f"{clip}: the model found nothing to label")
    return found


def _varied(candidates: list[_Candidate], count: int) -> dict[int, _Candidate]:
    """By frame index. Each next frame is the one least like those already taken; copies are never taken."""
    parts = np.array([c.outline for c in candidates]), np.array([c.look for c in candidates])
    traits = np.hstack([(part - part.mean(0)) / np.sqrt(part.var(0).sum() + 1e-12) for part in parts])
    taken, gaps = [int((traits**2).sum(1).argmin())], np.full(len(traits), np.inf)
    while len(taken) < count:
        gaps = np.minimum(gaps, ((traits - traits[taken[-1]]) ** 2).sum(1))
        if not gaps.any():
            break
        taken.append(int(gaps.argmax()))
    return {candidates[row].frame_index: candidates[row] for row in taken}


def _save_frames(clip: Path, chosen: dict[int, _Candidate], images: Path, report: Report) -> list[Sample]:
    """Decodes the clip again, as keeping every frame would fill the memory."""
    samples, name, last = [], clip.absolute().stem, max(chosen)
    with open_source(clip) as source:
        for frame in source:
            if frame.index in chosen:
                path = images / f"{name.lstrip('.')}-{frame.index + 1:06d}.jpg"
                path.write_bytes(jpeg(frame.image))
                for number, points in chosen[frame.index].shapes:
                    samples.append(Sample(path, points, None if number is None else f"{name}-{number}"))
            report("saving frames", (frame.index + 1) / (last + 1))
            if frame.index >= last:
                break
    return samples
