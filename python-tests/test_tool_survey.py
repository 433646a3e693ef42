"""survey: its estimates are what repack then does, its advice is usable as it is, and names stay text."""

import base64
import json
import struct
import zlib
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest
from tool_support import bounds, damage_chunk, field, info, read, repack, snapshot, tool, write

RANDOM = np.random.default_rng(5)
RAIN = (RANDOM.lognormal(-12, 2.5, (12, 40, 50)) * (RANDOM.random((12, 40, 50)) < 0.4)).astype("f4")


def survey(path, *words, **options):
    found = json.loads(tool("survey", "--json", *words, path, **options).stdout)
    return {entry["name"]: entry for entry in found["datasets"]}


def cautious(entry):
    (estimate,) = (each for each in entry["estimates"] if each["cautious"])
    return estimate["mode"], estimate["bound"]


def option(name, estimate):
    return [f"--{estimate['mode']}", f"{name}={estimate['bound']}"] if estimate["bound"] else []


def test_small_datasets_get_exact_figures_and_nothing_is_written(tmp_path):
    source = write(tmp_path / "in.h5", {"rain": RAIN, "wave": field() + 1j * field(seed=1)})
    with h5py.File(source, "r+") as file:
        masked = np.where(RAIN > 1e-4, -999, field()).astype(">f8")
        file.create_dataset("masked", data=masked, chunks=(5, 33, 50), compression=1, fillvalue=-999)
        file.create_dataset("sparse", (90, 40, 50), "f4", chunks=(12, 40, 50))[24:36] = field()
        file["counts"] = field().astype("i2")
    before = snapshot(tmp_path)
    found = survey(source, cwd=tmp_path)
    assert snapshot(tmp_path) == before
    assert found["/masked"]["range"] == [masked[masked > 0].min(), masked.max()]
    assert found["/masked"]["missing"] == pytest.approx(np.mean(masked < 0), abs=0.02)
    for step in 0, 2, -1:
        tried = {name: entry["estimates"][step % len(entry["estimates"])] for name, entry in found.items()}
        copy = repack(source, "-f", *(word for pair in tried.items() for word in option(*pair)))
        assert {name: each["bytes"] for name, each in tried.items()} == {
            name: entry["stored_bytes"] for name, entry in info(copy).items()
        }
        errors = (read(copy, "masked") - masked)[masked > 0]
        assert tried["/masked"]["mean_error"] == pytest.approx(np.abs(errors).mean())
        assert tried["/masked"]["bias"] == pytest.approx(errors.mean())


def test_the_share_that_is_flattened(tmp_path):
    source = write(tmp_path / "in.h5", {"rain": RAIN})
    estimates = survey(source)["/rain"]["estimates"]
    loosest = [each for each in estimates if each["mode"] == "abs"][-1]
    zeroed = np.mean(read(repack(source, *option("rain", loosest)), "rain")[RAIN > 0] == 0)
    assert 0.5 < zeroed <= loosest["flattened"] <= zeroed + 0.1
    assert all(each["flattened"] < 0.01 for each in estimates if each["mode"] == "rel")


@pytest.mark.parametrize(
    "storage", [{}, {"chunks": (2, 256, 256), "compression": "lzf"}], ids=["plain", "lzf"]
)
def test_a_large_uneven_dataset_is_sampled_well(tmp_path, storage):
    values = np.zeros((256, 256, 256), "f4")
    values[60:180] = field((1, 256, 256)) + np.linspace(0, 1, 120, dtype="f4")[:, None, None]
    values[200:216, :, 100:] = field((16, 256, 156))
    source = write(tmp_path / "in.h5", {"v": values}, **storage)
    estimate = survey(source)["/v"]["estimates"][1]
    stored = info(repack(source, *option("v", estimate)))["/v"]["stored_bytes"]
    assert estimate["bytes"] != stored, "it was coded whole"
    assert estimate["bytes"] == pytest.approx(stored, rel=0.15)


@pytest.mark.parametrize("noise", [0.02, 0.5])
def test_noise_and_the_cautious_bound(tmp_path, noise):
    smooth = 1000 * np.sin(np.arange(300) / 200)[:, None] * np.cos(np.arange(200) / 150)
    values = smooth + np.random.default_rng(0).normal(0, noise, smooth.shape)
    values[:100] = 0
    found = survey(write(tmp_path / "in.h5", {"v": values}))["/v"]
    assert found["noise"] == pytest.approx(noise, rel=0.15)
    assert cautious(found)[0] == "abs"
    assert noise / 25 < cautious(found)[1] <= noise / 2


def test_sentinels_decades_and_what_is_spared(tmp_path):
    spiked = field()
    spiked[3, 4, 5:8] = 9999
    datasets = {"spiked": spiked, "declared": spiked, "rain": RAIN, "lat": field(), "lossy": field()}
    source = write(tmp_path / "in.h5", {**datasets, "whole": np.round(field())})
    with h5py.File(source, "r+") as file:
        file["declared"].attrs["missing_value"] = 9999
        file["lossy"].attrs["least_significant_digit"] = 2
    found = survey(source)
    assert {name for name, entry in found.items() if entry["strays"]} == {"/spiked"}
    assert (found["/spiked"]["strays"]["value"], found["/spiked"]["strays"]["count"]) == (9999, 3)
    assert {name for name, entry in found.items() if entry["wants_rel"]} == {"/rain"}
    advised = {name: cautious(entry) for name, entry in found.items() if cautious(entry)[1]}
    assert advised == {"/declared": ("abs", 0.01), "/rain": ("rel", 0.001)}
    said = tool("survey", source).stdout
    assert "9999 looks like an undeclared sentinel" in said
    assert "wants --rel" in said


def test_datasets_of_every_awkward_kind(tmp_path):
    source = write(
        tmp_path / "in.h5",
        {
            "scalar": 1.5,
            "empty": np.zeros((0, 5)),
            "null": h5py.Empty("f4"),
            "nan": np.full(5000, np.nan),
            "constant": np.full((70, 70), 3.0),
            "huge": np.linspace(-1, 1, 5000) * 1.7e308,
            "denormal": np.arange(5000) * 5e-324,
            "infinite": np.where(RAIN > 0, field(), np.inf),
            "half": field(dtype="f2"),
            "short axes": field((4,) * 6),
            "text": np.array(["a", "bb"] * 2000, h5py.string_dtype()),
            "records": np.zeros(3000, "f4,i8,S50"),
        },
    )
    found = survey(source, "--html", tmp_path / "page.html")
    assert len(found) == 12
    assert all(each["bytes"] is not None for entry in found.values() for each in entry["estimates"])
    assert found["/nan"]["range"] is None
    assert found["/constant"]["reason"] == "no range"
    (tmp_path / "rules.txt").write_text(tool("survey", "--print-rules", source).stdout)
    tool("verify", source, repack(source, "--rules", tmp_path / "rules.txt"))


# ---- Folders and rules ----


def test_a_folder_is_reported_by_variable_and_goes_past_bad_files(tmp_path):
    folder = tmp_path / "archive"
    (folder / "deep").mkdir(parents=True)
    for n in range(30):
        write(folder / "deep" / f"{n}.h5", {"t": field(seed=n) + n, "lat": np.arange(40.0)})
    damage_chunk(write(folder / "damaged.h5", {"t": field()}, compression=1), "t", (0, 0, 0))
    (folder / "cut.h5").write_bytes((folder / "deep" / "0.h5").read_bytes()[:500])
    (folder / "notes.txt").write_text("notes")
    result = tool("survey", folder, status=1)
    assert len(result.stdout.splitlines()) < 20
    assert "in 30 files" in result.stdout
    assert "30 surveyed, 2 failed, 1 skipped" in result.stdout
    assert "damaged.h5" in result.stderr
    found = json.loads(tool("survey", "--json", folder, status=1).stdout)
    assert [failure["file"] for failure in found["failures"]] == ["cut.h5", "damaged.h5"]
    (tmp_path / "rules.txt").write_text(tool("survey", "--print-rules", folder, status=1).stdout)
    tool("repack", "--rules", tmp_path / "rules.txt", folder, tmp_path / "small", status=1)
    copies = [info(path) for path in (tmp_path / "small").rglob("*.h5")]
    assert {copy["/t"]["bound"] for copy in copies} == {0.01}
    assert found["cautious_bytes"] == sum(each["stored_bytes"] for copy in copies for each in copy.values())


def test_netcdf3_and_netcdf4_files_make_one_variable(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    for file_format in "NETCDF3_CLASSIC", "NETCDF4":
        with netcdf.Dataset(tmp_path / f"{file_format}.nc", "w", format=file_format) as file:
            for name, length in ("time", None), ("y", 40), ("x", 50):
                file.createDimension(name, length)
            file.createVariable("y", "f4", "y")[:] = np.arange(40)
            file.createVariable("t", "f4", ("time", "y", "x"))[:] = field()
            file["t"].units = "K"
    found = survey(tmp_path, "--html", tmp_path / "page.html")
    assert set(found) == {"/y", "/t"}
    assert (found["/t"]["files"], found["/t"]["units"], cautious(found["/t"])) == (2, "K", ("abs", 0.01))


def test_a_name_that_is_a_coordinate_in_one_file_gets_no_bound(tmp_path):
    write(tmp_path / "a.h5", {"z": field()})
    with h5py.File(write(tmp_path / "b.h5", {"z": field()}), "r+") as file:
        file["z"].attrs["axis"] = "Z"
    assert "--abs" not in tool("survey", "--print-rules", tmp_path).stdout


def test_the_rules_name_odd_datasets_and_no_others(tmp_path):
    names = ["a b ", "a=1", "a #b", 'it\'s \u2019"so"', "x --gzip", "a*", "a?", "[ab]", "a\\b", "é\u2013"]
    folder = tmp_path / "in"
    folder.mkdir()
    write(folder / "odd.h5", {name: field() for name in [*names, "two\n--abs 5\nlines", b"latin \xe9"]})
    write(folder / "other.h5", {name: field().astype("i4").astype("f4") for name in ("ab", "a", "b")})
    with h5py.File(folder / "other.h5", "r+") as file:
        for dataset in file.values():
            dataset.attrs["axis"] = "X"
    (tmp_path / "rules.txt").write_text(tool("survey", "--print-rules", folder).stdout, "utf-8")
    assert not tool("repack", "--rules", tmp_path / "rules.txt", folder, tmp_path / "out").stderr
    assert bounds(tmp_path / "out" / "odd.h5") == {f"/{name}": ("abs", 0.01) for name in names}
    assert not bounds(tmp_path / "out" / "other.h5")


# ---- The page ----


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def pixels(source):
    """Decodes a PNG of palette indices with unfiltered rows, and checks its checksums."""
    rest, parts = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)[8:], {}
    while rest:
        end = 8 + int.from_bytes(rest[:4], "big")
        assert zlib.crc32(rest[4:end]) == int.from_bytes(rest[end : end + 4], "big")
        parts[rest[4:8]], rest = rest[8:end], rest[end + 4 :]
    width, height = struct.unpack(">II", parts[b"IHDR"][:8])
    return np.frombuffer(zlib.decompress(parts[b"IDAT"]), "u1").reshape(height, 1 + width)[:, 1:]


def test_the_page_shows_a_slice_and_keeps_names_as_text(tmp_path):
    name, values = "<b title='x'>T &amp; \"S\"<!--", field()
    values[:, :5] = np.nan
    source = write(tmp_path / "<i>in.h5", {name: values})
    with h5py.File(source, "r+") as file:
        file[name].attrs["units"] = b"<u>K\x1b"
    tool("survey", "--html", tmp_path / "page.html", source)
    page = Page(tmp_path / "page.html")
    assert all(text in page.text for text in (name, "<i>in.h5", "<u>K\\x1b", "Slice [6, :, :]"))
    assert not {tag for tag, _ in page.tags} & {"i", "u", "script", "link"}
    assert not any("title" in attributes for _, attributes in page.tags)
    assert sum(tag == "rect" for tag, _ in page.tags) == 5
    shown, errors = (pixels(attributes["src"]) for tag, attributes in page.tags if tag == "img")
    assert np.array_equal(shown == 0, np.isnan(values[6]))
    assert np.corrcoef(shown[5:].ravel(), values[6, 5:].ravel())[0, 1] > 0.999
    assert len(np.unique(errors[5:])) >= 5


def test_refusals(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field()})
    (tmp_path / "none").mkdir()
    before = snapshot(tmp_path)
    assert "data file" in tool("survey", "--html", source, source, status=2).stderr
    assert "cannot write" in tool("survey", "--html", tmp_path / "no" / "a.html", source, status=1).stderr
    assert "give one" in tool("survey", "--json", "--print-rules", source, status=2).stderr
    assert "holds no HDF5" in tool("survey", tmp_path / "none", status=1).stderr
    assert "No such file" in tool("survey", tmp_path / "missing.h5", status=1).stderr
    assert snapshot(tmp_path) == before
