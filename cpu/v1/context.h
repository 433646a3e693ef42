/* What the steps of coding a unit on the CPU have in common: their state, and ways to spread a loop over
 * the pool's threads. */
#ifndef H5WARP_CPU_V1_CONTEXT_H
#define H5WARP_CPU_V1_CONTEXT_H

#include "cpu/v1/loops.h"
#include "cpu/workspace.h"

/* What format 1 keeps in a workspace's buffers. */
typedef enum hw_buffer {
    HW_BUFFER_STATE,
    HW_BUFFER_WORDS,
    HW_BUFFER_RESIDUALS,
    HW_BUFFER_SYMBOLS,
    HW_BUFFER_TOKENS,
    HW_BUFFER_TABLES,
    HW_BUFFER_RANKS,
    HW_BUFFER_LEVELS,
    HW_BUFFER_BITMAP,
    HW_BUFFER_PLANES,                           /* one for each plane */
    HW_BUFFER_STREAMS = HW_FIRST_SPARSE_BUFFER, /* likewise */
} hw_buffer;

_Static_assert(HW_BUFFER_PLANES + HW_PLANES <= HW_BUFFER_STREAMS &&
                   HW_BUFFER_STREAMS + HW_PLANES <= HW_BUFFERS,
               "a workspace has too few buffers");

typedef struct hw_cpu {
    const hw_loops *loops;
    const struct hw_encoder_loops *encoder_loops; /* NULL when decoding */
    hw_workspace *workspace;
    uint32_t count; /* the unit's values */
} hw_cpu;

/* Values in a task: enough to be worth handing over, and a multiple of every run and segment. */
#define HW_TASK_VALUES 4096
#define HW_MAX_TASKS (HW_MAX_UNIT_VALUES / HW_TASK_VALUES)

typedef void hw_range_task(void *context, uint32_t first, uint32_t end);

/* Cuts `count` items into ranges of `per_task`, and runs them on the pool if the unit is large enough. */
void hw_for_ranges(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task, void *context);

/* The same, but with ranges that are a multiple of `per_task` and as few as keep the threads busy. It is
 * for tasks that are slow to start. */
void hw_for_long_ranges(const hw_cpu *cpu, uint32_t count, uint32_t per_task, hw_range_task *task,
                        void *context);

/* Whether other threads help with this unit. */
bool hw_uses_threads(const hw_cpu *cpu);

/* Receives a plane's keys as the decoder has them, `count` at a time from position `first`, while they are
 * still in the cache. Several threads call it at once. */
typedef struct hw_sink {
    void (*take)(void *context, uint32_t first, uint32_t count, int32_t *keys);
    void *context;
    const void *words; /* the unit's, which it will read or write; they are prefetched */
    hw_type type;
} hw_sink;

/* Values that interpolation may read past the keys, or past the residuals that it decodes. */
#define HW_OVERREAD 32

/* Encodes `keys` as residuals, or without keys decodes the residuals. The sink, if there is one, gets the
 * decoder's keys either way. False means out of memory. */
bool hw_cpu_interpolate(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals,
                        const hw_sink *sink);

typedef h5warp_status hw_unit_task(void *context, hw_cpu *cpu, const hw_place *place, uint32_t unit);

/* Runs a task for each unit of a chunk, several at a time, and stops at the first failure. */
h5warp_status hw_for_units(const hw_plan *plan, hw_unit_task *task, void *context);

typedef void hw_segment_task(const void *context, uint32_t index, uint32_t count);

/* Runs a task for each segment of each row of a plane. Linear prediction sees the plane as one row. */
void hw_for_segments(const hw_cpu *cpu, const hw_plane *plane, hw_segment_task *task, const void *context);

/* A unit's values as words: the chunk itself where they lie that way, else a buffer. NULL without memory. */
void *hw_unit_words(const hw_cpu *cpu, const hw_place *place, const uint8_t *raw);

/* Copies between the chunk and those words, unless they are one. */
void hw_move_words(const hw_cpu *cpu, const hw_place *place, uint8_t *raw, void *words, bool to_words);

#endif
