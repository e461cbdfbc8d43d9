"""The three trackers behind one interface, and the loop that times them.

The peers' environment imports this file too, so each contender imports its library when it is made.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from time import perf_counter
from typing import Any

import av
import cv2
import numpy as np

DLIB_PREDICTOR = os.environ.get("DLIB_PREDICTOR", "/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
MESH_CORNERS = [33, 133, 362, 263, 61, 291]  # MediaPipe's vertices for `scoring.CORNERS`
MESH_FACES = 8  # the limit that MediaPipe gets where ours is the default
MESH_PUPILS = [468, 473]
PICKLE_PROTOCOL = 4  # the newest in which NumPy 1, which MediaPipe needs, reads NumPy 2's arrays


class Haartrack:
    pixel_format = "bgr24"

    def __init__(self, model: Path | None, max_faces: int = 1, signals: bool = False) -> None:
        from tracker import Tracker, load_model

        self.new_tracker = partial(Tracker, max_faces, model=load_model(model), signals=signals)
        self.tracker = self.new_tracker()

    def timed_call(self, _first_frame: np.ndarray) -> Callable[[np.ndarray, float], Any]:
        update = self.new_tracker().update
        if not self.tracker.signals:
            return update
        return lambda *frame: [(f.pose, f.gaze, f.pupils, f.blendshapes) for f in update(*frame)]


class Dlib:
    pixel_format = "gray"

    def __init__(self, video: bool = False) -> None:
        import dlib

        self.video, self.next_boxes = video, list[Any]()
        self.rectangle = dlib.rectangle
        self.detect = dlib.get_frontal_face_detector()
        self.predict = dlib.shape_predictor(DLIB_PREDICTOR)

    def timed_call(self, first_frame: np.ndarray) -> Callable[[np.ndarray, float], Any]:
        """The predictor alone. Its time hardly depends on the box, so one serves for the clip."""
        height, width = first_frame.shape
        box = max(
            self.detect(first_frame, 1), key=self.rectangle.area, default=self.rectangle(0, 0, width, height)
        )
        return lambda frame, _timestamp_s: self.predict(frame, box)

    def landmarks(self, frame_bgr: np.ndarray) -> np.ndarray:
        """(faces, 68, 2). Upsampling is only for when the plain scan finds nothing.

        In a `video`, a face that the detector misses is fitted in its last box, moved along with its points.
        """
        grey = cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2GRAY)
        detected = list(self.detect(grey, 0) or self.detect(grey, 1))
        boxes = detected or self.next_boxes
        points = [[(p.x, p.y) for p in self.predict(grey, box).parts()] for box in boxes]
        shapes = np.array(points, np.float32).reshape(-1, 68, 2)
        if self.video:
            if detected:
                self.places = [np.array([b.left(), b.top(), b.right(), b.bottom()]) for b in boxes] - np.tile(
                    shapes.mean(1), 2
                )
            if boxes:
                corners = (self.places + np.tile(shapes.mean(1), 2)).round().astype(int).tolist()
                self.next_boxes = [self.rectangle(*box) for box in corners]
        return shapes


class MediaPipe:
    pixel_format = "rgb24"

    def __init__(self, max_faces: int = 1, stills: bool = False, refined: bool = False) -> None:
        from mediapipe import solutions

        self.mesh = solutions.face_mesh.FaceMesh(stills, max_num_faces=max_faces, refine_landmarks=refined)

    def timed_call(self, first_frame: np.ndarray) -> Callable[[np.ndarray, float], Any]:
        self.mesh.reset()
        self.fit(
            np.zeros_like(first_frame)
        )  # a reset reloads its models on the next call, which isn't tracking
        return lambda frame, _timestamp_s: self.fit(frame)

    def fit(self, image: np.ndarray) -> Any:
        image.flags.writeable = False  # spares it a copy
        return self.mesh.process(image).multi_face_landmarks or []

    def landmarks(self, frame_bgr: np.ndarray) -> np.ndarray:
        """(faces, 6, 2): the eye and mouth corners."""
        faces = self.fit(cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2RGB))
        corners = [[(face.landmark[i].x, face.landmark[i].y) for i in MESH_CORNERS] for face in faces]
        # Its 0 and 1 are the picture's edges, half a pixel beyond the outer pixels' centres.
        return (np.reshape(corners, (-1, 6, 2)) * frame_bgr.shape[1::-1] - 0.5).astype(np.float32)


class FaceLandmarker:
    """MediaPipe's, on a video, with blendshapes and the head's matrix."""

    pixel_format = "rgb24"

    def __init__(self, task: str) -> None:
        import mediapipe
        from mediapipe.tasks.python import BaseOptions, vision

        options = vision.FaceLandmarkerOptions(
            BaseOptions(task),
            vision.RunningMode.VIDEO,
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
        self.create = partial(vision.FaceLandmarker.create_from_options, options)
        self.image = partial(mediapipe.Image, mediapipe.ImageFormat.SRGB)

    def reset(self) -> None:
        self.landmarker, self.clock_ms = self.create(), count(0, 33)

    def fit(self, image: np.ndarray) -> Any:
        return self.landmarker.detect_for_video(self.image(image), next(self.clock_ms))

    def timed_call(self, _first_frame: np.ndarray) -> Callable[[np.ndarray, float], Any]:
        self.reset()
        return lambda frame, _timestamp_s: self.fit(frame).face_blendshapes

    def landmarks(self, frame_bgr: np.ndarray) -> np.ndarray:
        """(faces, 56): the blendshapes by name, the right and the left pupil, and the pitch in degrees."""
        found = self.fit(cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2RGB))
        if not found.face_landmarks:
            return np.empty((0, 56))
        shapes = sorted((each.category_name, each.score) for each in found.face_blendshapes[0][1:])
        irises = [(found.face_landmarks[0][i].x, found.face_landmarks[0][i].y) for i in MESH_PUPILS]
        pupils = np.multiply(irises, frame_bgr.shape[1::-1]) - 0.5
        pitch = np.degrees(np.arcsin(-found.facial_transformation_matrixes[0][1, 2]))
        return np.array([[*(score for _, score in shapes), *pupils.ravel(), pitch]])


CONTENDERS = {"haartrack": Haartrack, "dlib": Dlib, "MediaPipe": MediaPipe}


def decode(path: Path, pixel_format: str) -> Iterator[tuple[np.ndarray, float]]:
    with av.open(path) as container:
        rate = container.streams.video[0].guessed_rate or 30
        for index, frame in enumerate(container.decode(video=0)):
            yield np.ascontiguousarray(frame.to_ndarray(format=pixel_format)), float(index / rate)


def time_clip(
    contender: Any, path: Path, frame_limit: int | None = None, preload: bool = False
) -> np.ndarray:
    """(frames, 2): the seconds of each call, and whether it gave a face. Decoding is never timed."""
    call = contender.timed_call(next(decode(path, contender.pixel_format))[0])
    frames = islice(decode(path, contender.pixel_format), frame_limit)
    timings = []
    for frame, timestamp_s in list(frames) if preload else frames:
        start = perf_counter()
        faces = call(frame, timestamp_s)
        timings.append((perf_counter() - start, bool(faces)))
    return np.array(timings)


def time_recording(contender: Haartrack, path: Path) -> tuple[float, int]:
    """The seconds that `track_source` spends on a file, less decoding, and its frames."""
    from tracker.footage.stream import track_frames, tracker_for
    from tracker.source import open_source

    decoding_s = 0.0

    def clocked(frames: Iterator[Any]) -> Iterator[Any]:
        nonlocal decoding_s
        asked_s = perf_counter()
        for frame in frames:
            decoding_s += perf_counter() - asked_s
            yield frame
            asked_s = perf_counter()
        decoding_s += perf_counter() - asked_s

    with open_source(path, threads=1) as source:
        source.pass_through(clocked)
        began_s = perf_counter()
        count = sum(1 for _ in track_frames(source, tracker_for(source, None, model=contender.tracker.model)))
        return perf_counter() - began_s - decoding_s, count


def landmarks(contender: Any, frame_bgr: np.ndarray, new_clip: bool) -> np.ndarray:
    if new_clip and isinstance(contender, Dlib):
        contender.next_boxes = []
    if new_clip and isinstance(contender, MediaPipe):
        contender.mesh.reset()
    if new_clip and isinstance(contender, FaceLandmarker):
        contender.reset()
    return contender.landmarks(frame_bgr)


def serve() -> None:
    """Make the contender that stdin names, then run on it each function of this file that arrives."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the libraries' chatter must not mix with the replies
    cv2.setNumThreads(1)
    name, options = pickle.load(sys.stdin.buffer)
    contender = (CONTENDERS | {"Face Landmarker": FaceLandmarker})[name](**options)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(function(contender, *arguments), replies, PICKLE_PROTOCOL)
        replies.flush()


def mediapipe_script(clip: str, csv: str, max_faces: str) -> None:
    """What a MediaPipe user writes to get a clip's landmarks. It saves 68 points a face, as we do."""
    mediapipe = MediaPipe(int(max_faces))
    with Path(csv).open("w") as rows:
        for frame, timestamp_s in decode(Path(clip), "rgb24"):
            height, width = frame.shape[:2]
            for face in mediapipe.fit(frame):
                points = (f"{p.x * width:.2f},{p.y * height:.2f}" for p in face.landmark[:68])
                print(timestamp_s, *points, sep=",", file=rows)
