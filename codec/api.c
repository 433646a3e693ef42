/* The public calls that encode and decode. Each sets up a coding, and hands it a batch. */
#include "base/buffer.h"
#include "base/error.h"
#include "base/sized.h"
#include "codec/coding.h"
#include "codec/fast.h"
#include "codec/gpu_state.h"
#include "codec/layout.h"
#include "cpu/cpu.h"

#include <stdlib.h>

h5warp_status hw_copy_settings(const h5warp_settings *given, h5warp_settings *settings)
{
    h5warp_status status = hw_copy_sized(settings, sizeof *settings, given, "H5WARP_SETTINGS_INIT");
    if (status)
        return status;
    if ((unsigned)settings->backend > H5WARP_BACKEND_GPU)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "back end %d is unknown; use an h5warp_backend",
                       settings->backend);
    if (settings->threads < 0)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the number of threads is negative; use 0 for the default");
    if ((unsigned)settings->level > H5WARP_LEVEL_FAST)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp %s has no level %d; use an h5warp_level",
                       H5WARP_VERSION, settings->level);
    if (settings->has_limits && !islessequal(settings->valid_min, settings->valid_max))
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "the valid limits are %g and %g; give the lesser first, and an infinity where there is none",
            settings->valid_min, settings->valid_max);
    return H5WARP_OK;
}

static h5warp_status code_batch(const h5warp_params *params, const h5warp_batch *batch,
                                const h5warp_settings *settings, bool encoding)
{
    hw_coding *coding;
    h5warp_status status = hw_new_coding(params, settings, &coding);
    if (!status && !encoding && hw_opens_with_fast_chunk(batch)) /* the choice of a back end depends on it */
        coding->settings.level = H5WARP_LEVEL_FAST;
    status = status ? hw_fail_batch(batch, status) : hw_code_batch(coding, batch, encoding);
    free(coding);
    return status;
}

h5warp_status h5warp_encode_with(const h5warp_params *params, const h5warp_batch *batch,
                                 const h5warp_settings *settings)
{
    return code_batch(params, batch, settings, true);
}

h5warp_status h5warp_decode_with(const h5warp_layout *layout, const h5warp_batch *batch,
                                 const h5warp_settings *settings)
{
    if (!layout)
        return hw_fail_batch(batch, hw_fail(H5WARP_ERROR_ARGUMENT, "the layout is a null pointer"));
    return code_batch(&(h5warp_params){.layout = *layout}, batch, settings, false);
}

h5warp_status h5warp_encode_batch(const h5warp_params *params, const h5warp_batch *batch)
{
    return h5warp_encode_with(params, batch, NULL);
}

h5warp_status h5warp_decode_batch(const h5warp_layout *layout, const h5warp_batch *batch)
{
    return h5warp_decode_with(layout, batch, NULL);
}

h5warp_status hw_encode_single(const h5warp_params *params, const h5warp_settings *settings, const void *raw,
                               void *stored, size_t *stored_size)
{
    h5warp_chunk chunk = {(void *)raw, stored, 0, H5WARP_OK};
    h5warp_status status =
        h5warp_encode_with(params, &(h5warp_batch){.chunks = &chunk, .count = 1}, settings);
    *stored_size = status ? 0 : chunk.stored_size;
    return status;
}

h5warp_status hw_decode_single(const h5warp_settings *settings, const void *stored, size_t stored_size,
                               void *raw, size_t raw_size)
{
    hw_plan plan;
    hw_method method;
    h5warp_status status = hw_read_plan(stored, stored_size, &plan, &method);
    if (!status)
        status = hw_expect_raw_size(&plan, raw_size);
    if (status) /* a header that is too new or of another size may only be damaged */
        return hw_verify_checksum(stored, stored_size) ? H5WARP_ERROR_DAMAGED : status;
    h5warp_chunk chunk = {raw, (void *)stored, stored_size, H5WARP_OK};
    return h5warp_decode_with(&plan.params.layout, &(h5warp_batch){.chunks = &chunk, .count = 1}, settings);
}

h5warp_status h5warp_encode(const h5warp_params *params, const void *raw, void *stored, size_t capacity,
                            size_t *stored_size)
{
    h5warp_status status = h5warp_check_params(params);
    if (status)
        return status;
    if (!stored_size)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_encode was given a null pointer");
    size_t needed = h5warp_encode_bound(h5warp_raw_size(&params->layout));
    if (capacity < needed)
        return hw_fail(H5WARP_ERROR_CAPACITY, "the output has room for %zu bytes, and needs %zu", capacity,
                       needed);
    return hw_encode_single(params, NULL, raw, stored, stored_size);
}

h5warp_status h5warp_decode(const void *stored, size_t stored_size, void *raw, size_t raw_size)
{
    if (!stored || !raw)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_decode was given a null pointer");
    return hw_decode_single(NULL, stored, stored_size, raw, raw_size);
}

size_t h5warp_scratch_size(const h5warp_params *params, size_t count)
{
    hw_coding *coding;
    size_t size = hw_new_coding(params, NULL, &coding) ? 0 : hw_scratch_size(coding, count);
    free(coding);
    return size;
}

void h5warp_release_memory(void)
{
    hw_free_kept_buffers();
    hw_cpu_release_memory();
    if (hw_may_call_cuda())
        hw_gpu_release_memory();
}
