/* Lays out the scratch memory, and queues the kernels for chunks that are on the device. Nothing here waits.
 */
#ifndef H5WARP_GPU_V1_SCHEDULE_H
#define H5WARP_GPU_V1_SCHEDULE_H

#include "gpu/v1/wave.h"

/* `wave` has its plan, tuning, device and stream set. The scratch is at least hw_gpu_scratch_size(plan, 0).
 */
bool hw_queue_chunks(hw_wave *wave, bool encoding, hw_device_chunk *chunks, size_t count, uint8_t *scratch,
                     size_t scratch_size);

#endif
