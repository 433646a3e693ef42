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
    /* In a chunk of these sizes the probe's sample is thin, so a lead of one part in so many is mostly
     * chance. In a smaller one the whole search is quick. */
    MIN_THINLY_SAMPLED_BYTES = 4096,
    MAX_THINLY_SAMPLED_BYTES = 1 << 16,
    NARROW_LEAD = 4,
    /* Parts that together hold under one part in so many of the result are not worth a search. */
    NEGLIGIBLE_PARTS = 50,
};

static hw_array array_of(const hw_plan *plan, const uint8_t *raw)
{
    hw_array array = {.field = plan->params.layout.fields[0],
                      .count = (uint32_t)(plan->raw_size / plan->widest),
                      .raw = (uint8_t *)raw};
    memcpy(array.shape, plan->params.layout.shape, sizeof array.shape);
    return array;
}

/* The search for one chunk or part. */
typedef struct search {
    const hw_plan *plan;
    const uint8_t *raw;
    uint8_t *stored;
    size_t size;       /* of what `stored` holds */
    size_t room;       /* a part that is larger is of no use to its parent */
    hw_transform next; /* the first transform that is still open */
    size_t plain_size; /* what the predictors made of it */
    bool is_table;
} search;

static h5warp_status improve(search *s);

/* The size that a way must come under, if it must save one part in `gain`. */
static size_t size_to_beat(const search *s, size_t gain)
{
    return HW_MIN(HW_MIN(s->size, s->room), s->plain_size - s->plain_size / gain);
}

/* Appends a part with its size to the `*used` bytes in `out`. They may then pass `limit`, but nothing is
 * written past it. */
// NOLINTNEXTLINE(misc-no-recursion): each level starts at a later transform
static h5warp_status append_part(const hw_transformed *t, const hw_array *part, uint8_t *out, size_t *used,
                                 size_t limit)
{
    h5warp_params params = {.layout = {.field_count = 1, .fields = {part->field}}};
    memcpy(params.layout.shape, part->shape, sizeof part->shape);
    hw_plan plan;
    h5warp_status status = hw_make_plan(&params, &plan);
    search s = {.plan = &plan, .raw = part->raw, .room = limit - *used, .next = t->transform + 1};
    s.stored = status ? NULL : malloc(hw_stored_bound(plan.raw_size));
    status = s.stored ? hw_cpu_encode(&plan, part->raw, s.stored, &s.size) : H5WARP_ERROR_MEMORY;
    /* Retyping leaves the bytes as they were, and the LZ coders get those from the parent. */
    if (!status && t->transform != HW_RETYPE && s.size > limit / t->part_count / NEGLIGIBLE_PARTS)
        status = improve(&s);
    if (!status && *used + PART_SIZE_BYTES + s.size <= limit) {
        hw_store(out + *used, s.size, PART_SIZE_BYTES);
        memcpy(out + *used + PART_SIZE_BYTES, s.stored, s.size);
    }
    *used += PART_SIZE_BYTES + s.size;
    free(s.stored);
    return status;
}

/* Replaces the stored chunk if `t` makes it enough smaller. */
// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status store_if_smaller(search *s, const hw_transformed *t)
{
    const hw_plan *plan = s->plan;
    const size_t sealed_limit = size_to_beat(s, MIN_TRANSFORM_GAIN);
    size_t used = plan->header_size + HW_TRANSFORM_HEADER + t->parameter_size;
    if (used + HW_CRC_SIZE >= sealed_limit)
        return H5WARP_OK;
    const size_t limit = sealed_limit - HW_CRC_SIZE;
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
        status = append_part(t, &t->parts[i], out, &used, limit);
    if (!status && used < limit && hw_worth_storing(plan, used - plan->header_size)) {
        memcpy(s->stored, out, used);
        s->size = hw_seal(s->stored, used);
    }
    free(out);
    return status;
}

/* Tries those of the `wanted` transforms, a bit for each, that are still open. */
// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status try_transforms(search *s, uint32_t wanted)
{
    const hw_array array = array_of(s->plan, s->raw);
    h5warp_status status = H5WARP_OK;
    hw_float_mode theirs = hw_use_default_float_mode();
    for (hw_transform transform = s->next; transform < HW_DEFLATE && !status; transform++) {
        if (!(wanted >> transform & 1))
            continue;
        const size_t before = s->size;
        hw_transformed t = {transform, .argument = hw_transform_argument(&array, transform, s->is_table)};
        status = hw_prepare_transform(&array, &t);
        if (!status && hw_apply_transform(&array, &t))
            status = store_if_smaller(s, &t);
        free(t.parts);
        status = status == H5WARP_ERROR_DAMAGED ? H5WARP_OK : status; /* it does not suit the type */
        /* These keep the array's shape, so their parts have been through the rest already. */
        if (transform <= HW_MIX && s->size < before) {
            s->next = HW_DEFLATE;
            break;
        }
    }
    hw_restore_float_mode(&theirs);
    return status;
}

static bool is_narrow_lead(const search *s, const hw_hints *hints)
{
    return s->plan->raw_size >= MIN_THINLY_SAMPLED_BYTES && s->plan->raw_size <= MAX_THINLY_SAMPLED_BYTES &&
           !hints->nearly_constant && s->size <= hints->lz_size + hints->lz_size / NARROW_LEAD;
}

/* Tries the LZ coders, and the `related` transforms if zstd does well. */
// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status try_lz(search *s, uint32_t related, bool doubtful, bool is_part)
{
    hw_lz_search lz = {s->plan, s->raw, s->stored, &s->size, .limit = size_to_beat(s, MIN_LZ_GAIN)};
    h5warp_status status = hw_start_lz(&lz);
    if (!status && hw_lz_is_within_reach(&lz, doubtful)) {
        status = try_transforms(s, related);
        lz.limit = size_to_beat(s, MIN_LZ_GAIN);
        /* The slow ways are there to match gzip, which a part need not do. */
        if (!status)
            status = hw_finish_lz(&lz, !is_part);
    }
    hw_free_lz(&lz);
    return status;
}

/* The probe's estimate misses short strings that recur, and that strings that count, such as dates and serial
 * numbers, are far smaller shuffled. A record is worth a search only for the latter, as its numbers are
 * coded. */
static bool strings_may_shrink(const search *s, hw_method method)
{
    const h5warp_layout *layout = &s->plan->params.layout;
    if (layout->field_count == 1 && layout->fields->kind == H5WARP_OPAQUE)
        return method != HW_METHOD_CONSTANT;
    return method == HW_METHOD_SPLIT && hw_shuffling_may_win(s->plan, s->raw, s->size);
}

// NOLINTNEXTLINE(misc-no-recursion)
static h5warp_status improve(search *s)
{
    const hw_plan *plan = s->plan;
    const hw_hints hints = hw_cpu_probe(plan, s->raw);
    const hw_method method = s->stored[HW_METHOD_OFFSET];
    const bool is_part = s->next > 0;
    s->plain_size = s->size;
    if (!hw_wants_search(&hints, method, (uint32_t)s->size))
        return strings_may_shrink(s, method) ? try_lz(s, 0, false, is_part) : H5WARP_OK;
    s->is_table = hints.transforms & (1U << HW_GAIN | 1U << HW_COLUMNS);
    h5warp_status status = try_transforms(s, hints.transforms);
    if (status)
        return status;
    /* The estimate misses what a table's rows share, and is too coarse to set against a small result. */
    const bool is_whole_table = s->is_table && !is_part;
    const size_t rival = HW_MIN(s->size, s->room);
    if (!hw_lz_may_win(&hints, (uint32_t)(rival <= HW_MOSTLY_OVERHEAD ? s->plain_size : rival)))
        return is_whole_table ? try_lz(s, 0, false, is_part) : H5WARP_OK;
    /* Where an LZ coder does well, the values are categories, or their bits have fields. */
    const uint32_t related = hw_is_plain_array(plan) ? 1U << HW_RECENT | 1U << HW_RETYPE : 0;
    const bool doubtful = !is_whole_table && hw_plan_is_numeric(plan) && is_narrow_lead(s, &hints);
    return try_lz(s, related & ~hints.transforms, doubtful, is_part);
}

h5warp_status hw_try_transforms(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    search s = {plan, raw, stored, *stored_size, .room = SIZE_MAX};
    h5warp_status status = improve(&s);
    *stored_size = s.size;
    return status;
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
