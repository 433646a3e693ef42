"""Finds the copies of HDF5 to test against, and checks what clients have written."""

import os
from pathlib import Path

import h5py
import pytest
from conftest import BUILD, ROOT, need_program, run_command
from filter_support import cd_values, parse_cd_values, stored_chunks

# Besides the system's HDF5: H5WARP_TEST_HDF5 lists the prefixes of others, separated by colons.
PREFIXES = [Path(prefix) for prefix in os.environ.get("H5WARP_TEST_HDF5", "").split(":") if prefix]
LINK_LIBRARY = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lh5warp"]

# Open MPI refuses root and more ranks than cores, which CI has both. The ranks talk through shared memory.
MPI_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": 1,
}


class Release:
    """The HDF5 under a prefix, or the system's."""

    def __init__(self, prefix=None):
        self.prefix = prefix
        self.name = prefix.name if prefix else "system"

    def program(self, name):
        return need_program(self.prefix / "bin" / name if self.prefix else name)

    def flags(self):
        if self.prefix:
            return [f"-I{self.prefix}/include", f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib"]
        for package in ("hdf5-serial", "hdf5"):
            found = run_command(need_program("pkg-config"), "--cflags", "--libs", package, check=False)
            if found.returncode == 0:
                return found.stdout.split()
        pytest.skip("HDF5's headers are not installed")

    def compile(self, source, output, *options, compiler="cc", headers=ROOT / "include"):
        flags = [f"-I{headers}", *self.flags(), "-lhdf5", "-lm", *options]
        run_command(need_program(compiler), source, "-o", output, *flags)
        return output


RELEASES = [Release(), *map(Release, PREFIXES)]


def compile_statically(source, output, headers=ROOT / "include"):
    """Links the system's HDF5 into the program, and libh5warp beside it."""
    command = [need_program("h5cc"), "-noshlib", source, f"-I{headers}", *LINK_LIBRARY, "-pthread"]
    run_command(*command, "-o", output.name, cwd=output.parent)
    if "libhdf5" in run_command("ldd", output).stdout:
        pytest.skip("there is no static HDF5")
    return output


def run_threads(program):
    """The output of programs/shared_chunk.c."""
    output = run_command(program, program.with_suffix(".h5")).stdout
    if output == "not thread-safe\n":
        pytest.skip("this HDF5 is not thread-safe")
    return output


def setting_of(path, name):
    """The mode and bound of a dataset, all of whose chunks went through the filter."""
    with h5py.File(path) as file:
        stored_chunks(file[name])
        status, mode, bound = parse_cd_values(cd_values(file[name]))
    assert status == 0
    return mode, bound


def values_of(path, name):
    with h5py.File(path) as file:
        return file[name][...]
