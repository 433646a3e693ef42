# The tests build these a second time, for their CUDA emulator.
set(h5warp_gpu_sources batch.c device.c pool.c schedule.c transfer.c tuning.c)
set(h5warp_kernel_sources boxes check decode_streams differences encode_streams frame interpolate map model
                          outline pack parse survey trials unmap)
list(TRANSFORM h5warp_gpu_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
list(TRANSFORM h5warp_kernel_sources REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/kernels/\\0.cu")
