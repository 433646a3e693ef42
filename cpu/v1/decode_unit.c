/* Decodes one unit on the CPU: the side planes first, then the main plane, whose keys become words as they
 * appear. */
#include "cpu/v1/decoder.h"

#include <stdatomic.h>

typedef struct decoder {
    const hw_cpu *cpu;
    hw_unit unit;
    const uint8_t *in;
    void *words;
    int32_t *planes[HW_PLANES]; /* NULL for those that the unit lacks */
    uint32_t tail_starts[HW_MAX_UNIT_VALUES / HW_TAIL_RUN + 1];
    atomic_uint unmapped[HW_MAX_UNIT_VALUES /
                         HW_TAIL_RUN]; /* for each run of tails, how many of its words are ready */
    atomic_bool damaged;
} decoder;

static hw_unit_range range_of(const decoder *d, uint32_t first, uint32_t count)
{
    const hw_map *map = &d->unit.map;
    return (hw_unit_range){hw_words_at(d->words, map->type, first), NULL,
                           map->low_bits ? d->planes[HW_LOW] + first : NULL,
                           hw_has_symbols(map) ? d->planes[HW_SYMBOLS] + first : NULL, count};
}

/* A run of tails is one bit string, so it can be read only when all its words are ready. The thread that
 * finishes the last of them does it, while they are still in the cache. */
static void add_tails(decoder *d, uint32_t first, uint32_t end)
{
    const uint8_t *tails = d->in + d->unit.starts[HW_PART_TAILS];
    for (uint32_t run = first / HW_TAIL_RUN; run * HW_TAIL_RUN < end; run++) {
        uint32_t start = run * HW_TAIL_RUN, stop = HW_MIN(start + HW_TAIL_RUN, d->cpu->count);
        uint32_t own = HW_MIN(stop, end) - HW_MAX(start, first);
        if (own < stop - start && atomic_fetch_add(&d->unmapped[run], own) + own < stop - start)
            continue;
        hw_unit_range range = range_of(d, start, stop - start);
        if (!d->cpu->loops->unpack_tails(&d->unit.map, &range, tails + d->tail_starts[run],
                                         d->tail_starts[run + 1] - d->tail_starts[run]))
            d->damaged = true;
    }
}

static void unmap_keys(void *context, uint32_t first, uint32_t count, int32_t *keys)
{
    decoder *d = context;
    hw_unit_range range = range_of(d, first, count);
    range.main = keys;
    d->cpu->loops->unmap(&d->unit.map, &range, (const int32_t *const *)&d->planes[HW_LOW]);
    if (d->unit.map.kind == HW_MAP_FIXED)
        add_tails(d, first, first + count);
}

static void unmap_range(void *context, uint32_t first, uint32_t end)
{
    const decoder *d = context;
    unmap_keys(context, first, end - first, d->planes[HW_MAIN] + first);
}

/* The main plane comes last, and its keys go straight on into words. */
static h5warp_status decode_plane(decoder *d, int plane_id, uint32_t *residuals)
{
    const hw_cpu *cpu = d->cpu;
    hw_plane plane;
    hw_begin_plane(&plane, &d->unit, plane_id);
    int part = HW_PART_PLANES + plane_id;
    h5warp_status status =
        hw_decode_residuals(cpu, &plane, d->in + d->unit.starts[part], d->unit.sizes[part], residuals);
    if (status || !hw_predictor_allowed(&plane, plane_id))
        return status ? status : H5WARP_ERROR_DAMAGED;
    if (plane.predictor == HW_INTERPOLATION)
        return hw_cpu_interpolate(cpu, &plane, NULL, residuals,
                                  &(hw_sink){unmap_keys, d, d->words, d->unit.map.type})
                   ? H5WARP_OK
                   : H5WARP_ERROR_MEMORY;
    d->planes[plane_id] =
        hw_reserve(cpu->workspace, HW_BUFFER_PLANES + plane_id, plane.count * sizeof(int32_t));
    if (!d->planes[plane_id])
        return H5WARP_ERROR_MEMORY;
    hw_cpu_restore(cpu, &plane, residuals, d->planes[plane_id]);
    if (plane_id == HW_MAIN)
        hw_for_ranges(cpu, plane.count, HW_TASK_VALUES, unmap_range, d);
    return H5WARP_OK;
}

/* Reads the directory of the tails' runs. False if they overrun their part. */
static bool find_tails(decoder *d)
{
    const uint8_t *directory = d->in + d->unit.starts[HW_PART_TAILS];
    uint32_t runs = HW_DIVIDE_UP(d->cpu->count, HW_TAIL_RUN);
    d->tail_starts[0] = 2 * runs;
    for (size_t run = 0; run < runs; run++)
        d->tail_starts[run + 1] = d->tail_starts[run] + 2 * (uint32_t)hw_load(directory + 2 * run, 2);
    return d->tail_starts[runs] <= d->unit.sizes[HW_PART_TAILS];
}

static h5warp_status decode_parts(decoder *d)
{
    const hw_unit *unit = &d->unit;
    if (unit->map.kind == HW_MAP_FIXED && !find_tails(d))
        return H5WARP_ERROR_DAMAGED;
    uint32_t *residuals =
        hw_reserve(d->cpu->workspace, HW_BUFFER_RESIDUALS,
                   (HW_ROUND_UP(d->cpu->count, HW_GROUP) + HW_OVERREAD) * sizeof *residuals);
    h5warp_status status = residuals ? H5WARP_OK : H5WARP_ERROR_MEMORY;
    for (int plane_id = HW_PLANES - 1; plane_id >= 0 && !status; plane_id--) {
        if (hw_unit_has_plane(unit, plane_id))
            status = decode_plane(d, plane_id, residuals);
        if (!status && plane_id == HW_SYMBOLS && unit->map.bitmap_bit)
            status =
                hw_decode_bitmap(d->cpu, unit, d->in + unit->starts[HW_PART_BITMAP], &d->planes[plane_id]);
    }
    if (status)
        return status;
    bool intact = !d->damaged;
    for (uint32_t entry = 0; entry < unit->listed && intact; entry++)
        intact = hw_apply_listed(d->in + unit->starts[HW_PART_LIST], unit, entry, d->words);
    return intact ? H5WARP_OK : H5WARP_ERROR_DAMAGED;
}

static void copy_plain_words(void *context, uint32_t first, uint32_t end)
{
    const decoder *d = context;
    for (uint32_t i = first; i < end; i++)
        hw_set_word(d->words, d->unit.map.type, i, hw_plain_word(&d->unit, d->in, i));
}

h5warp_status hw_decode_unit(const hw_cpu *cpu, const hw_place *place, const uint8_t *in, uint32_t size,
                             uint8_t *raw)
{
    decoder d = {.cpu = cpu, .in = in};
    if (!hw_read_unit_header(&d.unit, place, in, size))
        return H5WARP_ERROR_DAMAGED;
    d.words = hw_unit_words(cpu, place, raw);
    h5warp_status status = d.words ? H5WARP_OK : H5WARP_ERROR_MEMORY;
    if (!status && hw_unit_has_planes(&d.unit))
        status = decode_parts(&d);
    else if (!status)
        hw_for_ranges(cpu, place->count, HW_TASK_VALUES, copy_plain_words, &d);
    if (!status)
        hw_move_words(cpu, place, raw, d.words, false);
    return status;
}
