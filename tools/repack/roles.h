/* Tells a file's data from the datasets that locate, label or index it. */
#ifndef H5WARP_TOOLS_REPACK_ROLES_H
#define H5WARP_TOOLS_REPACK_ROLES_H

#include "tools/file/inventory.h"

/* Of two roles, an object has the later one. */
typedef enum hw_role {
    HW_ROLE_DATA,
    HW_ROLE_FLAGS,      /* its values are categories, not quantities */
    HW_ROLE_COORDINATE, /* it describes the grid: an axis, cell bounds, cell areas, the terms of a formula */
    HW_ROLE_PYTABLES_TABLE,
    HW_ROLE_PYTABLES_INDEX
} hw_role;

/* The role of each object, by its index. To be freed. */
hw_role *hw_find_roles(const hw_inventory *inventory);

#endif
