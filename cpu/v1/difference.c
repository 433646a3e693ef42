#include "cpu/v1/predict.h"

typedef struct pass {
    const hw_stages *stages;
    const hw_plane *plane;
    int32_t *keys;
    uint32_t *residuals;
    bool encoding;
    uint32_t row; /* values in a row; linear prediction sees the plane as one */
    int axis;
} pass;

static void code_segments(void *context, uint32_t first, uint32_t end)
{
    const pass *p = context;
    uint32_t segments = HW_DIVIDE_UP(p->row, HW_SEGMENT);
    for (uint32_t i = first; i < end; i++) {
        uint32_t along = i % segments * HW_SEGMENT, index = i / segments * p->row + along;
        uint32_t count = HW_MIN(p->row - along, (uint32_t)HW_SEGMENT);
        if (p->encoding)
            p->stages->difference(p->plane, p->keys, index, count, p->residuals + index);
        else
            p->stages->restore_row(p->plane, p->residuals + index, count, p->keys + index);
    }
}

static void code_rows(const hw_cpu *cpu, pass *p)
{
    p->row = p->plane->predictor == HW_LINEAR ? p->plane->count : p->plane->shape[3];
    hw_for_ranges(cpu, p->plane->count / p->row * HW_DIVIDE_UP(p->row, HW_SEGMENT),
                  HW_TASK_VALUES / HW_MIN(p->row, (uint32_t)HW_SEGMENT), code_segments, p);
}

void hw_cpu_difference(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals)
{
    code_rows(cpu, &(pass){cpu->stages, plane, (int32_t *)keys, residuals, true, 0, 0});
}

enum { COLUMNS_PER_BLOCK = 256 };

/* A block is some columns of one segment of the lines along the axis. */
static void restore_blocks(void *context, uint32_t first, uint32_t end)
{
    const pass *p = context;
    uint32_t extent = p->plane->shape[p->axis], stride = hw_axis_stride(p->plane->shape, p->axis);
    uint32_t across = HW_DIVIDE_UP(stride, COLUMNS_PER_BLOCK), segments = HW_DIVIDE_UP(extent, HW_SEGMENT);
    for (uint32_t i = first; i < end; i++) {
        uint32_t column = i % across * COLUMNS_PER_BLOCK, line = i / across % segments * HW_SEGMENT;
        p->stages->restore_across(p->keys + (size_t)(i / across / segments * extent + line) * stride + column,
                                  stride, HW_MIN(extent - line, (uint32_t)HW_SEGMENT),
                                  HW_MIN(stride - column, (uint32_t)COLUMNS_PER_BLOCK),
                                  p->plane->orders[p->axis]);
    }
}

static void wrap_keys(void *context, uint32_t first, uint32_t end)
{
    const pass *p = context;
    int32_t *keys = p->keys, mask = (int32_t)hw_low_mask(p->plane->bits);
    for (size_t i = first; i < end; i++)
        keys[i] &= mask;
}

void hw_cpu_restore(const hw_cpu *cpu, const hw_plane *plane, const uint32_t *residuals, int32_t *keys)
{
    pass p = {cpu->stages, plane, keys, (uint32_t *)residuals, false, 0, 0};
    code_rows(cpu, &p);
    for (p.axis = 0; p.axis < 3 && plane->predictor == HW_DIFFERENCES; p.axis++) {
        uint32_t extent = plane->shape[p.axis], stride = hw_axis_stride(plane->shape, p.axis);
        uint32_t blocks = plane->count / extent / stride * HW_DIVIDE_UP(extent, HW_SEGMENT) *
                          HW_DIVIDE_UP(stride, COLUMNS_PER_BLOCK);
        if (plane->orders[p.axis] && extent > 1)
            hw_for_ranges(cpu, blocks, HW_DIVIDE_UP(HW_TASK_VALUES, plane->count / blocks), restore_blocks,
                          &p);
    }
    hw_for_ranges(cpu, plane->count, HW_TASK_VALUES, wrap_keys, &p);
}
