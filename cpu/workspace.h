/* Working memory for one unit. Workspaces are kept for reuse, since fresh pages cost more than coding. */
#ifndef H5WARP_CPU_WORKSPACE_H
#define H5WARP_CPU_WORKSPACE_H

#include "base/inline.h"

/* Each coding gives the buffers its own meanings. Those from HW_FIRST_SPARSE_BUFFER on are for sizes that
 * allow for a worst case, of which most is never touched. */
enum { HW_FIRST_SPARSE_BUFFER = 16, HW_BUFFERS = 20 };

typedef struct hw_workspace hw_workspace;

/* NULL when out of memory. */
hw_workspace *hw_take_workspace(void);
void hw_return_workspace(hw_workspace *workspace);

/* One of the workspace's buffers, aligned for vectors. If it has to grow, it loses its contents. */
void *hw_reserve(hw_workspace *workspace, int buffer, size_t size);

#endif
