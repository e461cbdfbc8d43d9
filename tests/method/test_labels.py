import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from calibration.data.labels import IMAGE_FOLDERS, Sample, holds_labels, read_labels, sample, write_labels
from calibration.data.markups import BIOID_20, MARKUPS, choose_markup, read_markup
from tracker import HaartrackError, load_model
from tracker.model.markup import Contour, Markup

POINTS = [[1.5, 2], [30, 4], [5, 60.25]]
TRIANGLE = Markup("triangle", 3, (Contour((0, 1, 2), True),), ((0,), (1,)))
HEADER = "image,x_0,y_0,x_1,y_1,x_2,y_2\n"
ROW = "a.png,1.5,2,30,4,5,60.25\n"
PARTS = "<part name='{}' x='1.5' y='2'/>\n<part name='{}' x='5' y='60.25'/>\n<part name='{}' x='30' y='4'/>\n"


def xml(parts):
    return f"<dataset><images>\n<image file='a.png'><box>\n{parts}</box></image></images></dataset>"


def coco(keypoints, names=None, size=(), **more):
    annotation = {"image_id": 7, "category_id": 1, "keypoints": keypoints, **more}
    image = {"id": 7, "file_name": "a.png", **dict(zip(("width", "height"), size, strict=False))}
    categories = {"categories": [{"id": 1, "keypoints": names}]} if names else {}
    return json.dumps({"images": [image], "annotations": [annotation], **categories})


@pytest.fixture
def read(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")

    def read(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labels(tmp_path)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "version: 1\nn_points: 3\n{\n2.5 3\n31 5\n6 61.25\n}\n"),
        ("a.PTS", "\ufeffversion: 1\r\nN_POINTS:  3\r\n{\r\n\r\n 2,5\t3\r\n31, 5\r\n6 61.25 \r\n}"),
        ("a.csv", HEADER + ROW),
        ("a.csv", "\ufeffMy labels\r\n\r\nX0;Y0;X1;Y1;X2;Y2;File;\r\n1,5;2;30;4;5;60,25;a.png;\r\n;;;\r\n"),
        ("a.tsv", "Image\tx 1\tx 2\tx 3\ty 1\ty 2\ty 3\n a.png \t1.5\t30\t5\t2\t4\t60.25\n"),
        ("a.xml", xml(PARTS.format("00", "02", "01"))),
        ("a.xml", xml(PARTS.format(8, 10, 9))),
        ("a.json", coco([2, 2.5, 2, 30.5, 4.5, 1, 5.5, 60.75, 2])),
        ("a.json", coco([2, 2.5, 2, 30.5, 4.5, 1, 5.5, 60.75, 2], ["nose", "eye", "chin"], (8, 8))),
        ("a.json", coco([5.5, 60.75, 2, 2, 2.5, 2, 30.5, 4.5, 1], ["10", "8", "9"])),
        ("a.json", coco([30.5, 4.5, 1, 5.5, 60.75, 2, 2, 2.5, 2], ["p_1", "p_2", "p_0"])),
    ],
)
def test_each_format_gives_the_same_zero_based_points(read, name, text):
    (found,) = read(name, text)
    assert (found.image_path.name, found.points.tolist()) == ("a.png", POINTS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "{\n2 3\n-1 -1\n6 7\n}"),
        *(("a.csv", f"{HEADER}a.png,1,2,{hidden},5,6") for hidden in (",", "NaN,NaN", "0,0", "-1,-1")),
        ("a.json", coco([2, 3, 2, 9, 9, 0, 5, 6, 2])),
    ],
)
def test_hidden_points(read, name, text):
    assert np.isnan(read(name, text)[0].points[:, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.pts", "n_points: 4\n{\n1 2\n3 4\n5 6\n}", "a.pts:6: 3 points, but n_points is 4"),
        ("a.pts", "n_points: 3\n{\n1 2\n3 x\n5 6\n}", "a.pts:4: 'x' is not a number"),
        ("a.pts", "{\n1 2\n3 4\n5 6", "a.pts:4: expected one list of points, closed"),
        ("b.pts", "{\n1 2\n3 4\n5 6\n}", "b.pts: needs one image"),
        ("a.csv", HEADER + ROW + "\na.png,1,2,3", "a.csv:4: 4 cells"),
        ("a.csv", HEADER + "a.png,1,5,2,30,4,5,60,25", "a.csv:2: 9 cells"),
        ("a.csv", HEADER + ROW.replace("a.png", "b.png"), "a.csv:2: can't find the image 'b.png'"),
        ("a.csv", HEADER + ROW.replace("30", ""), "a.csv:2: point 1 has only one"),
        ("a.csv", HEADER + ROW.replace("30", "inf"), "a.csv:2: a coordinate is beyond"),
        ("a.csv", HEADER + ROW.replace("30", '"1,030"'), "a.csv:2: numbers have both"),
        ("a.csv", HEADER + 'a.png,1,2,"1,030",4,5,6', "a.csv:2: 1,030 may have a thousands separator"),
        ("a.csv", HEADER.replace("y_1", "z") + ROW, "a.csv:1: the column y_1 is missing"),
        ("a.csv", HEADER.replace("x_2", "x1") + ROW, "a.csv:1: two columns"),
        ("a.csv", (HEADER + "é").encode("cp1252"), "a.csv:2: not UTF-8"),
        ("a.csv", HEADER, "no labelled points"),
        ("a.xml", xml(PARTS.format(0, 1, "01")), "a.xml:5: this box already has a part"),
        ("a.xml", xml("<part>\n"), "a.xml:3: a part needs"),
        ("a.xml", "<dataset>\n<images>", "a.xml:2: bad XML"),
        ("a.xml", "<!DOCTYPE d [<!ENTITY a 'b'>]><d/>", "a.xml:1: label files can't declare entities"),
        ("a.json", '{\n"images": [,', "a.json:2: bad JSON"),
        ("a.json", "[" * 10**5, "a.json: not COCO keypoints"),
        ("a.json", coco([1, 2, 2, 4]), "a.json: annotation 1: keypoints must be"),
        ("a.json", coco([1, 2, 2] * 3, image_id=8), "a.json: annotation 1: no image has the id 8"),
        ("a.json", coco([1, 2, 2] * 3, size=(16, 16)), "a.png was labelled at 16×16, but is 8×8"),
        ("a.json", coco([1, 2, 2] * 3, ["0", "1"]), "3 keypoints, but its category names 2"),
        ("a.json", coco([1, 2, 2] * 3, ["0", "1", "01"]), "keypoints have the same name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_file_and_line(read, name, text, message):
    with pytest.raises(HaartrackError, match=re.escape(message)):
        read(name, text)


def test_a_folder_with_training_and_test_lists_is_not_read_whole(read, tmp_path):
    read("train.xml", xml(PARTS.format(0, 2, 1)))
    with pytest.raises(HaartrackError, match=r"several label files \(test.xml, train.xml\)"):
        read("test.xml", xml(PARTS.format(0, 2, 1)))
    assert len(read_labels(tmp_path / "train.xml")) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", HEADER + ROW),
        ("a.xml", xml(PARTS.format(0, 2, 1))),
        ("a.json", coco([1, 2, 2] * 3)),
        ("in/a.pts", "{\n1 2\n3 4\n5 6\n}"),
    ],
    ids=lambda value: value[:8],
)
def test_files_that_hold_no_labels_are_passed_over(read, tmp_path, name, text):
    (tmp_path / "in").mkdir()
    Image.new("L", (8, 8)).save(tmp_path / "in/a.png")
    (tmp_path / "a.png.json").write_text('{"title": "keypoints"}')
    assert not holds_labels(tmp_path)
    assert len(read(name, text)) == 1
    (tmp_path / "boxes.csv").write_text("image,left,top\na.png,1,2")
    (tmp_path / "corners.csv").write_text("image,x1,y1,x2,y2\na.png,1,2,3,4")
    (tmp_path / "voc.xml").write_text("<annotation><part><name>head</name></part></annotation>")
    assert holds_labels(tmp_path) and len(read_labels(tmp_path)) == 1


def test_points_on_the_stored_pixels_are_turned_with_the_photo(read, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    Image.new("L", (50, 80)).save(tmp_path / "a.png", exif=exif)
    turned = [[79 - y, x] for x, y in POINTS]
    keypoints = [2, 2.5, 2, 30.5, 4.5, 1, 5.5, 60.75, 2]
    assert read("a.json", coco(keypoints, size=(80, 50)))[0].points.tolist() == POINTS
    assert read("a.json", coco(keypoints, size=(50, 80)))[0].points.tolist() == turned
    (tmp_path / "a.json").unlink()
    (found,) = read("labels.xml", xml(PARTS.format(0, 2, 1)))
    assert found.points.tolist() == turned
    write_labels([found], tmp_path, "dlib", TRIANGLE)
    assert 'name="1" x="30" y="4"' in (tmp_path / "labels.xml").read_text()


def test_a_name_in_another_case_is_the_same_person(read):
    samples = read("a.csv", f"person,{HEADER}Anna,{ROW}anna ,{ROW},{ROW}NA,{ROW}")
    assert [found.person for found in samples] == ["Anna", "Anna", None, None]


def test_accents_may_be_stored_either_way(read, tmp_path):
    whole, split = "Jos\u00e9", "Jose\u0301"
    (tmp_path / "a.png").rename(tmp_path / f"{whole}.png")
    rows = "".join(f"{name},{ROW.replace('a.png', name + '.png')}" for name in (whole, split))
    assert [found.person for found in read("a.csv", f"person,{HEADER}{rows}")] == [whole, whole]
    assert read(f"{split}.pts", "{\n1 2\n3 4\n5 6\n}")[0].image_path.exists()


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(sample.MAX_FILE_BYTES + 1)
    with pytest.raises(HaartrackError, match="over the limit"):
        read_labels(tmp_path)


@pytest.mark.parametrize("label_format", IMAGE_FOLDERS)
def test_written_labels_read_back(tmp_path, label_format):
    image = tmp_path / IMAGE_FOLDERS[label_format] / "=é <&>, 'x.png"
    image.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8)).save(image)
    whole = Sample(image, np.float32(POINTS), "=1+1", "day")
    samples = [whole, replace(whole, points=np.float32([[7, 8], [np.nan, np.nan], [-3, 9]]))]
    write_labels(samples, tmp_path, label_format, TRIANGLE)
    for written, found in zip(samples, read_labels(tmp_path), strict=True):
        assert found.image_path == image
        np.testing.assert_allclose(found.points, written.points, atol=0.5 if label_format == "dlib" else 1e-3)
        assert found.person == ("=1+1" if label_format in ("csv", "coco") else None)
    if label_format == "csv":
        assert ",'=1+1," in (tmp_path / "landmarks.csv").read_text("utf-8")


def test_a_markup_file(tmp_path):
    path = tmp_path / "kite.toml"
    path.write_text(
        'points = 6\nunit = [0, [2, 3]]\nclosed = ["0-3"]\nopen = [[5, 4]]\nmirror = [[1, 3]]\nrigid = true'
    )
    contours = (Contour((5, 4), False), Contour((0, 1, 2, 3), True))
    assert read_markup(path) == Markup("kite", 6, contours, ((0,), (2, 3)), ((1, 3),), rigid=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mirrors = []", ":3: mirrors is not one of"),
        ('rigid = "no"', ":3: rigid must be of type bool"),
        ("open = [[0, 1.5]]", ":3: open holds"),
        ("open = [[0, 3]]", "names point 3, outside 0 to 2"),
        ("mirror = [[0, 1], [1, 2]]", "two mirror pairs"),
        ("open = ]", "line 3"),
    ],
)
def test_a_bad_markup_file(tmp_path, line, message):
    (tmp_path / "m.toml").write_text(f"points = 3\nunit = [0, 1]\n{line}\n")
    with pytest.raises(HaartrackError, match=message):
        read_markup(tmp_path / "m.toml")


def test_a_count_alone_does_not_make_a_face(tmp_path):
    assert choose_markup([Sample(tmp_path, 100 * load_model().shape_model.mean)]) is MARKUPS["ibug68"]
    points = np.random.default_rng(0).uniform(0, 9, (20, 2))
    points[[4, 7]] = (-20, 0), (30, 0)
    assert choose_markup([Sample(tmp_path, points)]) == Markup("points20", 20, (), ((4,), (7,)))
    with pytest.raises(HaartrackError, match="mirror pairs"):
        choose_markup([Sample(tmp_path, points)], BIOID_20.name)


@pytest.mark.parametrize(
    ("folder", "name"), [("muct", "muct76"), ("bioid", "bioid20"), ("hands", "points56")]
)
def test_real_sets_get_their_markup(real_data, folder, name):
    assert choose_markup(read_labels(real_data / "stills" / folder)).name == name
