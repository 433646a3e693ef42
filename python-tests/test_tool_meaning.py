"""A bound keeps what values mean: markers, valid limits, flags, the grid, packing and earlier loss."""

import h5py
import numpy as np
import pytest
from tool_support import bounds, field, info, largest_error, read, refused, repack, row, tool

both_outputs = pytest.mark.parametrize("output", [[], ["--gzip"]], ids=["h5warp", "gzip"])


def write_described(path, datasets, **options):
    """Each dataset is (values, attributes)."""
    with h5py.File(path, "w") as file:
        for name, (values, attributes) in datasets.items():
            file.create_dataset(name, data=values, **options).attrs.update(attributes)
    return path


def sides(values, least, greatest):
    return (values > greatest).astype(int) - (values < least)


@both_outputs
@pytest.mark.parametrize("bound", [["--abs", "0.7"], ["--rel", "0.3%"]])
@pytest.mark.parametrize(
    ("attributes", "least", "greatest"),
    [
        ({"valid_range": np.float32([271.35, 290.1])}, 271.35, 290.1),
        ({"valid_min": 271.35}, 271.35, np.inf),
        ({"valid_max": np.int16(290)}, -np.inf, 290),
        ({"valid_range": "271.35f, 290.1f"}, 271.35, 290.1),
    ],
)
def test_no_value_crosses_a_limit(tmp_path, attributes, least, greatest, bound, output):
    values = field()
    values[0, :5] = least if least > 0 else greatest
    source = write_described(tmp_path / "in.h5", {"t": (values, attributes)})
    target = repack(source, *bound, *output, "--chunks", "5x16x32")
    limits = np.float32([least, greatest])
    np.testing.assert_array_equal(sides(read(target, "t"), *limits), sides(values, *limits))
    assert np.mean(read(target, "t") != values) > 0.5
    tool("verify", source, target)


def test_the_range_leaves_out_invalid_values(tmp_path):
    values = np.linspace(10, 30, 4000, dtype="f4")
    values[1:3] = -9999, 1e20
    source = write_described(tmp_path / "in.h5", {"t": (values, {"valid_range": [0, 100]})})
    assert bounds(repack(source, "--range", "1%")) == {"/t": ("abs", 0.01 * 20)}


@both_outputs
@pytest.mark.parametrize("bound", [["--abs", "t=0.5"], ["--rel", "t=1%"]])
@pytest.mark.parametrize(
    ("attributes", "fill", "markers"),
    [
        ({"_FillValue": np.float32(1.25)}, None, [1.25]),
        ({"_FillValue": np.float32(0)}, 0, [0]),
        ({"_FillValue": 1.3, "missing_value": "-2"}, None, [1.3, -2]),
        ({"missing_value": np.int32(4)}, -8, [4, -8]),
        ({"missing_value": -999.0}, 9.969209968386869e36, [-999, 9.969209968386869e36, 1e38]),
        ({"flag_values": np.float32([1, 2, 3])}, None, [1, 2, 3]),
    ],
)
def test_markers_stay_and_no_other_value_becomes_one(tmp_path, attributes, fill, markers, bound, output):
    values = field() - 280
    for n, marker in enumerate(markers):
        values[3, 5 + 9 * n : 12 + 9 * n] = marker
    source = write_described(tmp_path / "in.h5", {"t": (values, attributes)}, fillvalue=fill)
    target = repack(source, *bound, *output, "--chunks", "7x32x32")
    returned = read(target, "t")
    for marker in np.float32(markers):
        np.testing.assert_array_equal(returned == marker, values == marker)
    assert np.mean(returned != values) > 0.5
    tool("verify", source, target)


def test_appended_values_are_guarded_too(tmp_path):
    attributes = {"missing_value": np.float32(281.25), "valid_max": np.float32(290.1)}
    source = write_described(tmp_path / "in.h5", {"t": (field(), attributes)}, maxshape=(None, 40, 50))
    target = repack(source, "--abs", "0.5", "--chunks", "12x40x50")
    more = field(seed=1)
    more[4] = 281.25
    with h5py.File(target, "a") as file:
        file["t"][0]  # loads the plugin
        file["t"].resize(24, 0)
        file["t"][12:] = more
    returned = read(target, "t")[12:]
    assert 0 < largest_error(returned, more) <= 0.5
    np.testing.assert_array_equal(returned == 281.25, more == 281.25)
    np.testing.assert_array_equal(returned > np.float32(290.1), more > np.float32(290.1))


@pytest.mark.parametrize(
    ("before", "after"), [(290, 290.125), (290.125, 290), (281.25, 281.5), (281.5, 281.25)]
)
def test_verify_fails_on_a_change_of_meaning_within_the_bound(tmp_path, before, after):
    values = field()
    values[1, 2, 3] = before
    attributes = {"missing_value": np.float32(281.25), "valid_max": np.float32(290)}
    source = write_described(tmp_path / "in.h5", {"t": (values, attributes)})
    target = repack(source, "--gzip", "--abs", "0.5")
    with h5py.File(target, "a") as file:
        file["t"][1, 2, 3] = after
    assert "first at (1, 2, 3)" in tool("verify", source, target, status=1).stdout


@both_outputs
def test_a_bound_with_no_name_spares_the_grid_and_flags(tmp_path, output):
    described = {
        "lev": {"formula_terms": "a: hyam b:hybm  ps: ../surface"},
        "g/h/t": {
            "cell_measures": "area: ../../grid/cells",
            "coordinates": "../east /grid/north",
            "grid_mapping": "crs: across",
            "ancillary_variables": "t_qc t_error",
        },
        "season": {"climatology": "seasons"},
        "sky": {"flag_values": np.float32([0.5, 1.5]), "flag_meanings": "clear cloudy"},
        "bits": {"flag_masks": [1, 2]},
        "checked": {"standard_name": "air_temperature status_flag"},
        "flux": {"positive": "up"},
    }
    spared = [
        "hyam",
        "hybm",
        "surface",
        "grid/cells",
        "g/east",
        "grid/north",
        "across",
        "g/h/t_qc",
        "seasons",
    ]
    spared += ["lonCell", "lat2d", "grid_center_lat"]
    data = ["a", "area", "east", "g/h/east", "g/grid/cells", "g/h/t_error", "latent_heat"]
    attributes = {name: {} for name in spared + data} | described
    source = write_described(tmp_path / "in.h5", {name: (field((900,)), a) for name, a in attributes.items()})
    result = tool("repack", "--abs", "1", *output, source, tmp_path / "out.h5")
    assert set(bounds(tmp_path / "out.h5")) == {f"/{name}" for name in [*data, "g/h/t", "season", "flux"]}
    assert row(result.stdout, "/sky")[-2:] == ["lossless", "flags"]


def test_flag_bits_take_no_bound_even_by_name(tmp_path):
    source = write_described(tmp_path / "in.h5", {"t": (field(), {"flag_masks": [1, 2]})})
    assert "flag bits" in tool("repack", "--abs", "t=1", source, tmp_path / "out.h5").stderr
    assert not bounds(tmp_path / "out.h5")


def test_a_bound_on_packed_data_gets_a_warning(tmp_path):
    datasets = {
        "scaled": (field(), {"scale_factor": 100.0}),
        "packed": (field(dtype="i2"), {"scale_factor": 0.01, "add_offset": 3.0}),
        "neutral": (field(), {"scale_factor": 1.0, "add_offset": 0.0}),
    }
    source = write_described(tmp_path / "in.h5", datasets)
    packed, scaled = tool("repack", "--abs", "0.5", source, tmp_path / "out.h5").stderr.splitlines()
    assert all(words in packed for words in ("/packed", "scale_factor", "stays exact"))
    assert all(words in scaled for words in ("/scaled", "scale_factor", "up to 50"))
    assert tool("repack", source, tmp_path / "exact.h5").stderr == ""


@pytest.mark.parametrize(
    "attribute",
    [
        "_QuantizeBitGroomNumberOfSignificantDigits",
        "_QuantizeGranularBitRoundNumberOfSignificantDigits",
        "_QuantizeBitRoundNumberOfSignificantBits",
        "least_significant_digit",
        "number_of_significant_digits",
        "quantization_nsb",
    ],
)
def test_quantizing_counts_as_earlier_loss(tmp_path, attribute):
    source = write_described(tmp_path / "in.h5", {"t": (field(), {attribute: 3})})
    assert "already lossy (quantized)" in refused(source, "--abs", "0.1")
    assert read(repack(source), "t").tobytes() == field().tobytes()
    assert info(repack(source, "--force", "--abs", "0.1"))["/t"]["loss"] == "abs 0.1 after quantized"
