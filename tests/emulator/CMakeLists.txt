# h5warp_codec_emulated is the codec with its kernels compiled for the CPU, over an emulator of CUDA.
enable_language(CXX)

add_library(cuda_emulator SHARED runtime.c threads.c)
set_target_properties(cuda_emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(cuda_emulator PUBLIC .)
target_link_libraries(cuda_emulator PRIVATE pthread)
# The library has the driver's name. NVIDIA's containers put the real driver on LD_LIBRARY_PATH, which the loader
# searches before a program's RUNPATH but after its RPATH. So programs get an RPATH.
target_link_options(cuda_emulator INTERFACE LINKER:--disable-new-dtags)

include(${PROJECT_SOURCE_DIR}/gpu/sources.cmake)
set_source_files_properties(${h5warp_kernel_sources} PROPERTIES LANGUAGE CXX)
add_library(h5warp_codec_emulated STATIC $<TARGET_OBJECTS:h5warp_codec> ${h5warp_gpu_sources} ${h5warp_kernel_sources})
target_compile_features(h5warp_codec_emulated PRIVATE cxx_std_17)
target_compile_options(h5warp_codec_emulated PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1 -ffp-contract=off -fno-strict-aliasing>)
target_link_libraries(h5warp_codec_emulated PUBLIC cuda_emulator h5warp_cpu ${DEFLATE_LIBRARY} ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})

# Stands for the real driver, in the test that a program still gets the emulator.
file(CONFIGURE OUTPUT other_driver.c CONTENT "int other_driver;\n")
add_library(other_driver SHARED ${CMAKE_CURRENT_BINARY_DIR}/other_driver.c)
set_target_properties(other_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY other_driver)
