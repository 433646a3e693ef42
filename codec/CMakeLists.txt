find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

# The whole codec. The plugin and libh5warp each take a copy of these objects.
add_library(h5warp_codec OBJECT backend.c chunk_shape.c codec.c element.c range.c layout.c machine.c split.c)
target_include_directories(h5warp_codec SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(h5warp_codec PUBLIC h5warp_cpu h5warp_gpu ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
