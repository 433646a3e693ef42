/* The arguments of h5warp_write or h5warp_read, with the options resolved. */
#ifndef H5WARP_DATASET_REQUEST_H
#define H5WARP_DATASET_REQUEST_H

#include "dataset/box.h"
#include "h5warp_dataset.h"
#include "hdf5/calls.h"

/* H5S_BLOCK, which the headers of HDF5 1.10 lack: the buffer holds the selected elements and no others. */
#define HW_DENSE_SPACE ((hid_t)1)

typedef struct hw_request {
    const hw_calls *h5;
    bool writing;
    hid_t dataset, memory_type, memory_space, file_space, transfer_list;
    uint8_t *buffer;
    int device; /* where the buffer is: a GPU or HW_ON_HOST */
    void *stream;
    size_t memory_limit;
    h5warp_settings settings;
    h5warp_report *report; /* never NULL */
} hw_request;

#endif
