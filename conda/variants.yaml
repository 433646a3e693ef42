# The compilers, and the oldest glibc that the package runs on.
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
# Not the newest Python, for which h5py is often still to come.
python: ["3.13"]
