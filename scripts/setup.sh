# shellcheck shell=bash disable=SC2034
# Shared by the scripts here and by .ci/run, which source it from the root of the checkout.
# Nothing in it touches the network when what it is asked for is already installed.

build=${H5WARP_BUILD:-build}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/h5warp-ci

build_packages=(build-essential cmake ninja-build pkg-config libhdf5-dev libzstd-dev libdeflate-dev zlib1g-dev libjansson-dev liblzf-dev)
test_packages=(libcmocka-dev hdf5-tools python3-venv)
# A test is skipped if its client is missing.
client_packages=(gfortran nco netcdf-bin libnetcdf-dev libhdf5-openmpi-dev openmpi-bin)

say() {
    printf '\n== %s\n' "$*"
}

# in_turn NAME COMMAND... waits until no other script runs a command under that name. Scripts may run side by side.
in_turn() {
    mkdir -p "$cache"
    (flock 9 && "${@:2}" 9>&-) 9>"$cache/$1.lock"
}

install_packages() {
    local missing=() as_root=() package
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Going on as if you have: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    in_turn apt "${as_root[@]}" apt-get update -q &&
        in_turn apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -q -y --no-install-recommends "${missing[@]}"
}

# Whether the interpreter $1 has every package that the requirements file $2 names, in any version.
has_requirements() {
    "$1" - "$2" 2>/dev/null <<'PYTHON'
import importlib.metadata, re, sys
for name in re.findall(r"^[\w.-]+", open(sys.argv[1]).read(), re.MULTILINE):
    importlib.metadata.version(name)
PYTHON
}

# install_python FOLDER REQUIREMENTS makes the folder a virtual environment with the packages of that file.
install_python() {
    has_requirements "$1/bin/python3" "$2" && return
    say "Installing the Python packages of $2 in $1"
    in_turn pip python3 -m venv "$1" && in_turn pip "$1/bin/python3" -m pip install -q -r "$2"
}

# Makes `python3` one that has the packages of a requirements file: the one on the path, or else .venv.
use_python() {
    has_requirements python3 "$1" && return
    install_python .venv "$1" || return
    export PATH=$PWD/.venv/bin:$PATH
}

# install_conda NAME ARGUMENT... makes $cache/NAME an environment of conda-forge's packages, as the arguments say.
install_conda() {
    local prefix=$cache/$1
    [[ -e $prefix/arguments && $(<"$prefix/arguments") == "${*:2}" ]] && return
    say "Installing $1 in $cache"
    micromamba create -q -y -p "$prefix" -c conda-forge "${@:2}" && echo "${*:2}" >"$prefix/arguments"
}

# The arguments are CMake options.
build_project() {
    local generator=()
    say "Building in $build"
    [[ -e $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
    cmake -S . -B "$build" "${generator[@]}" "$@"
    cmake --build "$build" --parallel "$(nproc)"
}

# The arguments go to pytest. Test files share the cores, unless there is a GPU, whose memory some tests take whole.
run_pytest() {
    local spread=()
    if python3 -c 'import xdist' 2>/dev/null && ! nvidia-smi >/dev/null 2>&1; then
        spread=(--numprocesses "$(nproc)" --dist loadfile)
    fi
    H5WARP_BUILD=$build python3 -m pytest -q -rsfE "${spread[@]}" "$@"
}
