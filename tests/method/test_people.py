"""Who counts as one person."""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from calibration.data.labels import Sample, read_labels, write_labels
from calibration.data.people import named_person, person_of, split_validation, usual_person
from calibration.specialise.one_person import labelled_crops, photo_crops
from tracker import HaartrackError, Tracker, load_model
from tracker.source.images import read_image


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


def test_a_name_picks_its_own_labels_or_folder_and_nobody_elses():
    anna, bob, unnamed = faces("1.jpg", person="Anna"), faces("2.jpg", person="bob"), faces("3.jpg")
    assert named_person(anna + bob + unnamed, "anna", "x") == named_person(anna, None, "x") == anna
    with pytest.raises(HaartrackError, match=r"name nobody 'bob'.*: Anna"):
        named_person(anna, "bob", "x")
    for samples in (anna + bob, anna + unnamed):
        with pytest.raises(HaartrackError, match="shows several people"):
            named_person(samples, None, "x")
    filed = faces("anna/1.jpg", "bob/1.jpg")
    assert named_person(filed, "Bob", "x") == filed[1:]


def test_the_usual_person_is_one_face_of_a_photo_and_has_no_rival():
    looks = np.array([[1, 0], [0, 1], [0.8, 0.6]])
    assert usual_person(faces(*"abcd"), looks[[0, 1, 0, 0]], 0.3, "x").tolist() == [0, 2, 3]
    assert usual_person(faces(*"aabc"), looks[[2, 0, 0, 0]], 0.3, "x").tolist() == [1, 2, 3]
    for names, rows in (("abcd", [0, 1, 0, 1]), ("aabb", [0, 0, 0, 0])):
        with pytest.raises(HaartrackError, match="several people"):
            usual_person(faces(*names), looks[rows], 0.3, "x")


def test_real_people_are_not_blended_with_or_without_labels(real_data, tmp_path):
    model, muct = load_model(), read_labels(real_data / "stills/muct")
    for name, person, count in (("anna", "000", 4), ("bob", "003", 2)):
        (tmp_path / name).mkdir()
        photos = [s.image_path for s in muct if s.person.endswith(person)]
        for number, photo in enumerate(photos[:count]):
            shutil.copy(photo, tmp_path / name / f"{number}.jpg")
    unlabelled = [photo_crops(model, tmp_path, name) for name in (None, "bob")]
    samples = [
        Sample(path, Tracker().fit(read_image(path))[0].landmarks) for path in tmp_path.glob("*/*.jpg")
    ]
    write_labels(samples, tmp_path, "csv", model.markup)
    for found in (unlabelled, [labelled_crops(model, tmp_path, name) for name in (None, "bob")]):
        assert [(len(crops), left_out) for crops, left_out in found] == [(4, 2), (2, 0)]
