"""Looks inside the wheels for macOS, which cannot be run here."""

import re

import pytest
from conftest import need_program, run_command
from port_support import licensed, need_wheel, public_functions, unpack


@pytest.mark.parametrize("processor", ["arm64", "x86_64"])
def test_the_plugin_exports_the_api_and_needs_only_macos_and_its_neighbours(processor, tmp_path):
    plugins = unpack(need_wheel(f"macosx_11_0_{processor}"), tmp_path) / "h5warp" / "plugins"
    plugin = plugins / "libh5warp_plugin.so"

    def dump(option, library=plugin):
        return run_command(need_program("llvm-objdump"), "--macho", option, library).stdout

    for library in plugins.iterdir():
        headers = dump("--private-headers", library)
        assert processor.upper() in headers
        assert re.search(r"minos (11\.0|10\.\d+)\n|version 10\.\d+\n", headers)
        if processor == "arm64":  # which runs nothing unsigned
            assert "LC_CODE_SIGNATURE" in headers

    assert set(re.findall(r"^0x\w+ +_([^_]\w+)", dump("--exports-trie"), re.MULTILINE)) == public_functions()
    headers = dump("--private-headers")
    assert re.findall(r"^ +path (\S+)", headers, re.MULTILINE) == ["@loader_path"]
    needed = set(re.findall(r"LC_LOAD_DYLIB\n.*\n +name (\S+)", headers)) - {"/usr/lib/libSystem.B.dylib"}
    assert needed == {f"@rpath/{library.name}" for library in plugins.iterdir() if library != plugin}
    assert "flat-namespace" not in dump("--bind") + dump("--lazy-bind")  # no symbol is left to chance
    if processor == "x86_64":  # without this function, the vector code would never be chosen
        assert "___cpu_indicator_init" in dump("--syms")
    assert licensed(tmp_path) == {"libdeflate", "zig-runtime", "zstd"}
