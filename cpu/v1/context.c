#include "cpu/v1/context.h"

#include "base/threads.h"

/* Under this many values, handing out tasks takes longer than doing them. */
enum { LEAST_SHARED_UNIT = 16384, TASKS_PER_THREAD = 2 };

typedef struct ranges {
    uint32_t count, per_task, tasks, shares;
    hw_range_task *task;
    void *context;
} ranges;

/* A thread takes neighbouring ranges, which share cache lines and rows. */
static void run_share(void *context, size_t share)
{
    const ranges *r = context;
    for (size_t i = share * r->tasks / r->shares; i < (share + 1) * r->tasks / r->shares; i++) {
        uint32_t first = (uint32_t)i * r->per_task;
        r->task(r->context, first, HW_MIN(first + r->per_task, r->count));
    }
}

bool hw_shares_work(const hw_cpu *cpu)
{
    return cpu->count >= LEAST_SHARED_UNIT && hw_pool_size() > 1;
}

static uint32_t most_shares(const hw_cpu *cpu)
{
    return hw_shares_work(cpu) ? (uint32_t)(TASKS_PER_THREAD * hw_pool_size()) : 1;
}

void hw_for_ranges(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task, void *context)
{
    ranges r = {count, per_task, HW_DIVIDE_UP(count, per_task), 1, task, context};
    if (hw_shares_work(cpu))
        r.shares = per_task == 1 ? r.tasks : HW_MIN(r.tasks, most_shares(cpu));
    hw_pool_run_placed(r.shares, run_share, &r);
}

void hw_for_shares(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task, void *context)
{
    uint32_t tasks = HW_DIVIDE_UP(count, per_task), shares = most_shares(cpu);
    hw_for_ranges(cpu, count, per_task * HW_DIVIDE_UP(tasks, shares), task, context);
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
