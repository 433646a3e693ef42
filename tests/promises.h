/* The promises of the lossy modes, checked in exact arithmetic and with none of the codec's own. */
#ifndef H5WARP_TESTS_PROMISES_H
#define H5WARP_TESTS_PROMISES_H

#include "tests/samples.h"

/* Whether `decoded` is a fair reading of s->raw, which is what the user wrote. The extremes are promised only
 * for a chunk that was written whole. Complains of the first promise that is broken. */
bool keeps_promises(const sample *s, const uint8_t *decoded, bool written_whole);

#endif
