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
  # Each architecture takes minutes to compile, so the default is the GPUs that are here.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE listed ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" present "${listed}")
  list(TRANSFORM present REPLACE "[.\n]" "")
  list(REMOVE_DUPLICATES present)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
  set(architectures)
  foreach(architecture IN LISTS present)
    if(architecture GREATER_EQUAL 75 AND known MATCHES "compute_${architecture}\n")
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
  if(NOT architectures)
    set(architectures 75-virtual)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPUs to compile for")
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
if(CMAKE_CUDA_ARCHITECTURES STREQUAL 75-virtual)
  # The driver compiles this PTX for any GPU at first use. Assembling it for the H100 too adds little time.
  target_compile_options(h5warp_kernels PRIVATE --generate-code=arch=compute_75,code=sm_90)
endif()

# The runtime is linked in, so that the plugin loads where there is no CUDA.
add_library(h5warp_gpu STATIC ${h5warp_gpu_sources} $<TARGET_OBJECTS:h5warp_kernels>)
set_target_properties(h5warp_gpu PROPERTIES LINKER_LANGUAGE C)
target_include_directories(h5warp_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(h5warp_gpu PRIVATE h5warp_base ${CUDA_cudart_static_LIBRARY} ${CMAKE_DL_LIBS} rt pthread m)
