#!/usr/bin/env bash
# Installs the Python source, and then the native parts where a conda environment keeps them. Its HDF5 looks for
# plugins in lib/hdf5/plugin without being told.
set -euo pipefail

"$PYTHON" -m pip install --no-deps --no-build-isolation -Cwheel.cmake=false .
package=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/h5warp
rm "$PREFIX/bin/h5warp" # Python's launcher gives way to the tool itself

read -ra options <<<"$CMAKE_ARGS"
[[ $H5WARP_CONDA_GPUS != none ]] || options+=(-DH5WARP_CUDA=OFF)
CUDAARCHS=$H5WARP_CONDA_GPUS cmake -S . -B build-conda -G Ninja "${options[@]}" -DHDF5_ROOT="$PREFIX"
cmake --build build-conda --parallel "$CPU_COUNT"
cmake --install build-conda

# The package looks for these two inside itself.
ln -sr "$PREFIX/lib/hdf5/plugin" "$package/plugins"
ln -sr "$PREFIX/bin" "$package/bin"
