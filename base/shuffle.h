/* HDF5's shuffle filter and its inverse. Shuffled data holds the first byte of every element, then every
 * second byte, and so on; bytes left over after the last whole element stay at the end. */
#ifndef H5WARP_BASE_SHUFFLE_H
#define H5WARP_BASE_SHUFFLE_H

#include <stddef.h>

/* `to` and `from` hold `size` bytes each, and do not overlap. */
void hw_shuffle(void *to, const void *from, size_t size, size_t element_size);
void hw_unshuffle(void *to, const void *from, size_t size, size_t element_size);

#endif
