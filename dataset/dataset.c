/* h5warp_write and h5warp_read. They resolve the options, and choose between direct chunk I/O and HDF5's
 * own calls. */
#include "base/error.h"
#include "base/os.h"
#include "base/sized.h"
#include "base/threads.h"
#include "codec/backend.h"
#include "dataset/chunk_io.h"
#include "dataset/transfer.h"

static h5warp_status bind_hdf5(const void *chosen, const void *caller, const hw_calls **h5)
{
    h5warp_status status = hw_bind_calls(chosen ? chosen : caller, h5);
    if (status == H5WARP_OK || chosen)
        return status;
    /* A foreign-function interface, or a tail call, hides the code that is really calling. */
    const void *global = hw_find_symbol(NULL, "H5open");
    return global ? hw_bind_calls(global, h5) : status;
}

h5warp_status hw_transfer(const hw_request *request)
{
    hw_io_plan plan;
    bool direct = hw_plan_io(request, &plan) && hw_direct_io_is_safe(request, &plan);
    h5warp_status status = !direct         ? hw_transfer_through_hdf5(request)
                           : plan.converts ? hw_transfer_converting(request, &plan)
                                           : hw_transfer_directly(request, &plan);
    hw_free_io_plan(&plan);
    return status;
}

static h5warp_status carry_out(void *context)
{
    const hw_request *request = context;
    /* HDF5 may code some chunks itself. It never loads a plugin in order to write, and would store them
     * uncompressed. H5close forgets a filter, so each call registers it; that takes one short search. */
    if (request->h5->H5Zregister(h5warp_filter_class()) < 0)
        return hw_hdf5_failed(request->h5, "H5Zregister");
    return hw_transfer(request);
}

/* GPU memory looks like host memory wherever CUDA cannot be asked. An empty selection needs no buffer, and
 * HDF5 tells whether this is one. */
static h5warp_status carry_out_without_buffer(void *context)
{
    hw_request request = *(const hw_request *)context;
    request.buffer = NULL;
    if (hw_transfer_through_hdf5(&request) == H5WARP_OK)
        return H5WARP_OK;
    if (hw_check_environment() != H5WARP_OK)
        return H5WARP_ERROR_ARGUMENT;
    return hw_fail(H5WARP_ERROR_NO_GPU,
                   "the array is neither in host memory nor on a usable GPU; a forked child cannot use its "
                   "parent's GPU memory, and `h5warp doctor` tells of other causes");
}

static h5warp_status transfer(hw_request request, const h5warp_options *given, const void *caller)
{
    h5warp_options options;
    h5warp_status status = hw_copy_sized(&options, sizeof options, given, "H5WARP_OPTIONS_INIT");
    if (status == H5WARP_OK)
        status = hw_copy_settings(options.settings, &request.settings);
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
    bool unreachable = request.device == HW_ON_HOST && request.buffer && hw_cpu_cannot_read(request.buffer);
    int threads_before =
        hw_use_threads(request.settings.threads ? request.settings.threads : hw_thread_count());
    /* A write reads, changes and stores chunks, and no other thread may write one in between. */
    status = hw_run_as_one_call(request.h5, unreachable ? carry_out_without_buffer : carry_out, &request);
    hw_use_threads(threads_before);
    return status;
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
