# For the suite gzip-kernels. Nothing is installed from here.
add_library(deflate_kernels MODULE deflate_kernels.c)
target_link_libraries(deflate_kernels PRIVATE h5warp_gpu h5warp_base)
set_target_properties(deflate_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
