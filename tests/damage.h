/* Damaged chunks that get past the checksum. */
#ifndef H5WARP_TESTS_DAMAGE_H
#define H5WARP_TESTS_DAMAGE_H

#include "tests/backends.h"

/* Makes the checksum right, and that of a chunk nested in this one. */
void reseal(bytes stored);

/* Whether the GPU accepts a numeric chunk just when the CPU does. Complains if not. */
bool gpu_judges_alike(const sample *s, const hw_plan *plan, bytes stored);

#endif
