/* The CPU back end. It codes one chunk of numeric fields, on all the pool's threads. */
#ifndef H5WARP_CPU_CPU_H
#define H5WARP_CPU_CPU_H

#include "encoder/probe/hints.h"

/* `stored` has space for h5warp_encode_bound() bytes. */
h5warp_status hw_cpu_encode(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size);

/* What the probe finds in a chunk of any layout. */
hw_hints hw_cpu_probe(const hw_plan *plan, const uint8_t *raw);

/* Writes a whole chunk by HW_METHOD_STORED or HW_METHOD_CONSTANT, and returns its size. */
size_t hw_cpu_store(const hw_plan *plan, hw_method method, const uint8_t *raw, uint8_t *stored);

/* Decodes a body that is stored, constant or coded. The caller has checked the header and the checksum. */
h5warp_status hw_cpu_decode(const hw_plan *plan, hw_method method, const uint8_t *body, size_t body_size,
                            uint8_t *raw);

/* The same for the fast level. Decoding takes the whole chunk, and its size without the checksum. */
h5warp_status hw_cpu_encode_fast(const hw_plan *plan, const uint8_t *raw, uint8_t *stored,
                                 size_t *stored_size);
h5warp_status hw_cpu_decode_fast(const hw_plan *plan, const uint8_t *stored, size_t size, uint8_t *raw);

/* Frees the working memory that is kept for reuse. */
void hw_cpu_release_memory(void);

/* Selects an instruction set, counting from the scalar reference. Past the last that the processor has, it
 * selects that one and returns false. It is for tests, and not while a chunk is being coded. */
bool hw_cpu_use_set(int set);

/* The instruction set in use. */
const char *hw_cpu_vectors(void);

#endif
