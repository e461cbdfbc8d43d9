"""A made-up archive of any size, as `--format tracks` leaves it."""

from pathlib import Path

import cv2
import numpy as np

from tracker.archive.names import name_clips
from tracker.face.crop import jpeg
from tracker.footage.history import History
from tracker.footage.people import Footage
from tracker.model.appearance import unit_vectors
from tracker.model.model import Model
from tracker.sinks.outputs import THUMBNAIL_SIZES
from tracker.sinks.tables.tracks import write_histories
from tracker.source.demo import portrait

TRACKS_IN_A_CLIP, SHOT_S = 40, 5.0
SPREAD = 0.6  # of a person's tracks: their likeness is about 0.74


def write_archive(folder: Path, model: Model, track_count: int, person_count: int) -> None:
    """Each person has a track, and the n-th has a share of the rest in proportion to 1/n."""
    assert model.appearance
    rng, size = np.random.default_rng(0), THUMBNAIL_SIZES["histories"]
    shares = 1 / np.arange(1, person_count + 1)
    repeats = rng.choice(person_count, track_count - person_count, p=shares / shares.sum())
    who = rng.permutation([*range(person_count), *repeats])
    looks, noise = (
        unit_vectors(rng.normal(size=(n, model.appearance.size))) for n in (person_count, len(who))
    )
    descriptions = unit_vectors(looks[who] + SPREAD * noise)
    thumbnail = jpeg(cv2.resize(portrait()[70:370, 110:410], (size, size), interpolation=cv2.INTER_AREA), 80)
    firsts = range(0, track_count, TRACKS_IN_A_CLIP)
    clips = name_clips({folder / f"{first}.mp4": f"news/{first:05d}" for first in firsts}, folder)
    for first, clip in zip(firsts, clips, strict=True):
        histories = [
            History(n, n, [[SHOT_S * n, SHOT_S * (n + 1)]], [[SHOT_S * n, SHOT_S * n + 2]], (0, 0, 99, 99))
            for n in range(min(TRACKS_IN_A_CLIP, track_count - first))
        ]
        for history in histories:
            history.description, history.thumbnails = descriptions[first + history.id], {size: thumbnail}
        path = clip.output("tracks").path
        write_histories(path, Footage("", histories, "made up", model.appearance.same), size)
        clip.update_record(run={"written": {"tracks": path.relative_to(clip.out_dir).as_posix()}})
