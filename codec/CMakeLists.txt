find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

add_library(h5warp_codec OBJECT api.c backend.c batch.c chunk_shape.c device_memory.c element.c fast.c
                                format1.c gpu_state.c gzip.c layout.c lz.c range.c split.c transform.c two_steps.c)
target_include_directories(h5warp_codec SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR} ${DEFLATE_INCLUDE_DIR})
target_link_libraries(h5warp_codec PUBLIC h5warp_cpu h5warp_gpu ${DEFLATE_LIBRARY} ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
