/* Encodes one unit on the CPU: survey, choose the maps, and for each attempt map, predict, check and
 * entropy code. gpu/v1/schedule.c queues the same steps as kernels. */
#include "cpu/v1/encoder.h"

#include <stdatomic.h>

/* The tasks into which setting the holes' targets is cut, and the symbols that one `excepted` flag covers. */
enum { TARGET_TASKS = 32, MARKED_SYMBOLS = 256 };

typedef struct encoder {
    const hw_cpu *cpu;
    hw_unit unit;
    const uint8_t *raw;
    const void *words;
    int32_t *planes[HW_PLANES];
    uint32_t *residuals;
    uint8_t *symbols;
    atomic_uint exceptions, listed;
    _Atomic int64_t errors;
    hw_plane plane; /* the one being coded */
    int plane_id;
    hw_trials trials;
    uint8_t *tails; /* where they go, or NULL to measure them */
    uint32_t tail_ends[HW_MAX_UNIT_VALUES / HW_TAIL_RUN];
    hw_survey surveys[HW_MAX_TASKS];
    atomic_uint survey_count;
    atomic_bool
        excepted[HW_MAX_UNIT_VALUES / MARKED_SYMBOLS]; /* lets pack_list skip the symbols that are all 0 */
    hw_map_choice choice;
    hw_map_scratch scratch;
    hw_coded_plane coded[HW_PLANES];
    hw_coded_bitmap bitmap;
} encoder;

static hw_unit_range range_of(const encoder *e, uint32_t first, uint32_t count)
{
    const hw_map *map = &e->unit.map;
    return (hw_unit_range){hw_words_at(e->words, map->type, first), e->planes[HW_MAIN] + first,
                           map->low_bits ? e->planes[HW_LOW] + first : NULL, NULL, count};
}

static void survey_range(void *context, uint32_t first, uint32_t end)
{
    encoder *e = context;
    hw_type type = hw_type_of(e->unit.place.kind, e->unit.place.width);
    e->cpu->encoder_loops->survey(&e->surveys[e->survey_count++], type, e->unit.place.fill,
                                  hw_words_at(e->words, type, first), end - first);
}

static void pack_tail_runs(void *context, uint32_t first, uint32_t end)
{
    encoder *e = context;
    const hw_map *map = &e->unit.map;
    for (uint32_t run = first / HW_TAIL_RUN; first < end; first += HW_TAIL_RUN, run++) {
        uint8_t *out = e->tails ? e->tails + (run ? e->tail_ends[run - 1] : 0) : NULL;
        uint32_t size = e->cpu->encoder_loops->pack_tails(map, hw_words_at(e->words, map->type, first),
                                                          HW_MIN(end - first, (uint32_t)HW_TAIL_RUN), out);
        if (!out)
            e->tail_ends[run] = size;
    }
}

static void map_range(void *context, uint32_t first, uint32_t end)
{
    const encoder *e = context;
    hw_unit_range range = range_of(e, first, end - first);
    e->cpu->encoder_loops->map(&e->unit.map, &range);
    if (e->unit.map.kind == HW_MAP_FIXED) /* measured while the words are in the cache */
        pack_tail_runs(context, first, end);
}

static void run_trials(void *context, uint32_t trial, uint32_t end)
{
    encoder *e = context;
    for (; trial < end; trial++)
        if (hw_trial_applies(&e->plane, trial))
            e->cpu->encoder_loops->trial(&e->plane, trial, e->planes[e->plane_id], &e->trials);
}

static void make_keys_exact(void *context, uint32_t first, uint32_t end)
{
    const encoder *e = context;
    int32_t *keys = e->planes[HW_MAIN], median = e->trials.median;
    for (size_t i = first; i < end; i++)
        keys[i] = hw_exact_key(&e->plane, keys[i], median);
}

static void set_hole_targets(void *context, uint32_t task, uint32_t end)
{
    const encoder *e = context;
    for (; task < end; task++)
        hw_set_hole_targets(&e->plane, e->planes[HW_MAIN], task, TARGET_TASKS);
}

/* Lists the values that could complete a complex fill value. */
static void guard_fill(const encoder *e, uint32_t first, uint32_t end, uint32_t counts[2])
{
    for (uint32_t i = first; i < end; i++)
        if (hw_may_become_fill(&e->unit, e->raw, i, hw_word(e->words, e->unit.map.type, i))) {
            counts[0] += !e->symbols[i];
            counts[1] += e->symbols[i] < HW_LISTED;
            e->symbols[i] = HW_LISTED;
        }
}

static void mark_exceptions(encoder *e, uint32_t first, uint32_t end)
{
    static const uint8_t zeros[MARKED_SYMBOLS];
    for (uint32_t count; first < end; first += count) {
        count = HW_MIN(MARKED_SYMBOLS - first % MARKED_SYMBOLS, end - first);
        if (memcmp(e->symbols + first, zeros, count) != 0)
            atomic_store_explicit(&e->excepted[first / MARKED_SYMBOLS], true, memory_order_relaxed);
    }
}

/* Finds each value's symbol from the key that the decoder will have, and counts the exceptions. */
static void check_keys(void *context, uint32_t first, uint32_t count, int32_t *keys)
{
    encoder *e = context;
    hw_unit_range range = range_of(e, first, count);
    uint32_t counts[2] = {0, 0};
    range.main = keys;
    e->errors += e->cpu->encoder_loops->check(&e->unit.map, &range, e->symbols + first, counts);
    if (hw_guards_zero(&e->unit))
        guard_fill(e, first, first + count, counts);
    if (counts[0] && e->unit.map.bitmap_bit)
        counts[0] = hw_remove_bitmap_bits(&e->unit.map, e->symbols + first, count);
    if (counts[0]) {
        e->exceptions += counts[0];
        e->listed += counts[1];
        mark_exceptions(e, first, first + count);
    }
}

static void check_range(void *context, uint32_t first, uint32_t end)
{
    const encoder *e = context;
    check_keys(context, first, end - first, e->planes[HW_MAIN] + first);
}

static void widen_symbols(void *context, uint32_t first, uint32_t end)
{
    const encoder *e = context;
    int32_t *restrict plane = e->planes[HW_SYMBOLS];
    const uint8_t *symbols = e->symbols;
    for (size_t i = first; i < end; i++)
        plane[i] = symbols[i] & ~HW_LISTED;
}

static void difference_segment(const void *context, uint32_t index, uint32_t count)
{
    const encoder *e = context;
    e->cpu->encoder_loops->difference(&e->plane, e->planes[e->plane_id], index, count, e->residuals + index);
}

/* Turns the current plane's keys into residuals. For the main plane, it checks every value too. */
static bool predict(encoder *e)
{
    const hw_cpu *cpu = e->cpu;
    hw_plane *plane = &e->plane;
    bool checks = e->plane_id == HW_MAIN && hw_map_needs_check(&e->unit.map);
    if (plane->predictor == HW_INTERPOLATION && hw_wants_hole_targets(plane))
        hw_for_ranges(cpu, TARGET_TASKS, 1, set_hole_targets, e);
    if (plane->predictor == HW_INTERPOLATION)
        return hw_cpu_interpolate(cpu, plane, e->planes[HW_MAIN], e->residuals,
                                  checks ? &(hw_sink){check_keys, e, e->words, e->unit.map.type} : NULL);
    if (hw_needs_exact_keys(plane)) {
        hw_for_ranges(cpu, plane->count, HW_TASK_VALUES, make_keys_exact, e);
        hw_took_exact_keys(&e->unit, plane);
    }
    hw_for_segments(cpu, plane, difference_segment, e);
    if (checks)
        hw_for_ranges(cpu, plane->count, HW_TASK_VALUES, check_range, e);
    return true;
}

static bool encode_plane(encoder *e, int plane_id, bool inexact)
{
    hw_plane *plane = &e->plane;
    uint32_t *size = &e->unit.sizes[HW_PART_PLANES + plane_id];
    *size = 0;
    e->plane_id = plane_id;
    if (plane_id == HW_MAIN)
        hw_begin_main_plane(plane, &e->unit, inexact);
    else
        hw_begin_plane(plane, &e->unit, plane_id);
    if (!plane->count)
        return true;
    hw_level_scratch scratch;
    if (plane_id == HW_MAIN)
        e->cpu->encoder_loops->plan_levels(plane, e->planes[plane_id], &scratch);
    if (inexact)
        hw_lean_keys(plane, e->planes[plane_id], e->choice.lean);
    hw_for_ranges(e->cpu, plane->level_count ? HW_TRIAL_BANDS + plane->fitted_count : 1, 1, run_trials, e);
    hw_choose_predictor(plane, &e->trials);
    return predict(e) &&
           hw_encode_residuals(e->cpu, plane, plane_id, e->residuals, &e->coded[plane_id], size);
}

/* Turns the sizes of the runs of tails into ends, and returns the size of that part. */
static uint32_t place_tails(encoder *e)
{
    uint32_t runs = HW_DIVIDE_UP(e->cpu->count, HW_TAIL_RUN), total = 0;
    for (uint32_t run = 0; run < runs; run++)
        e->tail_ends[run] = total += e->tail_ends[run];
    return 2 * runs + total;
}

static void pack_tails(encoder *e, uint8_t *out)
{
    uint32_t runs = HW_DIVIDE_UP(e->cpu->count, HW_TAIL_RUN);
    for (size_t run = 0; run < runs; run++)
        hw_store(out + 2 * run, (e->tail_ends[run] - (run ? e->tail_ends[run - 1] : 0)) / 2, 2);
    e->tails = out + 2 * (size_t)runs;
    hw_for_ranges(e->cpu, e->cpu->count, HW_TASK_VALUES, pack_tail_runs, e);
}

static void pack_list(const encoder *e, uint8_t *out)
{
    const hw_unit *unit = &e->unit;
    if (unit->listed)
        out[unit->sizes[HW_PART_LIST] - 1] = 0;
    for (uint32_t first = 0, entry = 0; entry < unit->listed; first += MARKED_SYMBOLS) {
        uint32_t end =
            e->excepted[first / MARKED_SYMBOLS] ? HW_MIN(first + MARKED_SYMBOLS, unit->place.count) : 0;
        for (uint32_t i = first; i < end; i++) {
            /* Skips eight symbols at a time while they are 0. */
            for (uint64_t eight = 0; i + 8 < end && (memcpy(&eight, e->symbols + i, 8), !eight);)
                i += 8;
            if (hw_is_listed(&unit->map, e->symbols[i]))
                hw_write_listed(out, &unit->place, entry++, i, hw_word(e->words, unit->map.type, i));
        }
    }
}

static void pack_unit(encoder *e, uint8_t *out)
{
    hw_unit *unit = &e->unit;
    hw_write_unit_header(unit, out);
    pack_list(e, out + unit->starts[HW_PART_LIST]);
    for (int plane_id = 0; plane_id < HW_PLANES; plane_id++)
        if (hw_unit_has_plane(unit, plane_id))
            hw_pack_plane(e->cpu, &e->coded[plane_id], out + unit->starts[HW_PART_PLANES + plane_id]);
    if (unit->map.kind == HW_MAP_FIXED)
        pack_tails(e, out + unit->starts[HW_PART_TAILS]);
    if (unit->map.bitmap_bit)
        hw_pack_bitmap(&e->bitmap, out + unit->starts[HW_PART_BITMAP]);
}

static bool reserve_plane(encoder *e, int plane_id)
{
    size_t count = hw_plane_capacity(plane_id, e->cpu->count, e->unit.place.width);
    count += plane_id == HW_MAIN ? HW_OVERREAD : 0;
    e->planes[plane_id] = hw_reserve(e->cpu->workspace, HW_BUFFER_PLANES + plane_id, count * sizeof(int32_t));
    return e->planes[plane_id] != NULL;
}

static bool encode_parts(encoder *e, uint32_t rank_limit, bool inexact)
{
    const hw_cpu *cpu = e->cpu;
    hw_unit *unit = &e->unit;
    e->exceptions = e->listed = 0;
    e->tails = NULL;
    memset(e->excepted, 0, HW_DIVIDE_UP(cpu->count, MARKED_SYMBOLS) * sizeof *e->excepted);
    if (rank_limit && !hw_cpu_try_ranks(cpu, &unit->map, rank_limit, e->words, e->planes))
        return false;
    if (unit->map.kind != HW_MAP_RANKS)
        hw_for_ranges(cpu, cpu->count, HW_TASK_VALUES, map_range, e);
    if (!encode_plane(e, HW_MAIN, inexact))
        return false;
    hw_choose_symbols(unit, &e->trials, e->exceptions, e->listed);
    if (unit->map.symbol_plane)
        hw_for_ranges(cpu, cpu->count, HW_TASK_VALUES, widen_symbols, e);
    for (int plane_id = HW_MAIN + 1; plane_id < HW_PLANES; plane_id++)
        if (!encode_plane(e, plane_id, false))
            return false;
    unit->sizes[HW_PART_TAILS] = unit->map.kind == HW_MAP_FIXED ? place_tails(e) : 0;
    return !unit->map.bitmap_bit || hw_encode_bitmap(cpu, unit, e->words, &e->bitmap);
}

/* Codes the unit under one map, and replaces what `out` holds if that is no larger. */
static bool attempt(encoder *e, bool lossy, uint8_t *out, uint32_t *size)
{
    const hw_map_choice *choice = &e->choice;
    e->unit.map = lossy ? choice->lossy : choice->lossless;
    if (hw_unit_has_planes(&e->unit) &&
        !encode_parts(e, lossy ? 0 : choice->rank_limit, lossy && !choice->exact))
        return false;
    uint8_t header[HW_MAX_UNIT_HEADER];
    uint32_t own_size = hw_write_unit_header(&e->unit, header);
    if (hw_attempt_wins(&e->unit, own_size, *size)) {
        pack_unit(e, out);
        *size = own_size;
    }
    return true;
}

/* The last resort: the words as they are. */
static void store_words(encoder *e, uint8_t *out)
{
    const hw_place *place = &e->unit.place;
    hw_type type = hw_type_of(place->kind, place->width);
    out[0] = out[1] = out[hw_raw_unit_size(place) - 1] = HW_MAP_RAW;
    for (uint32_t i = 0; i < place->count; i++)
        hw_store(out + HW_RAW_HEADER + (size_t)i * place->width, hw_word(e->words, type, i), place->width);
}

h5warp_status hw_encode_unit(const hw_cpu *cpu, const hw_place *place, const hw_plan *plan,
                             const uint8_t *raw, uint8_t *out, uint32_t *size)
{
    encoder *e = hw_reserve(cpu->workspace, HW_BUFFER_STATE, sizeof *e);
    void *words = hw_unit_words(cpu, place, raw);
    if (!e || !words)
        return H5WARP_ERROR_MEMORY;
    e->cpu = cpu;
    e->unit = (hw_unit){.place = *place};
    e->raw = raw;
    e->words = words;
    e->residuals = hw_reserve(cpu->workspace, HW_BUFFER_RESIDUALS,
                              HW_ROUND_UP(place->count, HW_GROUP) * sizeof(uint32_t));
    e->symbols = hw_reserve(cpu->workspace, HW_BUFFER_SYMBOLS, place->count);
    bool enough = e->residuals && e->symbols;
    for (int plane_id = 0; plane_id < HW_PLANES; plane_id++)
        enough = enough && reserve_plane(e, plane_id);
    if (!enough)
        return H5WARP_ERROR_MEMORY;

    hw_move_words(cpu, place, (uint8_t *)raw, words, true);
    e->survey_count = 0;
    hw_for_long_ranges(cpu, place->count, HW_TASK_VALUES, survey_range, e);
    for (uint32_t i = 1; i < e->survey_count; i++)
        hw_survey_merge(&e->surveys[0], &e->surveys[i]);
    hw_choose_map(&e->choice, place, plan, &e->surveys[0], words, &e->scratch);

    *size = hw_raw_unit_size(place);
    for (bool again = e->choice.try_lossy; again;) {
        int32_t sum;
        e->errors = 0;
        *size = hw_raw_unit_size(place);
        if (!attempt(e, true, out, size))
            return H5WARP_ERROR_MEMORY;
        again = hw_correct_bias(&e->choice, &e->unit, words, e->errors, &sum);
    }
    if (hw_wants_lossless(&e->choice, &e->unit, *size) && !attempt(e, false, out, size))
        return H5WARP_ERROR_MEMORY;
    if (*size == hw_raw_unit_size(place) && e->unit.map.kind != HW_MAP_CONSTANT)
        store_words(e, out);
    return H5WARP_OK;
}
