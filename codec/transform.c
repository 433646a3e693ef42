/* Searches among the transforms that the probe suggests, and stores the best with its parts. Each part is a
 * chunk of its own, and is probed in turn. */
#include "codec/transform.h"

#include "base/os.h"
#include "codec/layout.h"
#include "codec/lz.h"
#include "cpu/checksum.h"
#include "cpu/cpu.h"
#include "cpu/transforms/transforms.h"

#include <stdlib.h>

enum {
    PART_SIZE_BYTES = 4,
    /* The GPU cannot decode what these make, so they must save one part in so many. */
    MIN_LZ_GAIN = 100,
    MIN_TRANSFORM_GAIN = 32,
    MIN_SCREENED_BYTES = 4096, /* in a smaller chunk the whole search is quick */
    NARROW_LEAD = 4,           /* one part in so many */
};

static hw_array array_of(const hw_plan *plan, const uint8_t *raw)
{
    hw_array array = {.field = plan->params.layout.fields[0],
                      .count = (uint32_t)(plan->raw_size / plan->widest),
                      .raw = (uint8_t *)raw};
    memcpy(array.shape, plan->params.layout.shape, sizeof array.shape);
    return array;
}

static h5warp_status improve(const hw_plan *plan, const uint8_t *raw, int first, uint8_t *stored,
                             size_t *stored_size);

/* Appends a part with its size to the `*used` bytes in `out`. They may then pass `limit`, but nothing is
 * written past it. */
// NOLINTNEXTLINE(misc-no-recursion): each level starts at a later transform
static h5warp_status append_part(const hw_array *part, hw_transform parent, uint8_t *out, size_t *used,
                                 size_t limit)
{
    h5warp_params params = {.layout = {.field_count = 1, .fields = {part->field}}};
    memcpy(params.layout.shape, part->shape, sizeof part->shape);
    hw_plan plan;
    h5warp_status status = hw_make_plan(&params, &plan);
    uint8_t *stored = status ? NULL : malloc(hw_stored_bound(plan.raw_size));
    size_t size = 0;
    status = stored ? hw_cpu_encode(&plan, part->raw, stored, &size) : H5WARP_ERROR_MEMORY;
    if (!status)
        status = improve(&plan, part->raw, (int)parent + 1, stored, &size);
    if (!status && *used + PART_SIZE_BYTES + size <= limit) {
        hw_store(out + *used, size, PART_SIZE_BYTES);
        memcpy(out + *used + PART_SIZE_BYTES, stored, size);
    }
    *used += PART_SIZE_BYTES + size;
    free(stored);
    return status;
}

/* Replaces the stored chunk if `t` makes it enough smaller. */
// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status store_if_smaller(const hw_plan *plan, const hw_transformed *t, uint8_t *stored,
                                      size_t *stored_size)
{
    const size_t limit = *stored_size - *stored_size / MIN_TRANSFORM_GAIN - HW_CRC_SIZE;
    size_t used = plan->header_size + HW_TRANSFORM_HEADER + t->parameter_size;
    if (used >= limit)
        return H5WARP_OK;
    uint8_t *out = malloc(limit);
    if (!out)
        return H5WARP_ERROR_MEMORY;
    hw_write_header(plan, 2, HW_METHOD_TRANSFORMED, out);
    uint8_t *body = out + plan->header_size;
    body[0] = (uint8_t)t->transform;
    hw_store(body + 1, t->argument, HW_TRANSFORM_HEADER - 1);
    memcpy(body + HW_TRANSFORM_HEADER, t->parameters, t->parameter_size);
    h5warp_status status = H5WARP_OK;
    for (uint32_t i = 0; i < t->part_count && used < limit && !status; i++)
        status = append_part(&t->parts[i], t->transform, out, &used, limit);
    if (!status && used < limit && hw_worth_storing(plan, used - plan->header_size)) {
        memcpy(stored, out, used);
        *stored_size = hw_seal(stored, used);
    }
    free(out);
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status try_transform(const hw_plan *plan, const hw_array *array, hw_transform transform,
                                   bool is_table, uint8_t *stored, size_t *stored_size)
{
    hw_transformed t = {transform, hw_transform_argument(array, transform, is_table), 0, 0, NULL, NULL};
    h5warp_status status = hw_prepare_transform(array, &t);
    if (!status && hw_apply_transform(array, &t))
        status = store_if_smaller(plan, &t, stored, stored_size);
    free(t.parts);
    return status == H5WARP_ERROR_DAMAGED ? H5WARP_OK : status; /* it does not suit the type */
}

/* The probe's verdict, with a second opinion where that is cheap and the probe is weak. */
static bool lz_is_worth_trying(const hw_plan *plan, const uint8_t *raw, const hw_hints *hints,
                               hw_method method, size_t size)
{
    const bool has_planes = plan->element_size > 1;
    /* Strings that count, such as dates and serial numbers, are far smaller shuffled. */
    if (!hw_lz_may_win(hints, (uint32_t)size))
        return method == HW_METHOD_SPLIT && has_planes && hw_lz_comes_close(plan, raw, size, true);
    if (plan->raw_size > HW_LZ_SAMPLE_BYTES)
        return hw_lz_is_within_reach(plan, raw, size);
    /* In a small chunk the sample is thin, and a narrow lead is mostly chance. */
    if (plan->raw_size < MIN_SCREENED_BYTES || hints->nearly_constant ||
        size > hints->lz_size + hints->lz_size / NARROW_LEAD)
        return true;
    return hw_lz_comes_close(plan, raw, size, false) ||
           (has_planes && hw_lz_comes_close(plan, raw, size, true));
}

/* Tries the transforms from number `first` on. */
// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status improve(const hw_plan *plan, const uint8_t *raw, int first, uint8_t *stored,
                             size_t *stored_size)
{
    const hw_hints hints = hw_cpu_probe(plan, raw);
    const size_t plain_size = *stored_size;
    const hw_method method = stored[HW_METHOD_OFFSET];
    if (method != HW_METHOD_SPLIT && !hw_wants_search(&hints, method, (uint32_t)plain_size))
        return H5WARP_OK;
    const bool lz = lz_is_worth_trying(plan, raw, &hints, method, plain_size);
    /* Where an LZ coder does well, the values are categories, or their bits have fields. */
    uint32_t wanted = hints.transforms;
    if (hw_is_plain_array(plan) && lz)
        wanted |= 1U << HW_RECENT | 1U << HW_RETYPE;
    const hw_array array = array_of(plan, raw);
    const bool is_table = wanted & (1U << HW_GAIN | 1U << HW_COLUMNS);
    h5warp_status status = H5WARP_OK;
    hw_float_mode theirs = hw_use_default_float_mode();
    for (int transform = first; transform < HW_DEFLATE && !status; transform++) {
        const size_t before = *stored_size;
        if (wanted >> transform & 1)
            status = try_transform(plan, &array, (hw_transform)transform, is_table, stored, stored_size);
        /* The part of a step has been through the rest already. */
        wanted = transform == HW_STEP && *stored_size < before ? 0 : wanted;
    }
    hw_restore_float_mode(&theirs);
    /* The estimate misses what a table's rows share, and a table has left the fast path already. */
    if (!status && (lz || (is_table && first == 0)))
        status = hw_try_lz(plan, raw, HW_MIN(*stored_size, plain_size - plain_size / MIN_LZ_GAIN), stored,
                           stored_size);
    return status;
}

h5warp_status hw_try_transforms(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    return improve(plan, raw, 0, stored, stored_size);
}

// NOLINTNEXTLINE(misc-no-recursion): each level must have a later transform
static h5warp_status decode_part(const hw_array *part, hw_transform parent, const uint8_t *stored,
                                 size_t size)
{
    hw_plan plan;
    hw_method method;
    if (hw_verify_checksum(stored, size) || hw_read_plan(stored, size, &plan, &method) ||
        plan.raw_size != (size_t)part->count * part->field.width)
        return H5WARP_ERROR_DAMAGED;
    const uint8_t *body = stored + plan.header_size;
    size_t body_size = size - plan.header_size - HW_CRC_SIZE;
    if (method <= HW_METHOD_CODED)
        return hw_cpu_decode(&plan, method, body, body_size, part->raw);
    if (method == HW_METHOD_TRANSFORMED && body_size && body[0] > parent)
        return hw_transform_decode(&plan, body, body_size, part->raw);
    return H5WARP_ERROR_DAMAGED;
}

// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status decode_parts(const hw_transformed *t, const uint8_t *in, size_t size)
{
    if (size < t->parameter_size)
        return H5WARP_ERROR_DAMAGED;
    memcpy(t->parameters, in, t->parameter_size);
    size_t used = t->parameter_size;
    for (uint32_t i = 0; i < t->part_count; i++) {
        if (size - used < PART_SIZE_BYTES ||
            hw_load(in + used, PART_SIZE_BYTES) > size - used - PART_SIZE_BYTES)
            return H5WARP_ERROR_DAMAGED;
        size_t own = hw_load(in + used, PART_SIZE_BYTES);
        h5warp_status status = decode_part(&t->parts[i], t->transform, in + used + PART_SIZE_BYTES, own);
        if (status)
            return status;
        used += PART_SIZE_BYTES + own;
    }
    return used == size ? H5WARP_OK : H5WARP_ERROR_DAMAGED;
}

// NOLINTNEXTLINE(misc-no-recursion)
h5warp_status hw_transform_decode(const hw_plan *plan, const uint8_t *body, size_t body_size, uint8_t *raw)
{
    if (!body_size || body[0] >= HW_TRANSFORM_COUNT)
        return H5WARP_ERROR_DAMAGED;
    if (body[0] >= HW_DEFLATE)
        return hw_lz_decode(plan, (hw_transform)body[0], body + 1, body_size - 1, raw);
    if (body_size < HW_TRANSFORM_HEADER || !hw_is_plain_array(plan))
        return H5WARP_ERROR_DAMAGED;
    const hw_array array = array_of(plan, raw);
    hw_transformed t = {
        (hw_transform)body[0], (uint32_t)hw_load(body + 1, HW_TRANSFORM_HEADER - 1), 0, 0, NULL, NULL};
    h5warp_status status = hw_prepare_transform(&array, &t);
    if (!status)
        status = decode_parts(&t, body + HW_TRANSFORM_HEADER, body_size - HW_TRANSFORM_HEADER);
    hw_float_mode theirs = hw_use_default_float_mode();
    if (!status && !hw_undo_transform(&array, &t))
        status = H5WARP_ERROR_DAMAGED;
    hw_restore_float_mode(&theirs);
    free(t.parts);
    return status;
}
