/* Flattens a type into runs of like values, in the order of their bytes. docs/cd-values.md has the rules. */
#include "codec/element.h"

#include "base/error.h"
#include "format/frame.h"

enum { WIDEST_NUMBER = 8, HALVES_FOR_SHORT_FIELD = 1, HALVES_FOR_LONG_FIELD = 3 };

typedef struct run_list {
    h5warp_field runs[H5WARP_MAX_FIELDS];
    uint32_t count;
    bool failed; /* on too many runs, or on members that overlap */
} run_list;

static void add_type(run_list *list, const h5warp_type *type);

static void add_run(run_list *list, h5warp_kind kind, size_t width, bool big_endian, size_t count)
{
    if (count == 0)
        return;
    h5warp_field run = {(uint8_t)kind, (uint8_t)width, big_endian && width > 1, (uint32_t)count};
    h5warp_field *last = list->count ? &list->runs[list->count - 1] : NULL;
    if (last && last->kind == run.kind && last->width == run.width && last->big_endian == run.big_endian)
        last->count += run.count;
    else if (list->count < H5WARP_MAX_FIELDS)
        list->runs[list->count++] = run;
    else
        list->failed = true;
}

static void add_opaque(run_list *list, size_t bytes)
{
    add_run(list, H5WARP_OPAQUE, 1, false, bytes);
}

/* A number that no field describes, such as a long double, becomes the widest integers that tile it. */
static void add_numbers(run_list *list, const h5warp_type *type)
{
    size_t width = WIDEST_NUMBER;
    while (type->size % width)
        width /= 2;
    bool known = width == type->size && hw_field_valid(&(h5warp_field){type->kind, (uint8_t)width, 0, 1});
    add_run(list, known ? (h5warp_kind)type->kind : H5WARP_UNSIGNED, width, type->big_endian,
            type->size / width * type->count);
}

/* One record: its members, and the padding around them. */
static void add_members(run_list *list, const h5warp_type *record)
{
    size_t end = 0;
    for (size_t i = 0; i < record->member_count && !list->failed; i++) {
        const h5warp_type *member = &record->members[i];
        if (member->size == 0 || member->count == 0)
            continue;
        if (member->offset < end || member->offset > record->size ||
            member->count > (record->size - member->offset) / member->size) {
            list->failed = true;
            return;
        }
        add_opaque(list, member->offset - end);
        add_type(list, member);
        end = member->offset + member->size * member->count;
    }
    add_opaque(list, record->size - end);
}

static void add_records(run_list *list, const h5warp_type *type)
{
    run_list record = {.count = 0};
    add_members(&record, type);
    list->failed |= record.failed;
    /* Records of one run make one long run. Any others fill the list within a few turns. */
    size_t step = record.count == 1 ? type->count : 1;
    for (size_t done = 0; done < type->count && !list->failed; done += step)
        for (const h5warp_field *run = record.runs; run < record.runs + record.count; run++)
            add_run(list, (h5warp_kind)run->kind, run->width, run->big_endian, run->count * step);
}

static void add_type(run_list *list, const h5warp_type *type)
{
    if (type->members)
        add_records(list, type);
    else if (type->kind == H5WARP_OPAQUE)
        add_opaque(list, type->size * type->count);
    else
        add_numbers(list, type);
}

/* Before HDF5 2.0, a complex number could only be stored as a record with such names. */
static bool has_complex_names(const h5warp_type *record)
{
    static const char *const pairs[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
    if (record->member_count != 2 || !record->members[0].name || !record->members[1].name)
        return false;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        for (int real = 0; real < 2; real++)
            if (strcmp(record->members[real].name, pairs[i][0]) == 0 &&
                strcmp(record->members[!real].name, pairs[i][1]) == 0)
                return true;
    return false;
}

bool hw_fields_fit(const h5warp_layout *layout)
{
    unsigned halves = 0;
    for (uint32_t i = 0; i < layout->field_count; i++)
        halves +=
            layout->fields[i].count > HW_MAX_SHORT_COUNT ? HALVES_FOR_LONG_FIELD : HALVES_FOR_SHORT_FIELD;
    return halves <= H5WARP_MAX_FIELDS;
}

bool hw_layout_takes_bound(const h5warp_layout *layout)
{
    const h5warp_field *field = &layout->fields[0];
    return layout->field_count == 1 && (field->kind == H5WARP_FLOAT || field->kind == H5WARP_BFLOAT) &&
           field->count <= 2;
}

bool hw_layout_is_integer(const h5warp_layout *layout)
{
    const h5warp_field *field = &layout->fields[0];
    return layout->field_count == 1 && (field->kind == H5WARP_UNSIGNED || field->kind == H5WARP_SIGNED) &&
           field->count == 1;
}

bool hw_takes_fill(const h5warp_layout *layout, size_t size, bool takes_bound)
{
    return takes_bound || (layout->fields[0].kind != H5WARP_OPAQUE && layout->fields[0].width == size);
}

bool hw_describe_element(const h5warp_type *type, h5warp_layout *layout)
{
    run_list list = {.count = 0};
    add_type(&list, type);
    memcpy(layout->fields, list.runs, sizeof list.runs);
    layout->field_count = list.count;
    if (list.failed || !hw_fields_fit(layout)) {
        /* A column for each byte describes any type. */
        memset(layout->fields, 0, sizeof layout->fields);
        layout->field_count = 1;
        layout->fields[0] = (h5warp_field){H5WARP_UNSIGNED, 1, 0, (uint32_t)(type->size * type->count)};
    }
    return hw_layout_takes_bound(layout) && (!type->members || has_complex_names(type));
}

h5warp_status h5warp_set_type(h5warp_params *params, const h5warp_type *type)
{
    if (!params || !type || type->size == 0 || type->count == 0 ||
        type->count > H5WARP_MAX_CHUNK_BYTES / type->size)
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "h5warp_set_type needs parameters, and a type of 1 byte to 2 GiB");
    bool takes_bound = hw_describe_element(type, &params->layout);
    if (!takes_bound) {
        params->mode = H5WARP_LOSSLESS;
        params->bound = 0;
    }
    if (!hw_takes_fill(&params->layout, type->size * type->count, takes_bound))
        params->has_fill = 0;
    return H5WARP_OK;
}
