/* Uses libh5warp.dll with no plugin, and leaves its last chunk for HDF5 to store as the process ends. */
#include "h5warp.h"
#include "h5warp_dataset.h"

#include <stdio.h>

/* The headers are HDF5 2's and the DLL is older. Of what this program uses, only the start-up differs. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN H5open(),

enum { EDGE = 512 };

static float written[2][EDGE][EDGE], found[2][EDGE][EDGE];

int main(void)
{
    for (int i = 0; i < 2 * EDGE * EDGE; i++)
        written[i / EDGE / EDGE][i / EDGE % EDGE][i % EDGE] = (float)i;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE), access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk(creation, 3, (hsize_t[]){1, EDGE, EDGE});
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, 2 * sizeof written,
                       H5D_CHUNK_CACHE_W0_DEFAULT);
    if (H5Zregister(h5warp_filter_class()) < 0 || h5warp_set_lossless(creation) < 0)
        return 1;
    hid_t file = H5Fcreate("program.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){2, EDGE, EDGE}, NULL), type = H5T_NATIVE_FLOAT;
    hid_t batched = H5Dcreate2(file, "batched", type, space, H5P_DEFAULT, creation, access);
    hid_t unclosed = H5Dcreate2(file, "unclosed", type, space, H5P_DEFAULT, creation, access);

    h5warp_system system;
    if (h5warp_write(batched, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, written, NULL) ||
        h5warp_read(batched, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found, NULL) || h5warp_probe(&system)) {
        fprintf(stderr, "%s\n", h5warp_last_error());
        return 1;
    }
    printf("%s %d\n", system.vectors, system.threads);
    return H5Dwrite(unclosed, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) < 0;
}
