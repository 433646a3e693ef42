/* gpu.h for a build without a CUDA compiler: there is never a device. */
#include "gpu/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

const bool hw_gpu_built = false;
const hw_kernels hw_fast_kernels = {NULL, NULL, NULL};
const hw_kernels hw_v1_kernels = {NULL, NULL, NULL};
const hw_kernels hw_deflate_kernels = {0}, hw_deflate_all_kernels = {0}, hw_unshuffle_kernels = {0};

const char *hw_gpu_error(void)
{
    return "this h5warp was built without CUDA";
}

bool hw_gpu_count(int *devices, int *driver_version)
{
    return false;
}

bool hw_gpu_inherited(void)
{
    return false;
}

bool hw_gpu_start(int device, char *name, size_t name_size)
{
    return false;
}

bool hw_gpu_driver_loaded(void)
{
    return false;
}

int hw_gpu_device_of(const void *pointer)
{
    return -1;
}

bool hw_gpu_is_exclusive(int device)
{
    return false;
}

bool hw_gpu_run(const hw_gpu_job *job)
{
    return false;
}

void hw_gpu_release_memory(void)
{
}

void *hw_gpu_alloc(int device, size_t size)
{
    return NULL;
}

void hw_gpu_free(void *pointer)
{
}

bool hw_gpu_copy(int device, void *to, const void *from, size_t size, void *stream)
{
    return false;
}

bool hw_gpu_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream)
{
    return false;
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
