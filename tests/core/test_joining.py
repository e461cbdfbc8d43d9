import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from tracker.footage.history import History
from tracker.footage.people import Footage, join_people
from tracker.model.appearance import Likenesses, unit_vectors

ANNA, BOB = np.eye(2)
SAME = Likenesses(across_cut=0.6, joined=0.6, named=0.6)


def track(looks, *spans, name=None):
    return History(0, 0, [list(span) for span in spans], name=name, description=looks)


def people_of(*clips, describers="mmm"):
    """Each track's person, as (number, name)."""
    people = join_people(
        [Footage("", list(clip), d, SAME) for clip, d in zip(clips, describers, strict=False)]
    )
    owners = {history: (person.id, person.name) for person in people for _, history in person.tracks}
    return [owners[history] for clip in clips for history in clip]


def numbers(*clips, **options):
    return [number for number, _ in people_of(*clips, **options)]


@given(st.integers(0, 1000), st.integers(2, 60))
def test_joining_equals_scipys_average_linkage(seed, count):
    looks = unit_vectors(np.random.default_rng(seed).normal(size=(count, 4)))
    ours = np.array(numbers([track(each, (n, n + 1)) for n, each in enumerate(looks)]))
    theirs = fcluster(linkage(looks, "average", "cosine"), 1 - 0.6, "distance")
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)), min_size=1, max_size=25))
def test_faces_on_screen_together_are_never_one_person(times):
    tracks = [track(ANNA, (start, start + length)) for start, length in times]
    for person in join_people([Footage("", tracks, "", SAME)]):
        spans = np.array(sorted(history.spans[0] for _, history in person.tracks))
        assert (spans[1:, 0] >= spans[:-1, 1]).all()


def test_only_the_times_on_screen_in_one_clip_keep_tracks_apart():
    assert numbers([track(ANNA, (0, 1), (5, 6)), track(ANNA, (1, 5)), track(BOB, (7, 8))]) == [0, 0, 1]
    assert numbers([track(ANNA, (0, 9))], [track(ANNA, (0, 9))]) == [0, 0]


def test_a_larger_crowd_needs_a_closer_likeness_but_a_clips_own_joins_stand():
    def joined(*clips):
        footages = [
            Footage("", clip, "", Likenesses(across_cut=0.4, joined=0.6, named=0.7)) for clip in clips
        ]
        return len(join_people(footages)[0].tracks) == 2

    looks = np.eye(300)
    pair = [track(looks[0], (0, 1)), track(unit_vectors(looks[0] + 1.7 * looks[1]), (1, 2))]  # cosine 0.5
    crowd = [track(each, (2, 3)) for each in looks[2:]]
    assert joined(pair) and joined(pair[:1], pair[1:]) and joined(pair, crowd)
    assert joined(pair + [track(looks[2], (n, n + 1)) for n in range(2, 300)])  # a crowd of one
    assert not joined(pair + crowd) and not joined(pair[:1], pair[1:], crowd)


def test_descriptions_by_different_models_or_by_none_are_not_compared():
    assert numbers([track(ANNA, (0, 1))], [track(ANNA, (0, 1))], describers="ab") == [0, 1]
    assert numbers([track(None, (0, 1)), track(None, (1, 2))]) == [0, 1]
    assert join_people([]) == []


def test_a_name_covers_a_person_who_bears_it_for_most_of_their_time():
    assert people_of([track(ANNA, (0, 5), name="anna"), track(ANNA, (5, 6))]) == [(0, "anna")] * 2
    assert people_of([track(BOB, (0, 1), name="anna"), track(BOB, (1, 6))]) == [(0, None)] * 2


def test_namesakes_are_one_person_unless_they_meet():
    anna = track(ANNA, (0, 5), name="anna")
    assert people_of([anna, track(BOB, (5, 6), name="anna")]) == [(0, "anna")] * 2
    assert people_of([anna, track(BOB, (4, 6), name="anna")]) == [(0, "anna"), (1, None)]
