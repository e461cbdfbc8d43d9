"""Who counts as one person."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from calibration.data.labels import Sample, read_labels
from calibration.data.people import person_of, split_validation


def faces(*names, person=None, folder=""):
    return [Sample(Path(folder, name), np.zeros((3, 2)), person) for name in names]


def held_out(samples):
    return [sample.image_path.name for sample in split_validation(samples)[1]]


def test_faces_without_ids_are_different_people_but_for_a_mirror_copy(tmp_path):
    names = ["anna/001.png", "anna/001.png", "bob/001.png", "1234_1.png", "1234_2.png", "1234_2_mirror.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (8, 8)).save(tmp_path / name)
    rows = "".join(f"{name},1,2,3,4,5,7\n" for name in names)
    (tmp_path / "landmarks.csv").write_text(f"image,x_0,y_0,x_1,y_1,x_2,y_2\n{rows}")
    people = [person_of(sample) for sample in read_labels(tmp_path)]
    assert [people.index(person) for person in people] == [0, 1, 2, 3, 4, 4]


def test_a_photos_faces_stay_together_wherever_the_folder_lies():
    names = [f"set_{1000 + photo}_{face}.jpg" for photo in range(50) for face in ("1", "2", "1_mirror")]
    validation = held_out(faces(*names))
    assert len(validation) == 12 and len({name[:8] for name in validation}) == 4
    assert held_out(faces(*names, folder="/else/where")) == validation


def test_people_who_share_a_photo_stay_together():
    pairs = [faces(f"{n}.jpg", f"pair{n // 2}.jpg", person=f"p{n}") for n in range(26)]
    alone, pair, other, same_pair = held_out([face for pair in pairs for face in pair])
    assert pair == same_pair and alone != other


def test_most_of_the_images_are_never_held_out():
    for many, few in ("ab", "ba"):
        assert held_out(faces("1.jpg", "2.jpg", person=many) + faces("3.jpg", person=few)) == ["3.jpg"]


def test_one_company_is_split_by_its_last_photos():
    samples = [face for n in range(9) for name in "ab" for face in faces(f"{n}.jpg", person=name)]
    assert held_out(samples) == ["8.jpg", "8.jpg"]


def test_the_validation_split_of_300w_never_moves(real_data):
    names = held_out(faces(*sorted((real_data / "stills/300w/train").glob("*.jpg"))))
    assert (len(names), zlib.crc32(" ".join(names).encode())) == (233, 823394439)
