"""The work on one clip of an archive, in whichever process gets it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tracker.archive.clip import FORMATS, Clip, stamp_of
from tracker.errors import HaartrackError
from tracker.files.atomic import clear_partials
from tracker.files.identity import content_key
from tracker.files.ledger import file_digest
from tracker.footage.speaking import require_lips
from tracker.footage.stream import FACES_IN_A_FILE, track_frames
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.sinks.outputs import Output, diversion
from tracker.sinks.recording import limit_reached, record
from tracker.source import SourceOptions, open_source
from tracker.track.tracker import Tracker


@dataclass(frozen=True)
class Outcome:
    clip: Clip
    status: str  # "done", "skipped", "incomplete" or "failed"
    frames: int = 0
    frames_with_faces: int = 0
    ids: int = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """What is done to every clip. Its paths are absolute, as workers may start elsewhere."""

    formats: tuple[str, ...]
    reading: dict[str, Any]  # for `open_source`
    tracking: dict[str, Any]  # for `Tracker`
    model_digest: str
    recipe: str  # a hash of everything but the clip that decides the results
    speaking: bool = False

    @classmethod
    def of(
        cls,
        formats: list[str],
        reading: dict[str, Any],
        tracking: dict[str, Any],
        max_faces: int | None,
        speaking: bool = False,
    ) -> Job:
        """Raises here, once, what a bad model or option would raise for every clip."""
        SourceOptions(**reading)
        tracking = tracking | {"max_faces": max_faces or FACES_IN_A_FILE}
        model = Tracker(**tracking).model
        digest = model.digest
        if speaking:
            require_lips(model)
        persons = tuple(path.resolve() for path in tracking["persons"])
        tracking |= {key: tracking[key] and tracking[key].resolve() for key in ("model", "cascade")}
        tracking["persons"] = persons
        contents = {
            "model": digest,
            "cascade": tracking["cascade"] and file_digest(tracking["cascade"]),
            "persons": [*map(file_digest, persons)],
        }
        recipe = repr([version("haartrack"), sorted(reading.items()), sorted((tracking | contents).items())])
        recipe += " speaking" if speaking else ""
        return cls(
            tuple(dict.fromkeys(formats)),
            reading,
            tracking,
            digest,
            hashlib.sha256(recipe.encode()).hexdigest(),
            speaking,
        )

    def finished(self, clip: Clip) -> Outcome | None:
        """The earlier outcome, if nothing is left to do. A damaged clip is not rerun, but reported again."""
        run = self._standing_run(clip)
        return self._outcome(clip, run, "skipped") if set(self.formats) <= set(run["written"]) else None

    def run(self, clip: Clip, decoding_threads: int) -> Outcome:
        try:
            with clip.locked():  # another run may have this clip in hand, and leave nothing to do
                _clear_partials(clip)
                return self.finished(clip) or self._track(clip, decoding_threads)
        except HaartrackError as error:
            return failure(clip, str(error))
        except Exception as error:  # whatever one clip sets off, the others go on
            return failure(clip, f"{clip.path}: {error!r}")

    def _standing_run(self, clip: Clip) -> dict[str, Any]:
        """What was done to the clip as it is now, by this recipe, less the results that have changed."""
        run, now = clip.read_record().get("run", {}), {"recipe": self.recipe, "input": stamp_of(clip.path)}
        if not now.items() <= run.items():
            return now | {"written": {}}
        ledger = clip.ledger()

        def stands(output: Output, place: Path) -> bool:
            # A result that had to go elsewhere is made again once its own name is free.
            return output.path.exists() and ledger.is_intact(output.kind, place)

        intact = {
            format: place
            for format, place in run["written"].items()
            if format not in self.formats or stands(clip.output(format), clip.out_dir / place)
        }
        return run | {"written": intact}

    def _track(self, clip: Clip, decoding_threads: int) -> Outcome:
        run = self._standing_run(clip)
        outputs = {format: clip.output(format) for format in self.formats if format not in run["written"]}
        with open_source(clip.path, **self.reading, threads=decoding_threads) as source:
            options = dict(self.tracking)
            tracker = Tracker(model=_model(options.pop("model"), self.model_digest), **options)
            # First, so that results which a kill leaves half replaced are never taken for finished.
            clip.update_record(run=run, content=content_key(clip.path))
            results = track_frames(source, tracker)
            summary = record(
                source,
                results,
                tracker.model,
                outputs.values(),
                ledger=clip.ledger(),
                signals=tracker.signals,
                speaking=self.speaking,
            )
        for format, output in outputs.items():
            run["written"][format] = summary.written[output].relative_to(clip.out_dir).as_posix()
        run["counts"] = summary.frames, summary.frames_with_faces, len(summary.face_ids)
        run["broke"], run["most_faces"] = summary.broke, summary.most_faces
        run["notes"] = sorted({*run.get("notes", ()), *summary.notes})
        clip.update_record(run=run)
        return self._outcome(clip, run, "done")

    def _outcome(self, clip: Clip, run: dict[str, Any], status: str) -> Outcome:
        notes = [run["broke"]] if run["broke"] else []
        limits = limit_reached(run.get("most_faces", 0), self.tracking["max_faces"])
        notes += [f"{clip.path}: {note}" for note in limits + run.get("notes", [])]
        for format in self.formats:
            notes += diversion(clip.output(format).path, clip.out_dir / run["written"][format])
        frames, with_faces, ids = run["counts"]
        return Outcome(clip, "incomplete" if run["broke"] else status, frames, with_faces, ids, tuple(notes))


def failure(clip: Clip, note: str) -> Outcome:
    return Outcome(clip, "failed", notes=(note,))


def tidy_after_kill(clip: Clip) -> None:
    with suppress(OSError), clip.locked(wait=False):  # if it is held, the files are another run's
        _clear_partials(clip)


def _clear_partials(clip: Clip) -> None:
    for format in FORMATS:
        clear_partials(clip.output(format).path)


@lru_cache(maxsize=1)
def _model(path: Path | None, digest: str) -> Model:
    model = load_model(path)
    if model.digest != digest:
        raise HaartrackError("a worker has a different model from the one this run began with")
    return model
