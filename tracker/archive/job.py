"""The work on one clip of an archive, in whichever process gets it."""

import glob
import hashlib
import shutil
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tracker.archive.clips import Clip
from tracker.errors import HaartrackError
from tracker.footage.stream import FACES_IN_A_FILE, track_frames
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.sinks.outputs import check_outputs
from tracker.sinks.recording import record
from tracker.source import SourceOptions, open_source
from tracker.track.tracker import Tracker


@dataclass(frozen=True)
class Outcome:
    clip: Clip
    status: str  # "done", "skipped", "incomplete" or "failed"
    frames: int = 0
    frames_with_faces: int = 0
    ids: int = 0
    note: str = ""


@dataclass(frozen=True)
class Job:
    """What is done to every clip. Its paths are absolute, as workers may start elsewhere."""

    formats: tuple[str, ...]
    reading: dict[str, Any]  # for `open_source`
    tracking: dict[str, Any]  # for `Tracker`
    model_digest: str
    recipe: str  # a hash of everything but the clip that decides the results

    @classmethod
    def of(
        cls, formats: list[str], reading: dict[str, Any], tracking: dict[str, Any], max_faces: int | None
    ) -> "Job":
        """Raises here, once, what a bad model or option would raise for every clip."""
        SourceOptions(**reading)
        tracking = tracking | {"max_faces": max_faces or FACES_IN_A_FILE}
        digest = Tracker(**tracking).model.digest
        persons = tuple(path.resolve() for path in tracking["persons"])
        tracking |= {key: tracking[key] and tracking[key].resolve() for key in ("model", "cascade")}
        tracking["persons"] = persons
        contents = {
            "model": digest,
            "cascade": _hash_file(tracking["cascade"]),
            "persons": [*map(_hash_file, persons)],
        }
        recipe = repr([version("haartrack"), sorted(reading.items()), sorted((tracking | contents).items())])
        return cls(
            tuple(dict.fromkeys(formats)),
            reading,
            tracking,
            digest,
            hashlib.sha256(recipe.encode()).hexdigest(),
        )

    def finished(self, clip: Clip) -> Outcome | None:
        """The earlier outcome, if the clip and recipe are the same and the results are as they were left."""
        receipt = clip.read_receipt()
        if receipt.get("recipe") != self.recipe or receipt.get("input") != _stamp(clip.path):
            return None
        written = [receipt.get("written", {}).get(format) for format in self.formats]
        if not all(entry and _size(clip.out_dir / entry[0]) == entry[1] for entry in written):
            return None
        # A clip that breaks off would do so again: it is not rerun, but it is reported again.
        frames, with_faces, ids = receipt["counts"]
        status = "incomplete" if receipt["broke"] else "skipped"
        return Outcome(clip, status, frames, with_faces, ids, receipt["broke"] or "")

    def run(self, clip: Clip, decoding_threads: int) -> Outcome:
        try:
            return self._track(clip, decoding_threads)
        except HaartrackError as error:
            return Outcome(clip, "failed", note=str(error))
        except Exception as error:  # whatever one clip sets off, the others go on
            return Outcome(clip, "failed", note=f"{clip.path}: {error!r}")

    def _track(self, clip: Clip, decoding_threads: int) -> Outcome:
        outputs, stamp = [clip.output(format) for format in self.formats], _stamp(clip.path)
        check_outputs(outputs, [clip.path])
        for output in outputs:
            _clear_partials(output.path)
        with open_source(clip.path, **self.reading, threads=decoding_threads) as source:
            options = dict(self.tracking)
            tracker = Tracker(model=_model(options.pop("model"), self.model_digest), **options)
            # Without a receipt, results that a kill leaves half replaced are never taken for finished.
            clip.write_receipt()
            summary = record(source, track_frames(source, tracker), tracker.model, outputs)
        counts = summary.frames, summary.frames_with_faces, len(summary.face_ids)
        written = {
            format: (str(path.relative_to(clip.out_dir)), _size(path))
            for format, path in zip(self.formats, summary.written, strict=True)
        }
        clip.write_receipt(
            recipe=self.recipe, input=stamp, written=written, counts=counts, broke=summary.broke
        )
        if summary.broke:
            return Outcome(clip, "incomplete", *counts, summary.broke)
        return Outcome(
            clip, "done", *counts, f"{clip.path}: {summary.damaged} damaged" if summary.damaged else ""
        )


@lru_cache(maxsize=1)
def _model(path: Path | None, digest: str) -> Model:
    model = load_model(path)
    if model.digest != digest:
        raise HaartrackError("a worker has a different model from the one this run began with")
    return model


def _clear_partials(path: Path) -> None:
    """Removes what a killed worker left of this output."""
    tag = "[0-9a-f]" * 6
    for partial in path.parent.glob(f"{glob.escape(path.name)}.{tag}.partial"):
        partial.unlink(missing_ok=True)
    for partial in path.glob(f"crops.{tag}.partial") if path.is_dir() else ():
        shutil.rmtree(partial)


def _stamp(path: Path) -> list[int] | None:
    """Size and modification time: an archive is too large to hash on every run."""
    try:
        stats = [file.stat() for file in ([path, *path.iterdir()] if path.is_dir() else [path])]
    except OSError:
        return None
    return [sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats)]


def _size(path: Path) -> int | None:
    if not path.exists():
        return None
    return sum(1 for _ in path.iterdir()) if path.is_dir() else path.stat().st_size


def _hash_file(path: Path | None) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path else None
