"""Faces drawn on a picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from tracker.arrays import Image
from tracker.face.face import SPEAKS, Face

# RGB, bright enough for dark video and told apart by most colour-blind viewers.
_PALETTE = (0x2FD6A0, 0xFFB000, 0x56B4FF, 0xFF7AB6, 0xF0E442, 0xFF7043, 0xB39DFF, 0xC8C8C8)
_OUTLINE = (30, 30, 30)  # keeps the colours visible on pale skin
FRACTION_BITS = 4  # whole-pixel lines would jitter more than the landmarks do


def face_colour(face_id: int) -> int:
    return _PALETTE[face_id % len(_PALETTE)]


def draw(image: Image, faces: Iterable[Face]) -> Image:
    """A BGR copy of a grey, BGR or BGRA image, with each face's contours, id, group and confidence."""
    return draw_on(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGRA2BGR), faces)


def draw_on(canvas: Image, faces: Iterable[Face]) -> Image:
    for face in faces:
        colour = tuple(face_colour(face.id).to_bytes(3, "little"))
        corner, extent = face.landmarks.min(axis=0), float(np.ptp(face.landmarks, axis=0).max())
        thickness = max(1, round(extent / 130))
        points = np.round(face.landmarks * 2**FRACTION_BITS).astype(np.int32)
        contours = face.markup.contours
        joined = {index for contour in contours if len(contour.points) > 1 for index in contour.points}
        for ink, width in ((_OUTLINE, thickness + 1), (colour, thickness)):
            for indices, closed in contours:
                line = [points[list(indices)]]
                cv2.polylines(canvas, line, closed, ink, width, cv2.LINE_AA, FRACTION_BITS)
            for point in np.delete(points, list(joined), axis=0).tolist():
                cv2.circle(canvas, point, (width + 1) << FRACTION_BITS, ink, -1, cv2.LINE_AA, FRACTION_BITS)
        height = round(max(12, extent / 11))
        function = face.person or face.group
        label = f"#{face.id}  {function}  {face.confidence:.2f}"
        if face.speaking is not None:
            label += f"  {'speaking' if face.speaking >= SPEAKS else 'silent'} {face.speaking:.2f}"
        put_label(canvas, label, (round(corner[0]), round(corner[1] - 2.2 * height)), height, colour)
    return canvas


def put_label(
    canvas: Image, text: str, corner: tuple[int, int], height: int, colour: tuple[int, ...]
) -> None:
    """Text on a dark plate with its top left at `corner`, moved if need be to stay in the picture."""
    font, margin = cv2.FontFace("sans"), height // 4
    width = cv2.getTextSize((0, 0), text, (0, 0), font, height)[2]
    size = width + 2 * margin, height + 2 * margin
    x, y = (
        max(0, min(at, room - need)) for at, room, need in zip(corner, canvas.shape[1::-1], size, strict=True)
    )
    canvas[y : y + size[1], x : x + size[0]] //= 4
    cv2.putText(canvas, text, (x + margin, y + height), colour, font, height)
