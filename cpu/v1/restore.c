/* Undoes differences, one axis at a time, and linear prediction. */
#include "cpu/v1/decoder.h"

typedef struct pass {
    const hw_loops *loops;
    const hw_plane *plane;
    int32_t *keys;
    const uint32_t *residuals;
    int axis;
} pass;

static void restore_segment(const void *context, uint32_t index, uint32_t count)
{
    const pass *p = context;
    p->loops->restore_row(p->plane, p->residuals + index, count, p->keys + index);
}

/* Narrow enough that three lines of a strip stay in the first-level cache. */
enum { COLUMNS_PER_STRIP = 256 };

/* A strip is some neighbouring columns of one segment along the axis. */
static void restore_strips(void *context, uint32_t first, uint32_t end)
{
    const pass *p = context;
    uint32_t extent = p->plane->shape[p->axis], stride = hw_axis_stride(p->plane->shape, p->axis);
    uint32_t across = HW_DIVIDE_UP(stride, COLUMNS_PER_STRIP), segments = HW_DIVIDE_UP(extent, HW_SEGMENT);
    for (uint32_t i = first; i < end; i++) {
        uint32_t column = i % across * COLUMNS_PER_STRIP, line = i / across % segments * HW_SEGMENT;
        p->loops->restore_across(p->keys + (size_t)(i / across / segments * extent + line) * stride + column,
                                 stride, HW_MIN(extent - line, (uint32_t)HW_SEGMENT),
                                 HW_MIN(stride - column, (uint32_t)COLUMNS_PER_STRIP),
                                 p->plane->orders[p->axis]);
    }
}

/* Differences wrap at the plane's width, so the sums are cut to it. */
static void wrap_keys(void *context, uint32_t first, uint32_t end)
{
    const pass *p = context;
    int32_t *keys = p->keys, mask = (int32_t)hw_low_mask(p->plane->bits);
    for (size_t i = first; i < end; i++)
        keys[i] &= mask;
}

void hw_cpu_restore(const hw_cpu *cpu, const hw_plane *plane, const uint32_t *residuals, int32_t *keys)
{
    pass p = {cpu->loops, plane, keys, residuals, 0};
    hw_for_segments(cpu, plane, restore_segment, &p);
    for (p.axis = 0; p.axis < 3 && plane->predictor == HW_DIFFERENCES; p.axis++) {
        uint32_t extent = plane->shape[p.axis], stride = hw_axis_stride(plane->shape, p.axis);
        uint32_t strips = plane->count / extent / stride * HW_DIVIDE_UP(extent, HW_SEGMENT) *
                          HW_DIVIDE_UP(stride, COLUMNS_PER_STRIP);
        if (plane->orders[p.axis] && extent > 1)
            hw_for_ranges(cpu, strips, HW_DIVIDE_UP(HW_TASK_VALUES, plane->count / strips), restore_strips,
                          &p);
    }
    hw_for_ranges(cpu, plane->count, HW_TASK_VALUES, wrap_keys, &p);
}
