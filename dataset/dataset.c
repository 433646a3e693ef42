/* h5warp_write and h5warp_read. They resolve the options, and choose between direct chunk I/O and HDF5's
 * own calls. */
#include "base/error.h"
#include "dataset/chunk_io.h"
#include "dataset/transfer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static h5warp_status copy_options(const h5warp_options *given, h5warp_options *options)
{
    *options = (h5warp_options)H5WARP_OPTIONS_INIT;
    if (!given)
        return H5WARP_OK;
    if (given->size < sizeof given->size)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the options' size is not set; start from H5WARP_OPTIONS_INIT");
    for (size_t at = sizeof *options; at < given->size; at++)
        if (((const uint8_t *)given)[at] != 0)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "an option is set that h5warp %s does not have",
                           H5WARP_VERSION);
    memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
    return H5WARP_OK;
}

static h5warp_status bind_hdf5(const void *chosen, const void *caller, const hw_calls **h5)
{
    h5warp_status status = hw_bind_calls(chosen ? chosen : caller, h5);
    if (status == H5WARP_OK || chosen)
        return status;
    /* A foreign-function interface, or a tail call, hides the code that is really calling. */
    const void *global = dlsym(RTLD_DEFAULT, "H5open");
    return global ? hw_bind_calls(global, h5) : status;
}

static h5warp_status carry_out(void *context)
{
    const hw_request *request = context;
    /* HDF5 may code some chunks itself. It never loads a plugin in order to write, and would store them
     * uncompressed. H5close forgets a filter, so each call registers it; that takes one short search. */
    if (request->h5->H5Zregister(h5warp_filter_class()) < 0)
        return hw_hdf5_failed(request->h5, "H5Zregister");
    hw_io_plan plan;
    bool direct = hw_plan_io(request, &plan) && hw_direct_io_is_safe(request, &plan);
    h5warp_status status = direct ? hw_transfer_directly(request, &plan) : hw_transfer_through_hdf5(request);
    hw_free_io_plan(&plan);
    return status;
}

/* The kernel reads the byte as the CPU would, and answers with an error in place of a fault. */
static bool cpu_cannot_read(const void *pointer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    bool faults = write(ends[1], pointer, 1) < 0 && errno == EFAULT;
    close(ends[0]);
    close(ends[1]);
    return faults;
}

/* GPU memory looks like host memory wherever CUDA cannot be asked. An empty selection needs no buffer, and
 * HDF5 tells whether this is one. */
static h5warp_status carry_out_without_buffer(void *context)
{
    hw_request request = *(const hw_request *)context;
    request.buffer = NULL;
    if (hw_transfer_through_hdf5(&request) == H5WARP_OK)
        return H5WARP_OK;
    if (hw_check_backend() == H5WARP_ERROR_ARGUMENT)
        return H5WARP_ERROR_ARGUMENT;
    return hw_fail(H5WARP_ERROR_NO_GPU,
                   "the array is neither in host memory nor on a usable GPU; a forked child cannot use its "
                   "parent's GPU memory, and `h5warp doctor` tells of other causes");
}

static h5warp_status transfer(hw_request request, const h5warp_options *given, const void *caller)
{
    h5warp_options options;
    h5warp_status status = copy_options(given, &options);
    if (status != H5WARP_OK)
        return status;
    h5warp_report unwanted, *report = options.report ? options.report : &unwanted;
    *report = (h5warp_report){0};
    status = bind_hdf5(options.hdf5, caller, &request.h5);
    if (status != H5WARP_OK)
        return status;
    request.report = report;
    request.device = request.buffer ? hw_device_of(request.buffer) : HW_ON_HOST;
    if (options.require_gpu && request.device == HW_ON_HOST)
        return hw_fail(H5WARP_ERROR_NO_GPU, "the array is not on a GPU that this build of h5warp can use; "
                                            "`h5warp doctor` tells why");
    request.stream = options.stream;
    request.memory_limit = options.memory_limit ? options.memory_limit : H5WARP_DEFAULT_MEMORY_LIMIT;
    bool unreachable = request.device == HW_ON_HOST && request.buffer && cpu_cannot_read(request.buffer);
    /* A write reads, changes and stores chunks, and no other thread may write one in between. */
    return hw_run_as_one_call(request.h5, unreachable ? carry_out_without_buffer : carry_out, &request);
}

h5warp_status h5warp_write(hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space,
                           hid_t transfer_list, const void *buffer, const h5warp_options *options)
{
    hw_request request = {.writing = true,
                          .dataset = dataset,
                          .memory_type = memory_type,
                          .memory_space = memory_space,
                          .file_space = file_space,
                          .transfer_list = transfer_list,
                          .buffer = (void *)buffer};
    return transfer(request, options, __builtin_return_address(0));
}

h5warp_status h5warp_read(hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space,
                          hid_t transfer_list, void *buffer, const h5warp_options *options)
{
    hw_request request = {.dataset = dataset,
                          .memory_type = memory_type,
                          .memory_space = memory_space,
                          .file_space = file_space,
                          .transfer_list = transfer_list,
                          .buffer = buffer};
    return transfer(request, options, __builtin_return_address(0));
}
