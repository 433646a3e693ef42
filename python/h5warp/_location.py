"""Where bin/, lib/ and plugins/ are, from this folder. CMake writes another for a build tree."""

NATIVE = "."
