/* Working memory for one unit. Workspaces are kept for reuse, since fresh pages cost more than coding. */
#ifndef H5WARP_CPU_WORKSPACE_H
#define H5WARP_CPU_WORKSPACE_H

#include "format/v1/unit.h"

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
    HW_BUFFER_PLANES,
    HW_BUFFER_STREAMS = HW_BUFFER_PLANES + HW_PLANES,
    HW_BUFFERS = HW_BUFFER_STREAMS + HW_PLANES
} hw_buffer;

typedef struct hw_workspace hw_workspace;

/* NULL when out of memory. */
hw_workspace *hw_take_workspace(void);
void hw_return_workspace(hw_workspace *workspace);

/* One of the workspace's buffers, aligned for vectors. If it has to grow, it loses its contents. */
void *hw_reserve(hw_workspace *workspace, int buffer, size_t size);

#endif
