find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # so that a build can be copied to a machine with a GPU

# h5warp_add_test(NAME LIBRARY...) builds tests/test_NAME.c.
function(h5warp_add_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_library(h5warp_test_support STATIC backends.c damage.c patterns.c promises.c samples.c)
target_compile_options(h5warp_test_support PRIVATE -ffp-contract=off)
foreach(name allocation backends calls damage hosts integers maps promises samples settings sizes threads)
  h5warp_add_test(${name} h5warp_test_support h5warp_codec)
endforeach()
h5warp_add_test(cores h5warp_test_support h5warp_codec)
target_sources(test_cores PRIVATE children.c)
add_executable(replay_on_gpu replay_on_gpu.c)
target_link_libraries(replay_on_gpu PRIVATE h5warp_test_support h5warp_codec)

# For the tests in python-tests/format.
foreach(name decode_stream dump_samples)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE h5warp_test_support h5warp_codec)
endforeach()

# scripts/arm runs these under qemu-user.
set_tests_properties(backends hosts PROPERTIES LABELS portable)

if(H5WARP_CODEC_ONLY)
  return()
endif()

add_subdirectory(emulator)
foreach(name backends calls damage integers)
  add_executable(test_${name}_emulated test_${name}.c)
  target_link_libraries(test_${name}_emulated PRIVATE PkgConfig::CMOCKA h5warp_test_support h5warp_codec_emulated)
  add_test(NAME ${name}_emulated COMMAND test_${name}_emulated gpu_*)
  set_tests_properties(${name}_emulated PROPERTIES ENVIRONMENT H5WARP_TEST_SAMPLES=small)
endforeach()
find_package(ZLIB REQUIRED)
add_library(deflate_model STATIC deflate_model.c)
target_link_libraries(deflate_model PUBLIC h5warp_test_support ZLIB::ZLIB)
h5warp_add_test(deflate deflate_model h5warp_codec)
add_executable(test_deflate_emulated test_deflate.c)
target_link_libraries(test_deflate_emulated PRIVATE PkgConfig::CMOCKA deflate_model h5warp_test_support
                      h5warp_codec_emulated)
add_test(NAME deflate_emulated COMMAND test_deflate_emulated gpu_*)
add_executable(replay_on_emulator replay_on_gpu.c)
target_link_libraries(replay_on_emulator PRIVATE h5warp_test_support h5warp_codec_emulated)

h5warp_add_test(gpu_faults h5warp_test_support h5warp_filter h5warp_hdf5 h5warp_codec_emulated HDF5::HDF5)
target_sources(test_gpu_faults PRIVATE children.c)

# These use CUDA beside h5warp: the emulator, and on a GPU a runtime of their own.
foreach(name cuda_host cuda_life)
  add_executable(test_${name}_emulated test_${name}.c children.c)
  target_compile_definitions(test_${name}_emulated PRIVATE EMULATED)
  target_link_libraries(test_${name}_emulated PRIVATE PkgConfig::CMOCKA h5warp_codec_emulated)
  add_test(NAME ${name}_emulated COMMAND test_${name}_emulated)
  if(H5WARP_CUDA AND CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit REQUIRED)
    h5warp_add_test(${name} h5warp CUDA::cudart_static)
    target_sources(test_${name} PRIVATE children.c)
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON) # one of them takes all device memory
  endif()
endforeach()
add_test(NAME emulator_beside_a_driver COMMAND test_cuda_host_emulated)
set_tests_properties(emulator_beside_a_driver PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:other_driver>)

foreach(name dataset_boxes dataset_cases)
  set(libraries h5warp_dataset h5warp_filter h5warp_hdf5 HDF5::HDF5)
  h5warp_add_test(${name} ${libraries} h5warp_codec)
  target_sources(test_${name} PRIVATE dataset_support.c)
  add_executable(test_${name}_emulated test_${name}.c dataset_support.c)
  target_compile_definitions(test_${name}_emulated PRIVATE EMULATED)
  target_link_libraries(test_${name}_emulated PRIVATE PkgConfig::CMOCKA ${libraries} h5warp_codec_emulated)
  add_test(NAME ${name}_emulated COMMAND test_${name}_emulated *GPU)
endforeach()

if(H5WARP_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(example_heat ../examples/heat.cu)
  target_link_libraries(example_heat PRIVATE h5warp HDF5::HDF5)
  add_test(NAME example_heat COMMAND example_heat)
  set_tests_properties(example_heat PROPERTIES SKIP_REGULAR_EXPRESSION "there is no usable GPU")
endif()

h5warp_add_test(choices h5warp_hdf5 h5warp_codec)
h5warp_add_test(filter_callback h5warp_filter h5warp_hdf5 h5warp_codec)
target_link_options(test_filter_callback PRIVATE LINKER:--wrap=malloc)
