# A conda package of all of h5warp, built from this checkout. docs/install.md gives the command.
context:
  version: "1.1.0"
  # The GPUs to compile for, or "none".
  architectures: ${{ env.get("H5WARP_CONDA_GPUS", default="75-real;80-real;90;100;120") }}

package:
  name: h5warp
  version: ${{ version }}

source:
  path: ..

build:
  skip: not linux
  script:
    file: build.sh
    env:
      H5WARP_CONDA_GPUS: ${{ architectures }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - cmake >=3.22
    - ninja
    - if: architectures != "none"
      then:
        - ${{ compiler("cxx") }}
        - cuda-nvcc 13.*
  host:
    - hdf5
    - jansson
    - libdeflate
    - liblzf
    - zstd
    - python
    - pip
    - scikit-build-core
  run:
    - python
    - numpy >=1.23
  # The CUDA runtime is linked in, so that the package installs where there is no GPU.
  ignore_run_exports:
    by_name: [cuda-version, libstdcxx]

tests:
  - script:
      - h5warp doctor
      - python -c "import h5warp; assert h5warp.__version__ == '${{ version }}'"

about:
  summary: An HDF5 compression filter that runs on a GPU, and reads anywhere without one
  license: BSD-3-Clause
  license_file: LICENSE
