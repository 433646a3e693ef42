include(CheckLanguage)
if(H5WARP_CUDA)
  check_language(CUDA)
endif()
if(NOT H5WARP_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "h5warp: building the CPU back end alone, without CUDA")
  add_library(h5warp_gpu STATIC absent.c runtime/tuning.c)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code runs on later GPUs of its own generation, and the driver compiles the last one's PTX for others.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The GPUs to compile for")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
message(STATUS "h5warp: building the GPU back end with CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")

include(sources.cmake)
add_library(h5warp_kernels OBJECT ${h5warp_kernel_sources})
set_target_properties(h5warp_kernels PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
# A fused multiply-add would round otherwise than the CPU does. Without exceptions, no C++ library is needed.
target_compile_options(h5warp_kernels PRIVATE --fmad=false -Xfatbin=-compress-all
                       -Xcompiler=-fno-exceptions,-fno-threadsafe-statics,-ffp-contract=off
                       $<$<BOOL:${H5WARP_WERROR}>:--Werror=all-warnings>)

# The runtime is linked in, so that the plugin loads where there is no CUDA.
add_library(h5warp_gpu STATIC ${h5warp_gpu_sources} $<TARGET_OBJECTS:h5warp_kernels>)
set_target_properties(h5warp_gpu PROPERTIES LINKER_LANGUAGE C)
target_include_directories(h5warp_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(h5warp_gpu PRIVATE h5warp_base ${CUDA_cudart_static_LIBRARY} ${CMAKE_DL_LIBS} rt pthread m)
