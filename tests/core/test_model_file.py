import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.support import scene
from tracker import HaartrackError, Tracker, load_model
from tracker.model.model_file import SHIPPED_MODEL, save_model


def small_model(folder):
    """The shipped chain without its groups, which would only make each check slower."""
    path = folder / "small.haar"
    if not path.exists():
        save_model(replace(load_model(), groups={}, classifier=None, review_stage=None), path)
    return path


def edited(folder, member, change):
    """A copy of a model with `change` applied to one member's bytes."""
    path = folder / "edited.haar"
    with zipfile.ZipFile(small_model(folder)) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return path


def in_header(change, top=False):
    def apply(content):
        header = json.loads(content)
        change(header if top else header["model"])
        return json.dumps(header)

    return "header.json", apply


def in_array(name, change):
    def apply(content):
        buffer = io.BytesIO()
        np.save(buffer, change(np.load(io.BytesIO(content))))
        return buffer.getvalue()

    return f"{name}.npy", apply


def in_graph(change):
    def apply(content):
        model = onnx.load_model_from_string(content)
        change(model.graph)
        return model.SerializeToString()

    return "stages/0/graph.onnx", apply


def point_outside(graph):
    onnx.external_data_helper.set_external_data(graph.initializer[0], "other.bin")


def add_loop(graph):
    graph.node.append(onnx.helper.make_node("Loop", [], [], body=onnx.helper.make_graph([], "body", [], [])))


def test_the_shipped_model_is_small_passes_every_check_and_saves_unchanged(tmp_path):
    assert SHIPPED_MODEL.stat().st_size <= 15e6
    save_model(load_model(SHIPPED_MODEL), tmp_path / "copy.haar")
    assert load_model(tmp_path / "copy.haar").digest == load_model().digest


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (in_header(lambda h: h.update(version=3), top=True), "needs a newer haartrack"),
        (in_header(lambda h: h.update(format="haartrack profile"), top=True), "it is a haartrack profile"),
        (in_header(lambda h: h.update(stages=[])), "no stage"),
        (in_header(lambda h: h["markup"].update(point_count=70)), "shapes and markup differ"),
        (in_header(lambda h: h["markup"].update(unit=[[0], [99]])), "point 99"),
        (in_header(lambda h: h["stages"][0]["features"].update(patch_size=10**6)), "feature geometry"),
        (in_header(lambda h: h["stages"][0]["features"].update(edges=[0, 1])), "damaged"),
        (in_header(lambda h: h["stages"][2]["features"]["anchors"].append(68)), "anchor is none"),
        (in_header(lambda h: h["stages"][2]["features"]["anchors"].append(-1)), "feature geometry"),
        (in_header(lambda h: h["stages"][2]["features"]["anchors"].pop()), "damaged"),
        (in_array("shape_model/modes", lambda a: a[:, :-2]), "don't fit together"),
        (in_array("shape_model/mean", lambda a: a * np.nan), "finite floats"),
        (in_array("shape_model/mean", lambda a: a.astype(object)), "damaged"),
        (in_array("stages/0/readout", lambda a: a[:-1]), "damaged"),
        (in_array("appearance/mean", lambda a: a[:-1]), "appearance"),
        (in_graph(point_outside), "outside the file"),
        (in_graph(add_loop), "loops"),
        (in_header(lambda h: h.update(found_logit="high")), "high in place of a float"),
        (in_header(lambda h: h.update(box_shape="header.json")), "not an array"),
        (in_array("shape_model/modes", lambda a: a.astype(np.uint8)), "other than floats"),
    ],
)
def test_an_inconsistent_model_is_refused_in_one_line(tmp_path_factory, edit, cause):
    with pytest.raises(HaartrackError, match=f"edited.haar: .*{cause}") as caught:
        load_model(edited(tmp_path_factory.getbasetemp(), *edit))
    assert "\n" not in str(caught.value)


def test_the_digest_covers_the_threshold():
    assert replace(load_model(), found_logit=0.123).digest != load_model().digest


def test_a_missing_truncated_or_oversized_model_is_refused(tmp_path):
    path = tmp_path / "model.haar"
    with pytest.raises(HaartrackError, match="No such file"):
        load_model(path)
    path.write_bytes(SHIPPED_MODEL.read_bytes()[:100_000])
    with pytest.raises(HaartrackError, match="damaged"):
        load_model(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", bytes(270 << 20))
    with pytest.raises(HaartrackError, match="more than 256 MB"):
        load_model(path)


@given(
    st.sampled_from(["header.json", "shape_model/modes.npy", "stages/0/graph.onnx"]),
    st.integers(0, 2**32 - 1),
)
def test_a_model_with_a_changed_byte_is_refused_or_tracks_soundly(tmp_path_factory, member, seed):
    def change(content):
        rng, content = np.random.default_rng(seed), bytearray(content)
        content[rng.integers(min(len(content), 9000))] = rng.choice(list(b"0179-.x\xff"))
        return bytes(content)

    with suppress(HaartrackError):
        faces = Tracker(model=edited(tmp_path_factory.getbasetemp(), member, change)).fit(
            scene((170, 170, 120))[0]
        )
        assert all(np.isfinite(face.landmarks).all() for face in faces)
