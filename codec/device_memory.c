/* The GPU runtime's memory calls, behind the check for a forked child. */
#include "codec/device_memory.h"

#include "base/error.h"
#include "codec/backend.h"
#include "codec/gpu_state.h"

static h5warp_status gpu_outcome(bool succeeded)
{
    return succeeded ? H5WARP_OK : hw_fail(H5WARP_ERROR_GPU, "the GPU failed (%s)", hw_gpu_error());
}

h5warp_status hw_check_cuda(void)
{
    h5warp_status status = hw_check_environment();
    if (!status && !hw_enter_cuda())
        return hw_fail(H5WARP_ERROR_NO_GPU, "CUDA cannot be used in the child of a process that has used it");
    return status;
}

int hw_device_of(const void *pointer)
{
    return hw_gpu_driver_loaded() && hw_check_cuda() == H5WARP_OK ? hw_gpu_device_of(pointer) : -1;
}

void *hw_device_alloc(int device, size_t size)
{
    if (hw_check_cuda())
        return NULL;
    void *pointer = hw_gpu_alloc(device, size);
    gpu_outcome(pointer != NULL);
    return pointer;
}

void hw_device_free(void *pointer)
{
    if (pointer && hw_check_cuda() == H5WARP_OK)
        hw_gpu_free(pointer);
}

void *hw_pinned_alloc(size_t size)
{
    return hw_device_alloc(HW_PINNED, size);
}

void hw_pinned_free(void *pointer)
{
    hw_device_free(pointer);
}

h5warp_status hw_device_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream)
{
    h5warp_status status = hw_check_cuda();
    return status ? status : gpu_outcome(hw_gpu_copy_boxes(device, copies, count, stream));
}

h5warp_status hw_device_copy(int device, void *to, const void *from, size_t size, void *stream)
{
    h5warp_status status = hw_check_cuda();
    return status ? status : gpu_outcome(hw_gpu_copy(device, to, from, size, stream));
}
