import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.io.support import difference, frames_of
from tracker.errors import HaartrackError
from tracker.source import open_source
from tracker.source.demo import portrait
from tracker.source.images import read_image

BGR = portrait()[100:300, 150:390]
RGB = Image.fromarray(BGR[..., ::-1])
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize(
    ("orientation", "stored"), [(3, "ROTATE_180"), (6, "ROTATE_90"), (2, "FLIP_LEFT_RIGHT")]
)
def test_exif_orientation_is_applied(tmp_path, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    RGB.transpose(Image.Transpose[stored]).save(tmp_path / "a.JPG", exif=exif, quality=98)
    assert difference(read_image(tmp_path / "a.JPG"), BGR) < 3
    assert difference(read_image(tmp_path / "a.JPG", grey=True), GREY) < 3


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_16_bits_are_scaled_not_clipped(tmp_path, name):
    for image in (BGR, GREY):
        cv2.imwrite(str(tmp_path / name), image.astype(np.uint16) * 257)
        assert np.array_equal(read_image(tmp_path / name, grey=image.ndim == 2), image)


def test_transparent_pixels_hide_what_is_under_them(tmp_path):
    bgra = cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA)
    bgra[:50, :, 3] = 0
    cv2.imwrite(str(tmp_path / "a.png"), bgra)
    image = read_image(tmp_path / "a.png")
    assert (image[:50] == 255).all()
    assert np.array_equal(image[50:], BGR[50:])


def test_bad_photos_are_named_with_the_cause(tmp_path):
    RGB.save(tmp_path / "whole.jpg")
    RGB.save(tmp_path / "whole.png")
    huge = bytearray((tmp_path / "whole.png").read_bytes())
    huge[16:24] = struct.pack(">II", 20_000, 20_000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    cases = {
        "empty": b"",
        "not an image": b"words",
        "damaged": (tmp_path / "whole.jpg").read_bytes()[:3000],
        "over the limit": huge,
    }
    for cause, content in cases.items():
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(HaartrackError, match=f"a.jpg: .*{cause}"):
            read_image(tmp_path / "a.jpg")
    RGB.resize((17_000, 2)).save(tmp_path / "wide.png")
    with pytest.raises(HaartrackError, match="pixels a side"):
        read_image(tmp_path / "wide.png")
    with pytest.raises(HaartrackError, match="No such file"):
        read_image(tmp_path / "missing.jpg")


def test_a_folder_plays_in_counting_order(tmp_path):
    for name in ("shot10.png", "Shot2.JPG", "shot1.png", "._shot1.png"):
        RGB.save(tmp_path / name)
    (tmp_path / "notes.txt").touch()
    frames = [(frame.name, frame.timestamp_s) for frame in frames_of(tmp_path, rate=10)]
    assert frames == [("shot1.png", 0), ("Shot2.JPG", 0.1), ("shot10.png", 0.2)]


def test_a_damaged_image_in_a_folder_is_counted_and_keeps_its_number(tmp_path):
    for name in ("1.png", "3.png"):
        RGB.save(tmp_path / name)
    (tmp_path / "2.png").touch()
    with open_source(tmp_path) as source:
        assert [frame.index for frame in source] == [0, 2]
    assert source.damaged == 1
