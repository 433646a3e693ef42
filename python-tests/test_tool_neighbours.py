"""repack --force never replaces a file that its input draws on, however the input reaches it."""

import h5py
import numpy as np
import pytest
from tool_support import read, tool, write

VALUES = np.arange(6.0)


def link(file, name):
    file["outside"] = h5py.ExternalLink(name, "outside")


def virtual(file, name):
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    layout[:] = h5py.VirtualSource(name, "outside", VALUES.shape)
    file.create_virtual_dataset("outside", layout)


def storage(file, name):
    file.create_dataset("outside", VALUES.shape, VALUES.dtype, external=[(name, 0, VALUES.nbytes)])


def numbered(file, pattern):
    """A virtual dataset with a block from each file that the pattern names."""
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), VALUES.shape, VALUES.shape)
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, pattern.encode(), b"outside", h5py.h5s.create_simple(VALUES.shape))
    h5py.h5d.create(file.id, b"outside", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)


def referring(path, refer, name):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        refer(file, str(name))
    return path


def data(path):
    path.parent.mkdir(exist_ok=True)
    return write(path, {"outside": VALUES})


def assert_spared(source, target, **options):
    before = target.read_bytes()
    assert "draws on" in tool("repack", "-f", source, target, status=2, **options).stderr
    assert target.read_bytes() == before
    assert not list(target.parent.glob(".h5warp*"))


each_way = pytest.mark.parametrize("refer", [link, virtual, storage])


@each_way
def test_under_any_of_its_names(tmp_path, refer):
    target = data(tmp_path / "odd [1]*" / "data+(1).h5")
    (tmp_path / "soft").symlink_to(target)
    (tmp_path / "hard").hardlink_to(target)
    for name in target.name, target, "../soft", "../hard":
        assert_spared(referring(target.with_name("in.h5"), refer, name), target)
    for alias in "soft", "hard":
        assert_spared(referring(target.with_name("in.h5"), refer, target.name), tmp_path / alias)


@pytest.mark.parametrize("first", [link, virtual])
@each_way
def test_through_another_file(tmp_path, first, refer):
    target = data(tmp_path / "deep" / "data.h5")
    referring(tmp_path / "deep" / "middle.h5", refer, "data.h5")
    assert_spared(referring(tmp_path / "in.h5", first, "deep/middle.h5"), target)


@pytest.mark.parametrize(
    ("refer", "variable"),
    [(link, "HDF5_EXT_PREFIX"), (virtual, "HDF5_VDS_PREFIX"), (storage, "HDF5_EXTFILE_PREFIX")],
)
def test_wherever_hdf5_looks(tmp_path, refer, variable):
    target = data(tmp_path / "far" / "data.h5")
    source = referring(tmp_path / "near" / "in.h5", refer, "data.h5")
    assert_spared(source, target, cwd=target.parent)
    assert_spared(source, target, **{variable: target.parent})
    assert_spared(source, target, **{variable: "${ORIGIN}/../far"})
    moved = referring(tmp_path / "far" / "moved.h5", refer, tmp_path / "gone" / "data.h5")
    assert_spared(moved, target)
    (tmp_path / "alias.h5").symlink_to(moved)
    assert_spared(tmp_path / "alias.h5", target)


def test_numbered_sources(tmp_path):
    parts = [data(tmp_path / f"100%-{n}.h5") for n in range(12)]
    source = referring(tmp_path / "in.h5", numbered, "100%%-%b.h5")
    assert len(read(source, "outside")) == 12 * len(VALUES)
    assert_spared(source, parts[11])
    lookalike = data(tmp_path / "100%-1-small.h5")
    tool("repack", "-f", source, lookalike)
    tool("verify", source, lookalike)
    (tmp_path / "far").mkdir()
    assert "not beside" in tool("repack", source, tmp_path / "far" / "out.h5").stderr


def test_an_unrelated_file_is_replaced_though_links_form_a_loop(tmp_path):
    referring(tmp_path / "other.h5", link, "in.h5")
    source, target = referring(tmp_path / "in.h5", link, "other.h5"), data(tmp_path / "out.h5")
    tool("repack", "-f", source, target)
    with h5py.File(target) as file:
        assert file.get("outside", getlink=True).filename == "other.h5"
