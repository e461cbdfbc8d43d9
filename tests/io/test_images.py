import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.io.support import difference, frames_of, rows_of
from tracker.errors import HaartrackError
from tracker.source import open_source
from tracker.source.demo import portrait
from tracker.source.images import find_images
from tracker.source.photo import read_geometry, read_image

BGR = portrait()[100:300, 150:390]
RGB = Image.fromarray(BGR[..., ::-1])
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
HEIC = Path(__file__).with_name("tiles.heic")  # `BGR` as phones store it: turned, in tiles
STORED = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
STORED |= {7: "TRANSVERSE", 8: "ROTATE_270"}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.JPG", "a.tif", "a.png"])
def test_exif_orientation_is_applied(tmp_path, orientation, name):
    exif, path = Image.Exif(), tmp_path / name
    exif[0x0112] = orientation
    for image, expected in ((RGB, BGR), (RGB.convert("L"), GREY)):
        stored = image.transpose(Image.Transpose[STORED[orientation]])
        stored.save(path, exif=exif, **({"quality": 98} if name == "a.JPG" else {}))
        assert difference(read_image(path, grey=expected is GREY), expected) < 3
    geometry = read_geometry(path)
    ((x, y),) = geometry.stored_points(np.array([[70, 30]]))
    assert stored.getpixel((x, y)) == image.getpixel((70, 30))
    assert geometry.shown_points(np.array([[x, y]])).tolist() == [[70, 30]]


@pytest.mark.parametrize("resolution", [b"72\0", b"7\0", b"\0"])
def test_exif_with_a_text_resolution_still_turns_the_photo(tmp_path, resolution):
    tags = [(0x0112, 3, 1, b"\6"), (0x011A, 2, len(resolution), resolution), (0x0128, 3, 1, b"\2")]
    exif = b"Exif\0\0II*\0\x08\0\0\0\3\0" + b"".join(struct.pack("<HHI4s", *tag) for tag in tags) + bytes(4)
    RGB.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert difference(read_image(tmp_path / "a.jpg"), BGR) < 3


def test_unreadable_exif_and_stray_bytes_leave_a_jpeg_readable(tmp_path, capfd):
    path = tmp_path / "a.jpg"
    RGB.save(path, exif=b"Exif\0\0not TIFF at all", quality=98)
    path.write_bytes(path.read_bytes().replace(b"\xff\xda", b"\0\0\xff\xda", 1))
    assert difference(read_image(path), BGR) < 3 and not capfd.readouterr().err


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(tmp_path, progressive):
    path = tmp_path / "a.jpg"
    RGB.save(path, progressive=progressive)
    whole, content = read_image(path), path.read_bytes()
    path.write_bytes(content[:-2])
    assert np.array_equal(read_image(path), whole)
    path.write_bytes(content[:-200])
    with pytest.raises(HaartrackError, match="damaged"):
        read_image(path)


def test_a_cmyk_jpeg(tmp_path):
    RGB.convert("CMYK").save(tmp_path / "a.jpg", quality=98)
    assert difference(read_image(tmp_path / "a.jpg"), BGR) < 3
    assert difference(read_image(tmp_path / "a.jpg", grey=True), GREY) < 3


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
def test_16_bits_are_scaled_by_the_depth_in_use(tmp_path, name, bits):
    for image in (BGR, GREY):
        cv2.imwrite(str(tmp_path / name), np.round(image * ((2**bits - 1) / 255)).astype(np.uint16))
        assert np.array_equal(read_image(tmp_path / name, grey=image.ndim == 2), image)


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.avif", "a.tif"])
def test_animations_and_stacks_give_every_frame(tmp_path, name):
    pictures = [np.roll(BGR[:96, :96], 20 * step, 1) for step in range(3)]
    first, *others = (Image.fromarray(picture[..., ::-1]) for picture in pictures)
    options = {} if name == "a.tif" else {"duration": [100, 300, 100], "quality": 95, "speed": 10}
    first.save(tmp_path / name, save_all=True, append_images=others, **options)
    frames = frames_of(tmp_path / name)
    assert [frame.timestamp_s for frame in frames] == ([0, 0.1, 0.4] if options else [0, 0.04, 0.08])
    assert all(difference(frame.image, shown) < 5 for frame, shown in zip(frames, pictures, strict=True))
    RGB.save(tmp_path / "b.png")
    assert [(f.index, f.name) for f in frames_of(tmp_path, rate=1, start_s=2)] == [(2, name), (3, "b.png")]
    assert [frame.index for frame in frames_of(tmp_path, rate=1, start_s=3)] == [3]


def test_a_stack_of_deep_colour(tmp_path):
    pictures = [BGR, BGR[::-1]]
    cv2.imwritemulti(
        str(tmp_path / "a.tif"), [np.round(p * (4095 / 255)).astype(np.uint16) for p in pictures]
    )
    assert np.array_equal([frame.image for frame in frames_of(tmp_path / "a.tif")], pictures)


def test_previews_are_not_frames(tmp_path):
    preview = RGB.resize((24, 20))
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    RGB.copy().save(tmp_path / "b.tif", save_all=True, append_images=[preview])
    RGB.copy().save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[RGB.resize((24, 20))])
    assert [frame.image.shape for frame in frames_of(tmp_path)] == [BGR.shape] * 2


def test_a_tiled_and_turned_heic_is_read_whole():
    (frame,) = frames_of(HEIC)
    assert difference(frame.image, BGR) < 6


def test_images_of_every_format_are_found_at_any_depth_once(tmp_path):
    names = ["b.gif", "a/2.jp2", "a/10.png", "a/x.jpg/c.bmp"]
    for name in [*names, ".cache/d.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        RGB.save(tmp_path / name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in names]
    assert all(difference(read_image(tmp_path / name), BGR) < 6 for name in names)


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


def test_fit_takes_every_page_of_every_format_below_a_folder(haartrack, tmp_path):
    (tmp_path / "album/trip").mkdir(parents=True)
    RGB.copy().save(tmp_path / "album/stack.tif", save_all=True, append_images=[RGB.copy()])
    (tmp_path / "album/trip/a.HEIC").write_bytes(HEIC.read_bytes())
    assert haartrack("fit", "album", "--out", "faces.csv")[0] == 0
    found = [Path(row["image"]).name for row in rows_of(tmp_path / "faces.csv") if row["x_0"]]
    assert found == ["stack.tif", "stack.tif", "a.HEIC"]
