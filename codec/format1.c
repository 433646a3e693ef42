/* h5warp's own format as a coding, at either level. Numbers go to a back end, and chunks with opaque bytes
 * are split first. */
#include "base/error.h"
#include "codec/coding.h"
#include "codec/element.h"
#include "codec/fast.h"
#include "codec/layout.h"
#include "codec/split.h"
#include "codec/transform.h"
#include "cpu/cpu.h"

#include <stdlib.h>

/* The CPU keeps a chunk's words, residuals, symbols and coded streams at once. */
enum { HOST_SCRATCH_PER_BYTE = 8 };

/* One core encodes about 0.5 GB/s. */
enum { HOST_NANOSECONDS_PER_BYTE = 2 };

static h5warp_status explain(h5warp_status status)
{
    if (status == H5WARP_ERROR_MEMORY)
        return hw_out_of_memory();
    return status ? hw_fail(status, "the chunk is damaged: its contents are invalid") : status;
}

static h5warp_status encode(const hw_coding *coding, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    const hw_plan *plan = coding->plan;
    bool fast = coding->settings.level == H5WARP_LEVEL_FAST;
    h5warp_status status =
        !hw_plan_is_numeric(plan)
            ? hw_split_encode(plan, &coding->settings, raw, stored, stored_size)
            : explain((fast ? hw_cpu_encode_fast : hw_cpu_encode)(plan, raw, stored, stored_size));
    return status || fast ? status : explain(hw_try_transforms(plan, raw, stored, stored_size));
}

/* hw_read_plan(), but without parsing a header that is the one that the coding's own plan has. */
static h5warp_status read_plan(const hw_plan *own, const uint8_t *stored, size_t stored_size, hw_plan *plan,
                               hw_method *method)
{
    enum { LAYOUT_OFFSET = HW_METHOD_OFFSET + 1 };
    if (own->params.mode || own->params.has_fill || own->adds_no_loss || own->columns > HW_MAX_COLUMNS ||
        stored_size < own->header_size + HW_CRC_SIZE || stored_size > hw_stored_bound(own->raw_size) ||
        !hw_version_has_method(stored[HW_VERSION_OFFSET], stored[HW_METHOD_OFFSET]) ||
        memcmp(stored + LAYOUT_OFFSET, own->header + LAYOUT_OFFSET, own->header_size - LAYOUT_OFFSET) != 0)
        return hw_read_plan(stored, stored_size, plan, method);
    *plan = *own;
    plan->version = stored[HW_VERSION_OFFSET];
    *method = (hw_method)stored[HW_METHOD_OFFSET];
    return H5WARP_OK;
}

/* A chunk says how it is laid out. That may differ from the coding's plan, as long as the size is the same.
 */
static h5warp_status decode(const hw_coding *coding, const uint8_t *stored, size_t stored_size, uint8_t *raw)
{
    hw_plan plan;
    hw_method method;
    h5warp_status status = hw_verify_checksum(stored, stored_size);
    if (!status)
        status = read_plan(coding->plan, stored, stored_size, &plan, &method);
    if (!status)
        status = hw_expect_raw_size(&plan, coding->raw_size);
    if (status)
        return status;
    const uint8_t *body = stored + plan.header_size;
    size_t body_size = stored_size - plan.header_size - HW_CRC_SIZE;
    if (method == HW_METHOD_SPLIT)
        return hw_split_decode(&plan, &coding->settings, body, body_size, raw);
    if (method == HW_METHOD_TRANSFORMED)
        return explain(hw_transform_decode(&plan, body, body_size, raw));
    if (method == HW_METHOD_FAST)
        return explain(hw_cpu_decode_fast(&plan, stored, stored_size - HW_CRC_SIZE, raw));
    return explain(hw_cpu_decode(&plan, method, body, body_size, raw));
}

h5warp_status hw_new_coding(const h5warp_params *params, const h5warp_settings *settings, hw_coding **coding)
{
    struct {
        hw_coding coding;
        hw_plan plan;
    } *own = malloc(sizeof *own);
    *coding = NULL;
    if (!own)
        return hw_out_of_memory();
    hw_plan *plan = &own->plan;
    h5warp_settings checked;
    h5warp_status status = hw_make_plan(params, plan);
    if (!status)
        status = hw_copy_settings(settings, &checked);
    if (status) {
        free(own);
        return status;
    }
    if (checked.integers)
        hw_bound_integers(params, plan);
    if (checked.has_limits && plan->params.mode != H5WARP_LOSSLESS && plan->columns == 1) {
        plan->has_limits = true;
        plan->valid_min = checked.valid_min;
        plan->valid_max = checked.valid_max;
    }
    plan->adds_no_loss = checked.adds_no_loss;
    /* Only the default level has bounds on integers. */
    if (plan->params.mode != H5WARP_LOSSLESS && hw_layout_is_integer(&params->layout))
        checked.level = H5WARP_LEVEL_DEFAULT;
    const hw_kernels *kernels = checked.level == H5WARP_LEVEL_FAST ? &hw_fast_kernels : &hw_v1_kernels;
    own->coding = (hw_coding){.plan = plan,
                              .raw_size = plan->raw_size,
                              .stored_bound = h5warp_encode_bound(plan->raw_size),
                              .host_scratch = HOST_SCRATCH_PER_BYTE * plan->raw_size,
                              .host_nanoseconds = HOST_NANOSECONDS_PER_BYTE,
                              .settings = checked,
                              .encode = encode,
                              .decode = decode,
                              .kernels = hw_plan_is_numeric(plan) ? kernels : NULL,
                              .decode_on_gpu = hw_decode_levels_on_gpu};
    *coding = &own->coding;
    return H5WARP_OK;
}
