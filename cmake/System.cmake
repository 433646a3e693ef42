# What the compiler and the linker must be told on each system.
#
# The library exports only its API and is never unloaded, because it owns threads. Any direct use of an HDF5 symbol
# fails to link. H5WARP_LOADED_NAME is the name under which a process knows the library once it is loaded.
set(H5WARP_EXPORTS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set(H5WARP_LIBRARY_FOLDER LIBDIR)

# A cross-build may leave the processor unnamed, and on a Mac it names the host's. The compiler knows.
include(CheckSymbolExists)
foreach(processor x86_64 aarch64)
  check_symbol_exists(__${processor}__ "" H5WARP_FOR_${processor})
  if(H5WARP_FOR_${processor})
    set(CMAKE_SYSTEM_PROCESSOR ${processor})
  endif()
endforeach()

if(WIN32)
  if(NOT MINGW)
    message(FATAL_ERROR "On Windows, h5warp builds with MinGW-w64. The DLL then serves programs from any compiler.")
  endif()
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU) # it aligns the stack to 16 bytes, and then spills AVX registers as if to 32
    add_compile_options(-Wa,-muse-unaligned-vector-move)
  endif()
  # MinGW's own runtime and threads are linked in, so that no DLL of MinGW's is needed.
  set(H5WARP_LIBRARY_LINK_OPTIONS -static LINKER:--export-all-symbols LINKER:--version-script=${H5WARP_EXPORTS})
  set(H5WARP_LOADED_NAME libh5warp.dll)
  set(H5WARP_LIBRARY_FOLDER BINDIR)
elseif(APPLE)
  add_compile_definitions(_DARWIN_C_SOURCE)
  set(H5WARP_LOADED_NAME @rpath/libh5warp.${PROJECT_VERSION_MAJOR}.dylib)
else()
  set(H5WARP_ON_LINUX ON)
  add_compile_definitions(_GNU_SOURCE)
  set(H5WARP_LIBRARY_LINK_OPTIONS LINKER:--version-script=${H5WARP_EXPORTS} LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
  if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # a sanitizer's symbols come from the program
    list(APPEND H5WARP_LIBRARY_LINK_OPTIONS LINKER:--no-undefined)
  endif()
  set(H5WARP_LOADED_NAME libh5warp.so.${PROJECT_VERSION_MAJOR})
endif()

# Clang fuses a multiply and an add even in standard C, wherever the processor can. That would change the bytes.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang,AppleClang>:-ffp-contract=off>)
