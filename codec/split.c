/* Splits records into their numeric fields and their opaque bytes, and joins them again. */
#include "codec/split.h"

#include "base/error.h"
#include "codec/coding.h"
#include "codec/layout.h"
#include "cpu/checksum.h"
#include "cpu/cpu.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    ZSTD_LEVEL = 5,       /* the lowest that keeps up with gzip's default on prose */
    INNER_SIZE_BYTES = 4, /* the body starts with the size of the chunk of numeric fields */
    /* A chunk that repeats one element stores just that. Above this size zstd does better, since such an
     * element is mostly a blank string. */
    LARGEST_CONSTANT_ELEMENT = 64
};

typedef struct parts {
    h5warp_params inner; /* the numeric fields; none if they too go to zstd */
    size_t inner_size, opaque_size;
    uint8_t *buffer; /* the inner chunk's array, then the opaque bytes */
} parts;

static parts numeric_part(const hw_plan *plan)
{
    const h5warp_layout *layout = &plan->params.layout;
    parts p = {0};
    memcpy(p.inner.layout.shape, layout->shape, sizeof layout->shape);
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].kind != H5WARP_OPAQUE)
            p.inner.layout.fields[p.inner.layout.field_count++] = layout->fields[i];
    p.inner_size = h5warp_raw_size(&p.inner.layout);
    p.opaque_size = plan->raw_size - p.inner_size;
    return p;
}

/* Moves the fields between the records and the two parts. */
static void move_fields(const hw_plan *plan, const parts *p, uint8_t *raw, bool to_parts)
{
    const h5warp_layout *layout = &plan->params.layout;
    uint8_t *next[2] = {p->buffer, p->buffer + p->inner_size};
    for (const uint8_t *end = raw + plan->raw_size; raw < end;)
        for (uint32_t i = 0; i < layout->field_count; i++) {
            size_t size = (size_t)layout->fields[i].width * layout->fields[i].count;
            uint8_t **part = &next[layout->fields[i].kind == H5WARP_OPAQUE];
            memcpy(to_parts ? *part : raw, to_parts ? raw : *part, size);
            *part += size;
            raw += size;
        }
}

/* Appends the zstd frame to the `inner_size` bytes already in place, or stores the chunk as it is. */
static h5warp_status finish(const hw_plan *plan, const uint8_t *raw, size_t inner_size, const uint8_t *opaque,
                            size_t opaque_size, uint8_t *stored, size_t *stored_size)
{
    uint8_t *body = stored + plan->header_size;
    size_t used = INNER_SIZE_BYTES + inner_size;
    size_t packed = ZSTD_compress(body + used, plan->raw_size - HW_MIN(used, plan->raw_size), opaque,
                                  opaque_size, ZSTD_LEVEL);
    if (ZSTD_getErrorCode(packed) == ZSTD_error_memory_allocation)
        return hw_out_of_memory();
    if (ZSTD_isError(packed) || !hw_worth_storing(plan, used + packed)) {
        *stored_size = hw_cpu_store(plan, HW_METHOD_STORED, raw, stored);
        return H5WARP_OK;
    }
    hw_write_header(plan, inner_size ? body[INNER_SIZE_BYTES + HW_VERSION_OFFSET] : 1, HW_METHOD_SPLIT,
                    stored);
    hw_store(body, inner_size, INNER_SIZE_BYTES);
    *stored_size = hw_seal(stored, plan->header_size + used + packed);
    return H5WARP_OK;
}

static h5warp_status encode_parts(const hw_plan *plan, const h5warp_settings *settings, parts *p,
                                  const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    size_t capacity = h5warp_encode_bound(p->inner_size), inner_size = 0;
    p->buffer = malloc(plan->raw_size + capacity);
    if (!p->buffer)
        return hw_out_of_memory();
    move_fields(plan, p, (uint8_t *)raw, true);
    uint8_t *inner = p->buffer + plan->raw_size;
    h5warp_status status = hw_encode_single(&p->inner, settings, p->buffer, inner, &inner_size);
    if (!status) {
        if (INNER_SIZE_BYTES + inner_size < plan->raw_size)
            memcpy(stored + plan->header_size + INNER_SIZE_BYTES, inner, inner_size);
        status =
            finish(plan, raw, inner_size, p->buffer + p->inner_size, p->opaque_size, stored, stored_size);
    }
    free(p->buffer);
    return status;
}

h5warp_status hw_split_encode(const hw_plan *plan, const h5warp_settings *settings, const uint8_t *raw,
                              uint8_t *stored, size_t *stored_size)
{
    if (plan->element_size <= LARGEST_CONSTANT_ELEMENT && hw_worth_storing(plan, plan->element_size) &&
        memcmp(raw, raw + plan->element_size, plan->raw_size - plan->element_size) == 0) {
        *stored_size = hw_cpu_store(plan, HW_METHOD_CONSTANT, raw, stored);
        return H5WARP_OK;
    }
    parts p = numeric_part(plan);
    hw_plan inner;
    if (p.inner_size && hw_make_plan(&p.inner, &inner) == H5WARP_OK && hw_plan_is_numeric(&inner))
        return encode_parts(plan, settings, &p, raw, stored, stored_size);
    return finish(plan, raw, 0, raw, plan->raw_size, stored, stored_size);
}

static h5warp_status unpack(const uint8_t *packed, size_t packed_size, uint8_t *opaque, size_t opaque_size)
{
    size_t size = ZSTD_decompress(opaque, opaque_size, packed, packed_size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return hw_out_of_memory();
    if (size != opaque_size)
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: its zstd frame is invalid");
    return H5WARP_OK;
}

static h5warp_status misfit(void)
{
    return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: its parts do not fit together");
}

h5warp_status hw_split_decode(const hw_plan *plan, const h5warp_settings *settings, const uint8_t *body,
                              size_t body_size, uint8_t *raw)
{
    size_t inner_size = body_size >= INNER_SIZE_BYTES ? hw_load(body, INNER_SIZE_BYTES) : 0;
    const uint8_t *inner = body + INNER_SIZE_BYTES;
    parts p = numeric_part(plan);
    if (INNER_SIZE_BYTES + inner_size > body_size ||
        (inner_size &&
         (!p.inner_size || inner_size <= HW_METHOD_OFFSET || inner[HW_METHOD_OFFSET] == HW_METHOD_SPLIT ||
          inner[HW_VERSION_OFFSET] > plan->version)))
        return misfit();
    size_t packed_size = body_size - INNER_SIZE_BYTES - inner_size;
    if (!inner_size)
        return unpack(inner, packed_size, raw, plan->raw_size);

    p.buffer = malloc(plan->raw_size);
    if (!p.buffer)
        return hw_out_of_memory();
    h5warp_status status = hw_decode_single(settings, inner, inner_size, p.buffer, p.inner_size);
    if (status == H5WARP_ERROR_MISMATCH)
        status = misfit();
    if (!status)
        status = unpack(inner + inner_size, packed_size, p.buffer + p.inner_size, p.opaque_size);
    if (!status)
        move_fields(plan, &p, raw, false);
    free(p.buffer);
    return status;
}
