/* The checksum that ends every stored chunk, whatever its coding. */
#ifndef H5WARP_CPU_CHECKSUM_H
#define H5WARP_CPU_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint32_t hw_crc32c(const void *bytes, size_t size);

/* Appends the checksum of the first `size` bytes, and returns the new size. */
size_t hw_seal(uint8_t *stored, size_t size);

#endif
