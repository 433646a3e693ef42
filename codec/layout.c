/* Checks layouts and parameters, and reads the header of a stored chunk. */
#include "codec/layout.h"

#include "base/error.h"
#include "codec/element.h"
#include "cpu/checksum.h"
#include "format/integer_bins.h"

/* Each column of a record has tables of its own, which a few rows cannot pay for. */
enum { FEW_COLUMNS = 4, FEW_ROWS = 64, SHORTEST_CHUNK = 6 + HW_CRC_SIZE };

/* Anything over the limit comes out as the limit plus one. */
static uint64_t capped_product(uint64_t a, uint64_t b)
{
    const uint64_t over = H5WARP_MAX_CHUNK_BYTES + 1;
    return HW_MIN(HW_MIN(a, over) * HW_MIN(b, over), over);
}

static h5warp_status too_large(void)
{
    return hw_fail(H5WARP_ERROR_ARGUMENT, "the chunk is over the limit of 2 GiB; use smaller chunks");
}

h5warp_status h5warp_set_shape(h5warp_layout *layout, int rank, const uint64_t *extents)
{
    if (!layout || rank < 0 || (rank && !extents))
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_set_shape needs a layout, and an extent for each axis");
    uint32_t shape[H5WARP_AXES] = {1, 1, 1, 1};
    uint64_t elements = 1;
    for (int from = rank - 1, to = H5WARP_AXES - 1; from >= 0; from--) {
        elements = capped_product(elements, extents[from]);
        if (elements == 0)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "axis %d has an extent of 0; a chunk cannot be empty",
                           from);
        if (elements > H5WARP_MAX_CHUNK_BYTES)
            return too_large();
        shape[to] *= (uint32_t)extents[from];
        to -= to > 0 && extents[from] > 1;
    }
    memcpy(layout->shape, shape, sizeof shape);
    return H5WARP_OK;
}

/* 0 for an invalid layout. */
static uint64_t capped_size(const h5warp_layout *layout)
{
    if (layout->field_count > H5WARP_MAX_FIELDS)
        return 0;
    uint64_t size = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (!hw_field_valid(&layout->fields[i]))
            return 0;
        size += (uint64_t)layout->fields[i].width * layout->fields[i].count;
    }
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        size = capped_product(size, layout->shape[axis]);
    return size;
}

size_t h5warp_raw_size(const h5warp_layout *layout)
{
    uint64_t size = layout ? capped_size(layout) : 0;
    return size <= H5WARP_MAX_CHUNK_BYTES ? size : 0;
}

size_t h5warp_encode_bound(size_t raw_size)
{
    return hw_stored_bound(raw_size);
}

h5warp_status h5warp_check_params(const h5warp_params *params)
{
    if (!params)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the parameters are a null pointer");
    uint64_t size = capped_size(&params->layout);
    if (size == 0)
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "the layout needs four extents of 1 or more, and 1 to %d fields, each with a count and "
            "a width that its kind allows",
            H5WARP_MAX_FIELDS);
    if (size > H5WARP_MAX_CHUNK_BYTES)
        return too_large();
    if ((unsigned)params->mode > H5WARP_RELATIVE)
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "mode %d is unknown; use 0 (lossless), 1 (absolute bound) or 2 (relative bound)",
                       (int)params->mode);
    if (params->mode != H5WARP_LOSSLESS && !hw_bound_valid(params->bound))
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "the bound is %g; give a finite bound above zero, or use the lossless mode",
                       params->bound);
    return H5WARP_OK;
}

h5warp_status hw_make_plan(const h5warp_params *params, hw_plan *plan)
{
    h5warp_status status = h5warp_check_params(params);
    if (status)
        return status;
    memset(plan, 0, sizeof *plan);
    const h5warp_layout *layout = &params->layout;
    h5warp_params *own = &plan->params; /* member by member, so that equal plans have equal bytes */
    memcpy(own->layout.shape, layout->shape, sizeof layout->shape);
    own->layout.field_count = layout->field_count;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        own->layout.fields[i].kind = layout->fields[i].kind;
        own->layout.fields[i].width = layout->fields[i].width;
        own->layout.fields[i].big_endian = layout->fields[i].big_endian;
        own->layout.fields[i].count = layout->fields[i].count;
    }
    hw_plan_complete(plan);

    bool one_field = layout->field_count == 1;
    if (hw_layout_takes_bound(layout) && params->mode) {
        own->mode = params->mode;
        own->bound = params->bound;
    }
    if (one_field && params->has_fill && plan->element_size <= sizeof params->fill) {
        own->has_fill = 1;
        memcpy(own->fill, params->fill, plan->element_size);
    }
    return H5WARP_OK;
}

void hw_bound_integers(const h5warp_params *params, hw_plan *plan)
{
    const h5warp_field *field = params->layout.fields;
    if (params->mode != H5WARP_LOSSLESS && hw_layout_is_integer(&params->layout) &&
        hw_set_bins(&(hw_bins){0}, hw_type_of(field->kind, field->width), params->mode == H5WARP_RELATIVE,
                    params->bound)) {
        plan->params.mode = params->mode;
        plan->params.bound = params->bound;
    }
}

bool hw_plan_is_numeric(const hw_plan *plan)
{
    const h5warp_layout *layout = &plan->params.layout;
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].kind == H5WARP_OPAQUE)
            return false;
    return plan->columns <= FEW_COLUMNS || (plan->columns <= HW_MAX_COLUMNS && plan->box_values >= FEW_ROWS);
}

static h5warp_status check_magic(const uint8_t *stored, size_t stored_size)
{
    if (stored_size < SHORTEST_CHUNK)
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: it has only %zu bytes", stored_size);
    if (hw_load(stored, 3) != HW_MAGIC)
        return hw_fail(H5WARP_ERROR_DAMAGED,
                       "the chunk is damaged, or not h5warp's: its magic number is wrong");
    return H5WARP_OK;
}

h5warp_status hw_verify_checksum(const uint8_t *stored, size_t stored_size)
{
    h5warp_status status = check_magic(stored, stored_size);
    size_t covered = stored_size - HW_CRC_SIZE;
    if (!status && hw_crc32c(stored, covered) != hw_load(stored + covered, HW_CRC_SIZE))
        return hw_fail(H5WARP_ERROR_DAMAGED,
                       "the chunk is damaged or cut short: its checksum does not match");
    return status;
}

h5warp_status hw_read_plan(const uint8_t *stored, size_t stored_size, hw_plan *plan, hw_method *method)
{
    h5warp_status status = check_magic(stored, stored_size);
    if (status)
        return status;
    if (stored[HW_VERSION_OFFSET] > HW_FORMAT_VERSION)
        return hw_fail(H5WARP_ERROR_TOO_NEW,
                       "the chunk is too new: it has format version %d, and this h5warp reads up to %d; "
                       "upgrade h5warp",
                       stored[HW_VERSION_OFFSET], HW_FORMAT_VERSION);
    h5warp_params params = {0};
    uint32_t version = 0, number = 0;
    hw_bits bits = hw_bits_reader(stored, stored_size - HW_CRC_SIZE);
    hw_frame_header(&bits, &params.layout, &version, &number);
    if (bits.failed || hw_make_plan(&params, plan) || stored_size > h5warp_encode_bound(plan->raw_size) ||
        ((number == HW_METHOD_CODED || number == HW_METHOD_FAST) && plan->columns > HW_MAX_COLUMNS))
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: its header is invalid or over the limit");
    plan->version = version;
    *method = (hw_method)number;
    return H5WARP_OK;
}

h5warp_status h5warp_peek(const void *stored, size_t stored_size, h5warp_layout *layout)
{
    if (!stored || !layout)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the chunk or the layout is a null pointer");
    hw_plan plan;
    hw_method method;
    h5warp_status status = hw_read_plan(stored, stored_size, &plan, &method);
    if (status) /* a header that looks too new may only be damaged */
        return hw_verify_checksum(stored, stored_size) ? H5WARP_ERROR_DAMAGED : status;
    *layout = plan.params.layout;
    return H5WARP_OK;
}

h5warp_status hw_expect_raw_size(const hw_plan *plan, size_t raw_size)
{
    if (plan->raw_size == raw_size)
        return H5WARP_OK;
    return hw_fail(H5WARP_ERROR_MISMATCH, "the chunk's header claims %zu bytes where %zu are expected",
                   (size_t)plan->raw_size, raw_size);
}

h5warp_status h5warp_inspect(const void *stored, size_t stored_size, h5warp_layout *layout)
{
    if (!stored || !layout)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_inspect was given a null pointer");
    h5warp_status status = hw_verify_checksum(stored, stored_size);
    return status ? status : h5warp_peek(stored, stored_size, layout);
}

const char *h5warp_version(void)
{
    return H5WARP_VERSION;
}
