"""Installs the package outside the checkout by each route, and runs the main job from it.

Two routes compile the project, so this runs only with H5WARP_TEST_INSTALL=1. They leave CUDA out.
"""

import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import ROOT, need_program, run_command
from port_support import licensed, need_wheel, unpack

pytestmark = pytest.mark.skipif(
    not os.environ.get("H5WARP_TEST_INSTALL"), reason="H5WARP_TEST_INSTALL is not set"
)

CLEAN = {"PYTHONPATH": None, "HDF5_PLUGIN_PATH": None, "LD_LIBRARY_PATH": None, "timeout": 1800}
SYSTEM_LIBRARY = r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|z)\.so"

MAIN_JOB = """
import importlib.metadata, sys
import h5warp, h5py, numpy as np
assert h5warp.__file__.startswith(sys.prefix) and h5warp.__version__ == importlib.metadata.version("h5warp")
a = np.sin(np.arange(400_000, dtype="f4") / 500).reshape(400, 1000)
with h5py.File("plain.h5", "w") as plain, h5py.File("t.h5", "w") as f:
    plain["t"] = a
    f.create_dataset("t", data=a, **h5warp.Filter(abs=0.01, of=a))
with h5py.File("t.h5") as f:
    assert np.abs(h5warp.read(f["t"]) - a.astype("f8")).max() <= 0.01 and h5warp.info(f["t"]).ratio > 5
print(h5warp.PLUGIN_PATH)
"""

UNCHANGED_PROGRAM = """
import h5py
with h5py.File("plain.h5") as plain, h5py.File("run.h5", "w") as f:
    f.create_dataset("t", data=plain["t"][...])
"""

NEWEST_AND_OLDEST_FORMATS = """
import h5py, netCDF4, numpy as np
a = np.arange(40_000, dtype="f4").reshape(200, 200)
with h5py.File("latest.h5", "w", libver="latest") as f:
    for compression in "gzip", "lzf", "szip":
        f.create_dataset(compression, data=a, compression=compression, maxshape=(None, 200))
    f["complex"] = a * 1j
    f["half"] = a.astype("f2")
    native = h5py.h5d.create(f.id, b"native", h5py.h5t.COMPLEX_IEEE_F32LE, h5py.h5s.create_simple(a.shape))
    native.write(h5py.h5s.ALL, h5py.h5s.ALL, a * 1j, native.get_type())
with netCDF4.Dataset("classic.nc", "w", format="NETCDF3_CLASSIC") as f:
    f.createVariable("a", "f4", [f.createDimension(name, 200) for name in "yx"])[:] = a
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a fresh git repository, so that uncommitted changes are tested too."""
    git, copy = need_program("git"), tmp_path_factory.mktemp("repository")
    listed = run_command(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for command in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m Copy":
        run_command(git, *command.split(), cwd=copy)
    return copy


def install_and_use(folder, *sources):
    """Returns the folder of the installed programs, that of the package, and what `h5warp doctor` printed."""
    programs = folder / "environment" / "bin"
    run_command(sys.executable, "-m", "venv", "--without-pip", programs.parent, **CLEAN)
    # With the build folder inside the source, and paths taken from there, ccache knows the files again.
    building = {"SKBUILD_BUILD_DIR": "build", "TMPDIR": folder, "CCACHE_BASEDIR": folder}
    building["CMAKE_ARGS"] = os.environ.get("CMAKE_ARGS", "") + " -DH5WARP_CUDA=OFF"
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    run_command(*pip, "install", "--no-compile", *sources, "h5py", cwd=folder, **CLEAN, **building)

    plugins = Path(run_command(programs / "python", "-c", MAIN_JOB, cwd=folder, **CLEAN).stdout.strip())
    for arguments in "repack --abs 0.01 plain.h5 out.h5", "verify plain.h5 out.h5", "verify plain.h5 t.h5":
        run_command(programs / "h5warp", *arguments.split(), cwd=folder, **CLEAN)
    diagnosis = run_command(programs / "h5warp", "doctor", check=False, **CLEAN).stdout
    assert str(plugins) in diagnosis
    assert run_command(programs / "h5warp", "nonsense", check=False, **CLEAN).returncode == 2
    reader = "import h5py; print(h5py.File('out.h5')['t'][0, 0])"
    with_plugin = {**CLEAN, "HDF5_PLUGIN_PATH": plugins}
    assert run_command(programs / "python", "-c", reader, cwd=folder, **with_plugin).stdout == "0.0\n"

    unchanged = (programs / "python", "-c", UNCHANGED_PROGRAM)
    run_command(programs / "h5warp", "run", "--abs", "0.01", "--", *unchanged, cwd=folder, **CLEAN)
    run_command(programs / "h5warp", "verify", "plain.h5", "run.h5", cwd=folder, **CLEAN)
    assert (folder / "run.h5").stat().st_size < (folder / "plain.h5").stat().st_size / 5
    assert (plugins.parent / "py.typed").exists()
    return programs, plugins.parent, diagnosis


def test_the_wheel(tmp_path):
    wheel = need_wheel("manylinux_2_28_x86_64")
    programs, package, diagnosis = install_and_use(tmp_path, wheel, "netCDF4")
    assert "built without CUDA" not in diagnosis
    run_command(programs / "python", "-c", NEWEST_AND_OLDEST_FORMATS, cwd=tmp_path, **CLEAN)
    for name in "latest.h5", "classic.nc":
        for command in "repack", "verify":
            run_command(programs / "h5warp", command, name, f"copy-{name}", cwd=tmp_path, **CLEAN)

    # Only the tool needs the libraries that the wheel carries, so the plugin's file can be copied alone.
    tool, carried = package / "bin" / "h5warp", package.with_name("h5warp.libs")
    for binary in tool, *package.rglob("*.so"):
        assert not re.search(r"PATH.*[\[:]/", run_command("readelf", "--dynamic", binary).stdout)
        for line in run_command("ldd", binary, **CLEAN).stdout.splitlines():
            is_carried = binary == tool and f"/{carried.name}/" in line
            assert is_carried or re.search(SYSTEM_LIBRARY, line), f"{binary.name} needs {line}"
    shared = {library.name.partition("-")[0] for library in carried.iterdir()}
    assert shared == {"libhdf5", "libaec", "libsz", "libjansson", "liblzf"}
    of_shared, linked_in = (
        {"hdf5", "libaec", "jansson", "liblzf"},
        {"zstd", "libdeflate", "cuda-runtime", "cccl"},
    )
    assert licensed(unpack(wheel, tmp_path / "unpacked")) == of_shared | linked_in
    assert wheel.stat().st_size < 100e6  # PyPI's limit


def test_the_source_archive(tmp_path, repository):
    run_command(
        sys.executable, "-m", "build", "--no-isolation", "--sdist", "-o", tmp_path, repository, **CLEAN
    )
    (source,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(source) as archive:
        assert any(name.endswith(".cu") for name in archive.getnames())
    assert "built without CUDA" in install_and_use(tmp_path, source)[2]


def test_a_git_url(tmp_path, repository):
    assert "built without CUDA" in install_and_use(tmp_path, f"git+file://{repository}")[2]
