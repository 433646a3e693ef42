/* Pairs the objects of a file with those of its copy, and lists how the two differ in all but the values of
 * their datasets: links, types, shapes, virtual mappings, attributes and comments. */
#ifndef H5WARP_TOOLS_VERIFY_PAIRING_H
#define H5WARP_TOOLS_VERIFY_PAIRING_H

#include "tools/file/inventory.h"

typedef struct hw_difference {
    char *place;      /* a path, with the name of an attribute if it is about one */
    const char *what; /* such as "missing" */
} hw_difference;

typedef struct hw_pairing {
    /* By the original object's index. NULL if the copy lacks it, or has it with another type or shape. */
    const hw_object **counterparts;
    hw_difference *differences;
    size_t difference_count;
} hw_pairing;

/* Dies of anything in either file that cannot be opened. */
hw_pairing hw_pair_files(const hw_inventory *original, const hw_inventory *copy);
void hw_free_pairing(hw_pairing *pairing);

#endif
