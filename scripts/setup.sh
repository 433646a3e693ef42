# shellcheck shell=bash disable=SC2034
# Shared by the scripts here and by .ci/run, which source it from the root of the checkout.
# Nothing in it touches the network when what it is asked for is already installed.

build=${H5WARP_BUILD:-build}

build_packages=(build-essential cmake ninja-build pkg-config libhdf5-dev libzstd-dev libdeflate-dev zlib1g-dev libjansson-dev liblzf-dev)
test_packages=(libcmocka-dev hdf5-tools python3-venv)
# A test is skipped if its client is missing.
client_packages=(gfortran netcdf-bin libnetcdf-dev libhdf5-openmpi-dev openmpi-bin)

say() {
    printf '\n== %s\n' "$*"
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
    "${as_root[@]}" apt-get update -q &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends "${missing[@]}"
}

# Whether the interpreter $1 has every package that the requirements file $2 names, in any version.
has_requirements() {
    "$1" - "$2" 2>/dev/null <<'PYTHON'
import importlib.metadata, re, sys
for name in re.findall(r"^[\w.-]+", open(sys.argv[1]).read(), re.MULTILINE):
    importlib.metadata.version(name)
PYTHON
}

# Makes `python3` one that has the packages of a requirements file: the one on the path, or else .venv.
use_python() {
    has_requirements python3 "$1" && return
    if ! has_requirements .venv/bin/python3 "$1"; then
        say "Installing the Python packages of $1 in .venv"
        python3 -m venv .venv && .venv/bin/python3 -m pip install -q -r "$1" || return
    fi
    export PATH=$PWD/.venv/bin:$PATH
}

# The arguments are CMake options.
build_project() {
    local generator=()
    say "Building in $build"
    [[ -e $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
    cmake -S . -B "$build" "${generator[@]}" "$@"
    cmake --build "$build" --parallel "$(nproc)"
}
