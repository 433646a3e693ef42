cmake_minimum_required(VERSION 3.22)

file(STRINGS include/h5warp_codec.h version REGEX "define H5WARP_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(h5warp VERSION ${version} LANGUAGES C)

option(H5WARP_CUDA "Build the GPU back end if there is a CUDA compiler" ON)
option(H5WARP_TESTS "Build the C tests, which need cmocka" OFF)
option(H5WARP_FUZZ "Build the fuzzers, as scripts/fuzz does" OFF)
option(H5WARP_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes>")
if(H5WARP_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

if(SKBUILD) # a wheel must run where zstd is not installed
  find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
endif()
add_subdirectory(cpu)
add_subdirectory(core)
include(cmake/Library.cmake)
add_subdirectory(plugin)
add_subdirectory(dataset)
add_subdirectory(tools)
add_subdirectory(scripts)

if(NOT SKBUILD) # the Python package has a layout of its own
  include(cmake/Install.cmake)
endif()

add_subdirectory(python) # after every target that a wheel holds

if(H5WARP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(H5WARP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
