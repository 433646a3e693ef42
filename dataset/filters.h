/* Recognises the filter pipelines that the dataset calls can run themselves. */
#ifndef H5WARP_DATASET_FILTERS_H
#define H5WARP_DATASET_FILTERS_H

#include "codec/coding.h"
#include "dataset/request.h"

typedef struct hw_filters {
    hw_coding *coding; /* stands for every filter but a Fletcher32 at the end; the caller frees it */
    /* Each filter's bit in a chunk's filter mask, or 0 if the pipeline lacks it. */
    uint32_t first_fletcher32, shuffle, gzip, last_fletcher32;
} hw_filters;

/* False for a pipeline that only HDF5 can run. */
bool hw_read_filters(const hw_request *request, hid_t creation, size_t chunk_bytes, hw_filters *filters);

/* Decodes a chunk of a gzip dataset on this thread, leaving out the filters that `mask` names. */
h5warp_status hw_decode_masked_gzip(const hw_filters *filters, uint32_t mask, const uint8_t *stored,
                                    size_t stored_size, uint8_t *raw);

#endif
