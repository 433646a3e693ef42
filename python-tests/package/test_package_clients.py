"""Importing h5warp is enough for h5py, netCDF4 and PyTables, in any order, and the manual's recipes run."""

import importlib.util
import itertools
import re
import sys

import h5py
import h5warp
import numpy as np
import pytest
from conftest import ROOT, run_command, run_python

NO_PLUGIN = {"HDF5_PLUGIN_PATH": None}


def need_modules(*names):
    for name in names:
        if not importlib.util.find_spec(name):
            pytest.skip(f"{name} is not installed")


@pytest.fixture
def sample(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("a", data=np.arange(1000), chunks=(1000,), maxshape=(None,), **h5warp.Filter())
    return tmp_path / "a.h5"


@pytest.mark.parametrize("order", list(itertools.permutations(["h5warp", "h5py", "netCDF4"])), ids="-".join)
def test_both_clients_read_after_any_order_of_imports(sample, order):
    need_modules("netCDF4")
    code = f"""
        import sys, {", ".join(order)}
        with h5py.File(sys.argv[1]) as f, netCDF4.Dataset(sys.argv[1]) as nc:
            print(f["a"][-1], nc["a"][-1])
    """
    assert run_python(code, sample, **NO_PLUGIN).stdout.split() == ["999", "999"]


@pytest.mark.parametrize("imports", ["h5warp, tables", "tables, h5warp", "h5warp, h5py, tables"])
def test_pytables_reads_after_any_order_of_imports(sample, imports):
    need_modules("tables")
    code = f"""
        import sys, {imports}
        with tables.open_file(sys.argv[1]) as f:
            print(f.root.a[999])
    """
    assert run_python(code, sample, **NO_PLUGIN).stdout.split() == ["999"]


@pytest.mark.parametrize(
    "imports", ["h5warp, h5py", "h5py, h5warp", "h5warp, hdf5plugin, h5py", "hdf5plugin, h5warp, h5py"]
)
def test_a_first_append_is_compressed(sample, imports):
    need_modules(*imports.split(", "))
    code = f"""
        import sys, {imports}
        with h5py.File(sys.argv[1], "r+") as f:
            f["a"].resize((2000,))
            f["a"][1000:] = 5
            if "hdf5plugin" in sys.modules:
                assert h5warp.read(f.create_dataset("b", data=range(99), **hdf5plugin.Zstd()))[-1] == 98
    """
    run_python(code, sample, **NO_PLUGIN)
    with h5py.File(sample) as f:
        mask, stored = f["a"].id.read_direct_chunk((1000,))
    assert mask == 0
    assert h5warp.decode(stored).tolist() == [5] * 1000


def test_the_package_needs_no_client_and_imports_none():
    code = """
        import os, sys
        sys.modules["h5py"] = None
        import h5warp
        assert "netCDF4" not in sys.modules and "HDF5_PLUGIN_PATH" not in os.environ
        print(h5warp.decode(h5warp.encode([1.5, 2])).tolist(), h5warp.Filter(range=0.5, of=[1.0, 2.0]).bound)
    """
    assert run_python(code, **NO_PLUGIN).stdout.strip() == "[1.5, 2.0] 0.5"


def test_the_plugin_path_serves_a_program_without_the_package(sample):
    code = "import sys, h5py; print(h5py.File(sys.argv[1])['a'][-1])"
    assert run_python(code, sample, HDF5_PLUGIN_PATH=h5warp.PLUGIN_PATH).stdout.strip() == "999"


def sections_with_code():
    page = (ROOT / "docs" / "python.md").read_text()
    for title, text in re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", page, re.M | re.S):
        if blocks := re.findall(r"^```python\n(.*?)^```", text, re.M | re.S):
            marks = [pytest.mark.gpu] if "GPU" in title else []
            yield pytest.param(title, "\n".join(blocks), id=title, marks=marks)


@pytest.mark.parametrize(("title", "code"), list(sections_with_code()))
def test_the_manuals_recipes_run(tmp_path, title, code):
    """A section's blocks make one program, whose own assertions check the result."""
    need_modules(
        *re.findall(r"^import (\w+)", code, re.M), *(["h5netcdf", "netCDF4"] if "xarray" in code else [])
    )
    assert "assert " in code, title
    (tmp_path / "recipe.py").write_text(code)
    run_command(sys.executable, "recipe.py", cwd=tmp_path, timeout=300, **NO_PLUGIN)
