"""Which bound each dataset gets from repack, and that it holds."""

import h5py
import numpy as np
import pytest
from tool_support import (
    FILTER_ID,
    bounds,
    field,
    info,
    largest_error,
    read,
    refused,
    repack,
    row,
    stored_chunks,
    tool,
    write,
)


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", {"t": field()})


@pytest.fixture
def several(tmp_path):
    names = ["temp", "sea level", "a=b", "u[0]", "run/temp", "run/deep/salt", "lat"]
    path = write(tmp_path / "in.h5", {**dict.fromkeys(names, field()), "count": field(dtype="i4")})
    with h5py.File(path, "a") as file:
        file["alias"] = h5py.SoftLink("/run/temp")
        file["twin"] = file["run/deep/salt"]
    return path


def test_lossless_by_default(source, backend):
    target = repack(source, H5WARP_BACKEND=backend)
    assert read(target, "t").tobytes() == field().tobytes()
    assert info(target)["/t"]["mode"] == "lossless"


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8"])
def test_bounds_hold(tmp_path, dtype, backend):
    values = field(dtype=dtype)
    source = write(tmp_path / "in.h5", dict.fromkeys(["abs", "rel", "range"], values))
    target = repack(source, "--abs=abs=0.5", "--rel=rel=0.01", "--range=range=0.02", H5WARP_BACKEND=backend)
    width = float(values.max()) - float(values.min())
    assert bounds(target) == {"/abs": ("abs", 0.5), "/rel": ("rel", 0.01), "/range": ("abs", 0.02 * width)}
    assert 0 < largest_error(read(target, "abs"), values) <= 0.5
    assert 0 < largest_error(read(target, "range"), values) <= 0.02 * width
    assert 0 < np.max(np.abs(read(target, "rel").astype("f8") / values - 1)) <= 0.01
    tool("verify", source, target, H5WARP_BACKEND=backend)


@pytest.mark.parametrize(("words", "options"), [((), (0,)), (("--abs", "0.01"), (1, 1, 2))])
def test_the_tool_and_the_filter_store_identical_chunks(source, words, options, backend):
    target = repack(source, "--chunks", "5x16x32", *words, H5WARP_BACKEND=backend)
    settings = {"chunks": (5, 16, 32), "compression": FILTER_ID, "compression_opts": options}
    filtered = write(source.with_name("filtered.h5"), {"t": field()}, **settings)
    assert stored_chunks(target, "t") == stored_chunks(filtered, "t")


@pytest.mark.parametrize(
    "text", ["1e-3", "0.001", "1E-03", ".001", "+0.001", "0,001", "0.1%", "0,1 %", "1e-1%", " 0.001\r"]
)
def test_spellings_of_a_bound(source, text):
    assert bounds(repack(source, "--rel", text)) == {"/t": ("rel", 0.001)}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--abs", "0"], "positive"),
        (["--abs", "-0.1"], "positive"),
        (["--abs", "1e999"], "finite"),
        (["--abs", "nan"], "not a number"),
        (["--abs", "0.1K"], "not a number"),
        (["--abs", ""], "not a number"),
        (["--abs", "t="], "not a number"),
        (["--abs", "t"], "NAME=0.001"),
        (["--abs", "=0.1"], "name is missing"),
        (["--abs", "1,000"], "decimals or thousands"),
        (["--abs", "1%"], "--rel"),
        (["--rel", "5"], "1%"),
        (["--range", "100%"], "less than 1"),
        (["--abs", "1", "--rel", "0.1"], "contradicts"),
        (["--abs", "t=1", "--abs", "/t=2"], "contradicts"),
    ],
)
def test_bad_bounds_are_bad_usage(source, words, cause):
    assert cause in refused(source, *words, status=2)


@pytest.mark.parametrize(
    ("name", "matched"),
    [
        ("temp", ["/temp"]),
        ("/temp", ["/temp"]),
        ("temp ", ["/temp"]),
        ("./run//temp", ["/run/temp"]),
        ("sea level", ["/sea level"]),
        ("a=b", ["/a=b"]),
        ("u[0]", ["/u[0]"]),
        ("alias", ["/run/temp"]),
        ("run/deep/salt", ["/twin"]),
        ("lat", ["/lat"]),
        ("*temp", ["/temp", "/run/temp"]),
        ("run/*", ["/run/temp", "/twin"]),
        ("/s?a*", ["/sea level"]),
    ],
)
def test_names_and_globs(several, name, matched):
    assert bounds(repack(several, "--abs", f"{name}=0.5")) == dict.fromkeys(matched, ("abs", 0.5))


def test_a_path_beats_a_glob_which_beats_the_default(several):
    words = ["--abs", "temp=1", "--abs", "*temp=2", "--abs", "run/*=3", "--rel", "4%", "--lossless", "u*"]
    expected = {"/temp": ("abs", 1), "/run/temp": ("abs", 3), "/twin": ("abs", 3)}
    assert bounds(repack(several, *words)) == expected | dict.fromkeys(["/sea level", "/a=b"], ("rel", 0.04))


@pytest.mark.parametrize(
    ("name", "hint"),
    [("pressure", "h5warp info"), ("salt", "/run/deep/salt"), ("TEMP", "/temp"), ("run", "/run/*")],
)
def test_a_name_that_matches_nothing_is_refused(several, name, hint):
    assert hint in refused(several, "--abs", f"{name}=1", status=2)


def test_a_bound_that_cannot_apply_gets_a_warning(several, tmp_path):
    assert "not floating-point" in tool("repack", "--abs", "count=5", several, tmp_path / "out.h5").stderr
    np.testing.assert_array_equal(read(tmp_path / "out.h5", "count"), field(dtype="i4"))
    integers = write(tmp_path / "integers.h5", {"count": field(dtype="i4")})
    assert "no dataset" in tool("repack", "--abs", "5", integers, tmp_path / "other.h5").stderr


def test_coordinates_are_spared(tmp_path):
    spared = ["scale", "edges", "g/near", "above", "two words", "marked", "Latitude", "scan/energy"]
    path = write(tmp_path / "in.h5", dict.fromkeys([*spared, "g/t", "near", "x"], field((600,))))
    with h5py.File(path, "a") as file:
        file["scale"].make_scale()
        file["scale"].attrs["bounds"] = np.bytes_("edges  ")
        file["g/t"].attrs["coordinates"] = "near  above absent"
        file["x"].attrs["coordinates"] = "two words"
        file["marked"].attrs["units"] = "degrees_north"
        file["scan"].attrs["axes"] = [".", "energy"]
    result = tool("repack", "--abs", "1", path, tmp_path / "out.h5")
    assert set(bounds(tmp_path / "out.h5")) == {"/g/t", "/near", "/x"}
    assert row(result.stdout, "/scale")[-2:] == ["lossless", "coordinate"]


def test_the_range_leaves_out_what_is_not_data(tmp_path):
    values = np.linspace(10, 30, 4000, dtype="f4")
    values[1:7] = np.nan, np.inf, -77, -999.9, 1e20, -5
    path = write(tmp_path / "in.h5", {"t": values}, fillvalue=-77)
    with h5py.File(path, "a") as file:
        file["t"].attrs["_FillValue"] = np.float32(1e20)
        file["t"].attrs["missing_value"] = [-999.9, -5]  # doubles, unlike the data
    target = repack(path, "--range", "1%")
    assert bounds(target) == {"/t": ("abs", 0.01 * 20)}
    assert read(target, "t")[1:7].tobytes() == values[1:7].tobytes()


@pytest.mark.parametrize("markers", [[281.25], [281.25, 277.5]])
def test_missing_values_inside_the_range_stay_exact(tmp_path, markers, backend):
    values = field()
    for n, marker in enumerate(markers):
        values[3 + n, 5:20] = marker
    path = write(tmp_path / "in.h5", {"t": values})
    with h5py.File(path, "a") as file:
        file["t"].attrs["missing_value"] = markers
    returned = read(repack(path, "--abs", "0.5", "--chunks", "7x32x32", H5WARP_BACKEND=backend), "t")
    for marker in markers:
        np.testing.assert_array_equal(returned == marker, values == marker)
    assert 0 < largest_error(returned, values) <= 0.5


def test_ranges_at_the_extremes(tmp_path):
    datasets = {
        "constant": np.full(900, 3.0),
        "missing": np.full(900, np.nan),
        "huge": np.array([-1.5e308, 1.5e308] * 450),
        "complex": np.array([1 + 9j, -1 + 2j] * 450, "c8"),
    }
    target = repack(write(tmp_path / "in.h5", datasets), "--range", "0.25")
    assert bounds(target) == {"/huge": ("abs", 7.5e307), "/complex": ("abs", 2.5)}


@pytest.fixture
def lossy(source):
    return repack(source, "--abs", "0.1", "--chunks", "5x16x32", name="lossy.h5")


@pytest.mark.parametrize("words", [[], ["--force"], ["--abs", "1e-1"], ["--abs", "7", "--lossless", "t"]])
def test_lossy_data_keeps_its_values_and_its_setting(lossy, words):
    target = repack(lossy, *words)
    assert stored_chunks(target, "t") == stored_chunks(lossy, "t")
    assert bounds(target) == {"/t": ("abs", 0.1)}


def test_lossy_data_from_h5py_with_shuffle_and_fletcher32_is_kept(tmp_path):
    settings = {"compression": FILTER_ID, "compression_opts": (2, 1, 2), "shuffle": True, "fletcher32": True}
    source = write(tmp_path / "in.h5", {"t": field()}, **settings)
    target = repack(source)
    assert read(target, "t").tobytes() == read(source, "t").tobytes()
    assert bounds(target) == {"/t": ("rel", 0.01)}


def test_the_same_range_twice_is_the_same_bound(source):
    once = repack(source, "--range", "1e-2", name="once.h5")
    assert stored_chunks(repack(once, "--range", "1e-2"), "t") == stored_chunks(once, "t")


def test_lossy_data_keeps_its_values_in_new_chunks(lossy):
    target = repack(lossy, "--chunks", "12x9x11")
    assert bounds(target) == {"/t": ("abs", 0.1)}
    assert info(target)["/t"]["chunks"] == [12, 9, 11]
    assert read(target, "t").tobytes() == read(lossy, "t").tobytes()


@pytest.mark.parametrize("words", [["--abs", "0.2"], ["--abs", "t=0.01"], ["--rel", "0.1"]])
def test_another_bound_needs_force(lossy, words):
    message = refused(lossy, *words)
    assert "already lossy (abs 0.1)" in message
    assert "--force" in message
    target = repack(lossy, "--force", *words)
    assert bounds(target) != bounds(lossy)
    tool("verify", lossy, target)


def test_another_filters_loss_is_kept_too(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field()}, scaleoffset=1, track_order=True)
    with h5py.File(source, "a") as file:
        for name in "zyxwvutsrqp":
            file["t"].attrs[name] = file["t"].ref
    assert "already lossy (scaleoffset)" in refused(source, "--abs", "0.1")
    target = repack(source)
    assert stored_chunks(target, "t") == stored_chunks(source, "t")
    with h5py.File(target) as file:
        assert "".join(file["t"].attrs) == "zyxwvutsrqp"
        assert file[file["t"].attrs["p"]] == file["t"]
