"""Runs the commands in the docs, and so the examples, against an installed tree.

A page's `sh` blocks run in order, in a folder that holds sample files and examples/.
"""

import os
import re
import shutil
import sys

import h5py
import numpy as np
import pytest
from client_support import MPI_VARIABLES, RELEASES, setting_of, values_of
from conftest import BUILD, ROOT, need_program, run_command, run_python
from filter_support import ABSOLUTE, FILTER, assert_kept, sample

TEMPERATURE = sample("f4", (4, 90, 180))
KINDS = {"lossless": (0, 0, 0), "absolute": (1, 1, 2), "relative": (2, 1, 2)}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists() or f"CMAKE_CACHEFILE_DIR:INTERNAL={BUILD}\n" not in cache.read_text():
        pytest.skip("the build was moved, so it cannot be installed")
    installed = tmp_path_factory.mktemp("install") / "before"
    run_command(need_program("cmake"), "--install", BUILD, "--prefix", installed)
    return installed.rename(installed.with_name("moved"))


@pytest.fixture
def follow(prefix, tmp_path):
    """Follows a page with the programs of one release first on the path."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["temp"] = TEMPERATURE

    def run(page, *programs, release=RELEASES[0]):
        folders = [os.path.dirname(release.program(name)) for name in programs]
        need_program("pkg-config")
        run_command(
            *("bash", "-euxo", "pipefail", "-c", "".join(blocks("install.md", "sh") + blocks(page, "sh"))),
            cwd=tmp_path,
            PATH=os.pathsep.join(
                [str(prefix / "bin"), *folders, os.path.dirname(sys.executable), os.environ["PATH"]]
            ),
            PKG_CONFIG_PATH=next(prefix.rglob("h5warp.pc")).parent,
            HDF5_PLUGIN_PATH=None,
            LD_RUN_PATH=release.prefix and release.prefix / "lib",
            **MPI_VARIABLES,
        )

    return run


def assert_converted(path, kind):
    mode, digits, decimals = KINDS[kind]
    assert setting_of(path, "temp") == (mode, digits / 10**decimals)
    assert_kept(values_of(path, "temp"), TEMPERATURE, KINDS[kind])


def test_the_launcher_from_an_installed_tree(follow, tmp_path):
    follow("run.md")
    assert setting_of(tmp_path / "weather.h5", "temperature") == (1, 0.01)
    assert setting_of(tmp_path / "weather.h5", "lat") == (0, 0)


def test_the_readme(tmp_path):
    (tmp_path / "build").symlink_to(BUILD)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["temp"] = TEMPERATURE
    commands = blocks("../README.md", "console")[1].replace("$ ", "")
    run_command("bash", "-ec", commands, cwd=tmp_path, HDF5_PLUGIN_PATH=None)
    assert_converted(tmp_path / "out.h5", "absolute")

    given = "import h5py\narray = h5py.File('in.h5')['temp'][...]\n"
    run_python(given + blocks("../README.md", "python")[0], cwd=tmp_path, HDF5_PLUGIN_PATH=None)
    assert setting_of(tmp_path / "out.h5", "t") == (1, 0.01)


def test_the_installed_tree_is_as_documented(prefix):
    names = {path.name for path in prefix.rglob("*")}
    assert {"h5warp", "h5warp.1", "libh5warp.so.1", "h5warp.h", "h5warp_codec.h", "h5warp.f90"} <= names
    assert [path.name for path in next(prefix.glob("lib*/**/hdf5/plugin")).iterdir()] == [
        "libh5warp_plugin.so"
    ]


@pytest.mark.parametrize("target", ["h5warp::h5warp", "h5warp::headers"])
def test_an_outside_cmake_project_builds_against_the_installed_tree(tmp_path, prefix, target):
    need_program("h5cc")
    (project,) = blocks("c.md", "cmake")
    project += 'file(WRITE plugin_dir "${h5warp_PLUGIN_DIR}")\n'
    (tmp_path / "CMakeLists.txt").write_text(project.replace("h5warp::h5warp", target))
    shutil.copy(ROOT / "examples" / "compress.c", tmp_path)
    run_command("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run_command("cmake", "--build", "build", cwd=tmp_path)
    run_command(
        tmp_path / "build/compress", cwd=tmp_path, HDF5_PLUGIN_PATH=(tmp_path / "plugin_dir").read_text()
    )
    assert setting_of(tmp_path / "example.h5", "temp") == (1, 0.01)


def test_pkg_config_links_the_installed_library(tmp_path, prefix):
    source = "#include <h5warp_codec.h>\n#include <stdio.h>\nint main(void) { puts(h5warp_version()); }\n"
    (tmp_path / "version.c").write_text(source)
    script = """
        cc version.c $(pkg-config --cflags --libs h5warp)
        LD_LIBRARY_PATH=$(pkg-config --variable=libdir h5warp):$LD_LIBRARY_PATH ./a.out
        pkg-config --modversion h5warp
    """
    folder = next(prefix.rglob("h5warp.pc")).parent
    running, declared = run_command(
        "bash", "-ec", script, cwd=tmp_path, PKG_CONFIG_PATH=folder
    ).stdout.split()
    assert running == declared


@pytest.mark.parametrize("page", ["settings.md", "troubleshooting.md"])
def test_the_pages_that_call_only_the_tool(follow, page):
    assert blocks(page, "sh")
    follow(page)


@pytest.mark.parametrize(
    ("page", "programs", "written"),
    [
        ("c.md", ["h5cc"], "c.h5"),
        ("fortran.md", ["h5fc", "gfortran"], "example.h5"),
        ("mpi.md", ["h5pcc", "mpiexec"], "parallel.h5"),
    ],
)
def test_the_pages_that_build_an_example(tmp_path, follow, page, programs, written):
    follow(page, *programs)
    assert setting_of(tmp_path / written, "temp") == (1, 0.01)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_page_on_hdf5s_tools(tmp_path, follow, release):
    follow("hdf5-tools.md", "h5repack", "h5dump", "h5diff", release=release)
    for kind in KINDS:
        assert_converted(tmp_path / f"{kind}.h5", kind)
    with h5py.File(tmp_path / "gzip.h5") as file:
        assert file["temp"].id.get_create_plist().get_filter_by_id(FILTER) is None
        assert_kept(file["temp"][...], TEMPERATURE, KINDS["absolute"])


def write_netcdf(path, **options):
    with pytest.importorskip("netCDF4").Dataset(path, "w") as file:
        for name, extent in zip(("time", "lat", "lon"), TEMPERATURE.shape, strict=True):
            file.createDimension(name, extent)
            file.createVariable(name, "f4", (name,))[:] = np.arange(extent) / 7
        file.createVariable("temp", "f4", ("time", "lat", "lon"), **options)[:] = TEMPERATURE


WITH_NETCDF = [r for r in RELEASES if not r.prefix or (r.prefix / "bin" / "nccopy").exists()]


@pytest.mark.parametrize("release", WITH_NETCDF, ids=lambda release: release.name)
def test_the_page_on_netcdf(tmp_path, follow, release):
    write_netcdf(tmp_path / "in.nc")
    write_netcdf(tmp_path / "deflated.nc", zlib=True)
    follow("netcdf.md", "nccopy", "ncdump", "nc-config", release=release)
    for kind in KINDS:
        assert_converted(tmp_path / f"{kind}.nc", kind)
    for name in ("converted.nc", "recompressed.nc"):
        assert_converted(tmp_path / name, "absolute")
        assert np.array_equal(values_of(tmp_path / name, "lon"), values_of(tmp_path / "in.nc", "lon"))
    assert setting_of(tmp_path / "written.nc", "temp") == (1, 0.01)


@pytest.mark.parametrize("release", WITH_NETCDF, ids=lambda release: release.name)
def test_netcdfs_own_shuffle_and_checksum_come_first_and_do_no_harm(tmp_path, release):
    data = sample("f8", (999,))
    numbers = ", ".join(map(repr, data.tolist()))
    (tmp_path / "t.cdl").write_text(f"""netcdf t {{ dimensions: x = 999; variables:
        double lossy(x); lossy:_ChunkSizes = 999; lossy:_Shuffle = "true"; lossy:_Filter = "41700,1,5,2";
        double exact(x); exact:_ChunkSizes = 999; exact:_Shuffle = "true"; exact:_Filter = "41700,0";
        exact:_Fletcher32 = "true";
        data: lossy = {numbers}; exact = {numbers}; }}""")
    run_command(release.program("ncgen"), "-k", "nc4", "-o", "t.nc", "t.cdl", cwd=tmp_path)
    assert setting_of(tmp_path / "t.nc", "lossy") == (1, 0.05)
    assert setting_of(tmp_path / "t.nc", "exact") == (0, 0)
    with h5py.File(tmp_path / "t.nc") as file:
        assert file["lossy"].shuffle and file["exact"].shuffle and file["exact"].fletcher32
        assert_kept(file["lossy"][...], data, ABSOLUTE)
        assert np.array_equal(file["exact"], data)


@pytest.mark.parametrize("release", WITH_NETCDF, ids=lambda release: release.name)
def test_nccopy_refuses_a_fraction_without_its_suffix(tmp_path, release):
    write_netcdf(tmp_path / "in.nc")
    command = [release.program("nccopy"), "-F", "temp,41700,1,0.001", "in.nc", "out.nc"]
    refused = run_command(*command, cwd=tmp_path, check=False)
    assert refused.returncode == 1
    assert "the bound is zero" in refused.stderr
