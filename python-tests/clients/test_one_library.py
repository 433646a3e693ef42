"""The library as a whole: one copy in a process, a build without HDF5, and the direction of its includes."""

import os
import shutil

import pytest
from conftest import BUILD, LIBRARY, ROOT, need_program, run_command, run_python

# Each copy of the codec that works has a pool of its own, and logs its own totals.
USE_BOTH = """
    import ctypes, os, sys, h5py, numpy as np
    values = np.arange(300_000, dtype="f4")
    def through_the_plugin():
        with h5py.File(sys.argv[1], "w") as file:
            file.create_dataset("d", data=values, chunks=values.shape, compression=41700)
    def through_the_package():
        import h5warp
        h5warp.encode(values)
    def linked():
        ctypes.CDLL(sys.argv[2])
    threads = len(os.listdir("/proc/self/task"))
    for step in sys.argv[3:]:
        globals()[step]()
    print(len(os.listdir("/proc/self/task")) - threads)
"""


@pytest.mark.parametrize(
    "steps",
    [("through_the_plugin", "through_the_package"), ("linked", "through_the_plugin", "through_the_package")],
    ids=lambda steps: steps[0],
)
@pytest.mark.parametrize("copied", [False, True], ids=["in_place", "copied"])
def test_the_plugin_and_the_library_share_one_codec(tmp_path, steps, copied):
    plugins = shutil.copytree(BUILD / "plugins", tmp_path / "plugins") if copied else BUILD / "plugins"
    variables = {"HDF5_PLUGIN_PATH": plugins, "H5WARP_LOG": 1, "H5WARP_THREADS": 4, "H5WARP_BACKEND": "cpu"}
    done = run_python(USE_BOTH, tmp_path / "a.h5", LIBRARY, *steps, **variables)
    assert done.stdout == "3\n"
    assert done.stderr.count("encoded") == done.stderr.count("cpu encoded 2 chunks") == 1


CODEC_USER = """
#include <h5warp_codec.h>
#include <string.h>
int main(void)
{
    short values[100] = {1, 2, 3}, back[100];
    char stored[512];
    size_t size;
    h5warp_params params = {{{1, 1, 1, 100}, 1, {{H5WARP_SIGNED, 2, 0, 1}}}};
    return h5warp_encode(&params, values, stored, sizeof stored, &size) ||
           h5warp_decode(stored, size, back, sizeof back) || memcmp(values, back, sizeof back);
}
"""


@pytest.mark.skipif(not os.environ.get("H5WARP_TEST_INSTALL"), reason="set H5WARP_TEST_INSTALL=1")
def test_the_codec_builds_and_installs_without_hdf5(tmp_path):
    cmake, build, prefix = need_program("cmake"), tmp_path / "build", tmp_path / "prefix"
    options = "H5WARP_CODEC_ONLY=ON", "H5WARP_CUDA=OFF", "CMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"
    run_command(cmake, "-S", ROOT, "-B", build, *(f"-D{option}" for option in options))
    run_command(cmake, "--build", build, "--parallel", os.cpu_count(), timeout=900)
    run_command(cmake, "--install", build, "--prefix", prefix)
    (folder,) = prefix.rglob("pkgconfig")
    flags = run_command("pkg-config", "--cflags", "--libs", "h5warp_codec", PKG_CONFIG_PATH=folder).stdout
    (tmp_path / "main.c").write_text(CODEC_USER)
    run_command("cc", "main.c", *flags.split(), cwd=tmp_path)
    run_command(tmp_path / "a.out", LD_LIBRARY_PATH=folder.parent)
    assert "hdf5" not in run_command("ldd", folder.parent / "libh5warp_codec.so").stdout


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"encoder/a.h": "format/b.h", "format/b.h": "base/c.h"}, None),
        ({"format/b.h": "encoder/a.h"}, "may not use"),
        ({"gpu/runtime/a.c": "format/plan.h"}, "may not use"),
        ({"base/a.h": "base/b.h", "base/b.h": "base/a.h"}, "circle"),
    ],
)
def test_the_build_refuses_an_include_in_the_wrong_direction(tmp_path, files, complaint):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    done = run_command(
        need_program("cmake"), "-P", ROOT / "cmake/CheckLayers.cmake", cwd=tmp_path, check=False
    )
    assert bool(done.returncode) == bool(complaint)
    assert (complaint or "") in " ".join(done.stderr.split())
