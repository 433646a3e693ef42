/* Shuffles and unshuffles bytes on the thread pool. */
#include "base/shuffle.h"

#include "base/inline.h"
#include "base/threads.h"

#include <string.h>

enum {
    TASK_BYTES = 256 << 10, /* enough work to be worth handing to another thread */
    TILE = 256,             /* elements that are transposed at once, within the first-level cache */
    MAX_TILED_SIZE = 16     /* the widest common element, a complex double */
};

typedef struct shuffle_job {
    uint8_t *to;
    const uint8_t *from;
    size_t element_size, elements, task_elements;
    bool undo;
} shuffle_job;

/* With a constant `size`, and planes that are local and a constant distance apart, this vectorises. */
HW_HOT void move_tile(const shuffle_job *job, size_t first, size_t size)
{
    uint8_t planes[MAX_TILED_SIZE][TILE];
    if (job->undo) {
        uint8_t *elements = job->to + first * size;
        for (size_t byte = 0; byte < size; byte++)
            memcpy(planes[byte], job->from + byte * job->elements + first, TILE);
        for (size_t i = 0; i < TILE; i++)
            for (size_t byte = 0; byte < size; byte++)
                elements[i * size + byte] = planes[byte][i];
    } else {
        const uint8_t *elements = job->from + first * size;
        for (size_t i = 0; i < TILE; i++)
            for (size_t byte = 0; byte < size; byte++)
                planes[byte][i] = elements[i * size + byte];
        for (size_t byte = 0; byte < size; byte++)
            memcpy(job->to + byte * job->elements + first, planes[byte], TILE);
    }
}

static void move_any(const shuffle_job *job, size_t first, size_t count)
{
    size_t size = job->element_size;
    for (size_t byte = 0; byte < size; byte++) {
        size_t in_plane = byte * job->elements + first, in_element = first * size + byte;
        uint8_t *to = job->to + (job->undo ? in_element : in_plane);
        const uint8_t *from = job->from + (job->undo ? in_plane : in_element);
        size_t to_step = job->undo ? size : 1, from_step = job->undo ? 1 : size;
        for (size_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step];
    }
}

static void move_task(void *context, size_t index)
{
    const shuffle_job *job = context;
    size_t first = index * job->task_elements, end = first + job->task_elements;
    if (end > job->elements)
        end = job->elements;
    for (; first + TILE <= end; first += TILE) {
        switch (job->element_size) {
        case 2:
            move_tile(job, first, 2);
            break;
        case 4:
            move_tile(job, first, 4);
            break;
        case 8:
            move_tile(job, first, 8);
            break;
        case 16:
            move_tile(job, first, 16);
            break;
        default:
            move_any(job, first, TILE);
        }
    }
    move_any(job, first, end - first);
}

static void move(void *to, const void *from, size_t size, size_t element_size, bool undo)
{
    size_t elements = size / element_size, whole = elements * element_size;
    shuffle_job job = {to, from, element_size, elements, (TASK_BYTES / TILE / element_size + 1) * TILE, undo};
    hw_parallel((elements + job.task_elements - 1) / job.task_elements, move_task, &job);
    memcpy(job.to + whole, job.from + whole, size - whole);
}

void hw_shuffle(void *to, const void *from, size_t size, size_t element_size)
{
    move(to, from, size, element_size, false);
}

void hw_unshuffle(void *to, const void *from, size_t size, size_t element_size)
{
    move(to, from, size, element_size, true);
}
