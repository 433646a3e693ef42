# The tests build these a second time, for their CUDA emulator.
set(h5warp_gpu_sources runtime/batch.c runtime/device.c runtime/memory.c runtime/transfer.c runtime/tuning.c v1/schedule.c
                       deflate/schedule.c fast/schedule.c)
set(h5warp_kernel_sources check decode_streams differences encode_streams frame interpolate map model
                          pack parse survey trials unmap)
list(TRANSFORM h5warp_gpu_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
list(TRANSFORM h5warp_kernel_sources REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/v1/\\0.cu")
list(APPEND h5warp_kernel_sources ${CMAKE_CURRENT_LIST_DIR}/runtime/boxes.cu)
list(APPEND h5warp_kernel_sources ${CMAKE_CURRENT_LIST_DIR}/fast/decode.cu ${CMAKE_CURRENT_LIST_DIR}/fast/encode.cu)
foreach(step emit join parse shuffle survey)
  list(APPEND h5warp_kernel_sources ${CMAKE_CURRENT_LIST_DIR}/deflate/${step}.cu)
endforeach()
