"""The markups that are known by name."""

from tracker.model.markup import FACE_68, Contour, Markup


def _contour(first: int, last: int, closed: bool = False) -> Contour:
    return Contour(tuple(range(first, last + 1)), closed)


def _facing(first: int, last: int, count: int) -> tuple[tuple[int, int], ...]:
    """`count` pairs, going inward from both ends of a run of points."""
    return tuple((first + step, last - step) for step in range(count))


IBUG_68 = Markup(
    name=FACE_68,
    point_count=68,
    contours=(
        *(_contour(*ends) for ends in ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))),
        *(_contour(*ends, closed=True) for ends in ((36, 41), (42, 47), (48, 59), (60, 67))),
    ),
    unit=((36,), (45,)),
    mirror_pairs=(
        *_facing(0, 16, 8), *_facing(17, 26, 5), *_facing(31, 35, 2), *_facing(36, 45, 4), *_facing(40, 47, 2),
        *_facing(48, 54, 3), *_facing(55, 59, 2), *_facing(60, 64, 2), (65, 67),
    ),
    closing_pairs=((37, 41), (38, 40), (43, 47), (44, 46)),
    is_face=True,
)  # fmt: skip
