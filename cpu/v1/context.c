/* Spreads the work on a chunk over the threads, by units and within each unit, and moves a unit's values
 * between the chunk and an array of words. */
#include "cpu/v1/context.h"

#include "base/os.h"
#include "base/threads.h"
#include "cpu/instruction_set.h"

#include <stdatomic.h>

/* Under so many values, handing out tasks takes longer than doing them. Two tasks for each thread let a
 * fast thread make up for a slow one. */
enum { MIN_THREADED_UNIT = 16384, TASKS_PER_THREAD = 2 };

typedef struct ranges {
    uint32_t count, per_task, tasks, batches;
    hw_range_task *task;
    void *context;
} ranges;

/* A thread takes a batch of neighbouring ranges, which share cache lines and rows. */
static void run_batch(void *context, size_t batch)
{
    const ranges *r = context;
    for (size_t i = batch * r->tasks / r->batches; i < (batch + 1) * r->tasks / r->batches; i++) {
        uint32_t first = (uint32_t)i * r->per_task;
        r->task(r->context, first, HW_MIN(first + r->per_task, r->count));
    }
}

bool hw_uses_threads(const hw_cpu *cpu)
{
    return cpu->count >= MIN_THREADED_UNIT && hw_thread_count() > 1;
}

static uint32_t max_batches(const hw_cpu *cpu)
{
    return hw_uses_threads(cpu) ? (uint32_t)(TASKS_PER_THREAD * hw_thread_count()) : 1;
}

void hw_for_ranges(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task, void *context)
{
    ranges r = {count, per_task, HW_DIVIDE_UP(count, per_task), 1, task, context};
    if (hw_uses_threads(cpu))
        r.batches = per_task == 1 ? r.tasks : HW_MIN(r.tasks, max_batches(cpu));
    hw_parallel_with_affinity(r.batches, run_batch, &r);
}

void hw_for_long_ranges(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task,
                        void *context)
{
    uint32_t tasks = HW_DIVIDE_UP(count, per_task), batches = max_batches(cpu);
    hw_for_ranges(cpu, count, per_task * HW_DIVIDE_UP(tasks, batches), task, context);
}

typedef struct segments {
    uint32_t row; /* values in a row */
    hw_segment_task *task;
    const void *context;
} segments;

static void run_segments(void *context, uint32_t first, uint32_t end)
{
    const segments *s = context;
    uint32_t per_row = HW_DIVIDE_UP(s->row, HW_SEGMENT);
    for (uint32_t i = first; i < end; i++) {
        uint32_t along = i % per_row * HW_SEGMENT;
        s->task(s->context, i / per_row * s->row + along, HW_MIN(s->row - along, (uint32_t)HW_SEGMENT));
    }
}

void hw_for_segments(const hw_cpu *cpu, const hw_plane *plane, hw_segment_task *task, const void *context)
{
    uint32_t row = plane->predictor == HW_LINEAR ? plane->count : plane->shape[3];
    hw_for_ranges(cpu, plane->count / row * HW_DIVIDE_UP(row, HW_SEGMENT),
                  HW_TASK_VALUES / HW_MIN(row, (uint32_t)HW_SEGMENT), run_segments,
                  &(segments){row, task, context});
}

/* A workspace takes about so many bytes for each 32-bit value. A chunk's workspaces together may take so many
 * times its size, plus an allowance that lets a small chunk use several threads. */
enum { WORKSPACE_BYTES_PER_VALUE = 24, WORKSPACES_PER_CHUNK = 5, WORKSPACE_ALLOWANCE = 48 << 20 };

typedef struct units {
    const hw_plan *plan;
    hw_unit_task *task;
    void *context;
    atomic_uint next;
    _Atomic h5warp_status status;
} units;

static void run_units(void *context, size_t worker)
{
    (void)worker;
    units *u = context;
    hw_cpu cpu = {.loops = HW_FOR_INSTRUCTION_SET(hw_scalar_loops(), hw_vector_loops(), hw_wide_loops()),
                  .workspace = hw_take_workspace()};
    h5warp_status status = cpu.workspace ? H5WARP_OK : H5WARP_ERROR_MEMORY;
    for (uint32_t unit; !status && !u->status && (unit = u->next++) < u->plan->units;) {
        hw_place place = hw_plan_place(u->plan, unit);
        cpu.count = place.count;
        status = u->task(u->context, &cpu, &place, unit);
    }
    if (status)
        u->status = status;
    if (cpu.workspace)
        hw_return_workspace(cpu.workspace);
}

/* As many units go side by side as the limit on memory allows. Spare threads help within each. */
h5warp_status hw_for_units(const hw_plan *plan, hw_unit_task *task, void *context)
{
    units u = {.plan = plan, .task = task, .context = context};
    size_t workspace = (size_t)plan->box_values * WORKSPACE_BYTES_PER_VALUE * (plan->widest == 8 ? 2 : 1);
    size_t workers = (WORKSPACES_PER_CHUNK * plan->raw_size + WORKSPACE_ALLOWANCE) / workspace;
    workers = HW_MIN(workers, (size_t)HW_MIN(plan->units, (uint32_t)hw_thread_count()));
    hw_float_mode theirs = hw_use_default_float_mode();
    hw_parallel(HW_MAX(workers, (size_t)1), run_units, &u);
    hw_restore_float_mode(&theirs);
    return u.status;
}

void *hw_unit_words(const hw_cpu *cpu, const hw_place *place, const uint8_t *raw)
{
    if (place->dense && (uintptr_t)raw % place->width == 0)
        return (uint8_t *)raw + place->start;
    return hw_reserve(cpu->workspace, HW_BUFFER_WORDS, (size_t)place->count * HW_MAX(place->width, 4));
}

typedef struct move {
    const hw_place *place;
    uint8_t *raw;
    void *words;
    bool to_words;
} move;

HW_HOT void move_run(const move *m, int width, size_t stride, bool swap, uint8_t *bytes, uint32_t first,
                     size_t count)
{
    hw_type type = hw_type_of(H5WARP_UNSIGNED, width);
    void *words = hw_words_at(m->words, type, first);
    if (m->to_words)
        for (size_t i = 0; i < count; i++) {
            uint64_t word = 0;
            memcpy(&word, bytes + i * stride, (size_t)width);
            hw_set_word(words, type, (uint32_t)i, swap ? hw_swap_bytes(word, width) : word);
        }
    else
        for (size_t i = 0; i < count; i++) {
            uint64_t word = hw_word(words, type, (uint32_t)i);
            word = swap ? hw_swap_bytes(word, width) : word;
            memcpy(bytes + i * stride, &word, (size_t)width);
        }
}

/* Row by row. The width is a constant, and the common case gets a constant stride too, so that it
 * vectorises. */
HW_HOT void move_values(const move *m, int width, uint32_t first, uint32_t end)
{
    const hw_place *place = m->place;
    for (uint32_t count; first < end; first += count) {
        count = HW_MIN(place->shape[3] - first % place->shape[3], end - first);
        uint8_t *bytes = m->raw + hw_place_offset(place, first);
        if (place->stride[3] == (uint32_t)width && !place->big_endian)
            move_run(m, width, (size_t)width, false, bytes, first, count);
        else
            move_run(m, width, place->stride[3], place->big_endian, bytes, first, count);
    }
}

static void move_range(void *context, uint32_t first, uint32_t end)
{
    const move *m = context;
    if (m->place->width == 1)
        move_values(m, 1, first, end);
    else if (m->place->width == 2)
        move_values(m, 2, first, end);
    else if (m->place->width == 4)
        move_values(m, 4, first, end);
    else
        move_values(m, 8, first, end);
}

void hw_move_words(const hw_cpu *cpu, const hw_place *place, uint8_t *raw, void *words, bool to_words)
{
    if (words != raw + place->start)
        hw_for_ranges(cpu, place->count, HW_TASK_VALUES, move_range, &(move){place, raw, words, to_words});
}
