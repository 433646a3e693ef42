/* `h5warp run` notes in a dataset's cd_values that h5warp stands in for the filters that the program set, and
 * which those were. Later runs can so show the program its own filters too. docs/cd-values.md has the bits.
 */
#ifndef H5WARP_HDF5_STAND_IN_H
#define H5WARP_HDF5_STAND_IN_H

/* A setting gives the note as its fourth value, under this tag ("RU"). It is stored in the high half of a
 * slot that a dataset of one field leaves free. A note is never 0. */
enum {
    HW_STAND_IN_TAG = 0x5255,
    HW_STAND_IN_GIVEN_SLOT = 3,
    HW_STAND_IN_STORED_SLOT = 11,
    HW_STAND_IN_BITS = 16,
    HW_STAND_IN_MASK = (1 << HW_STAND_IN_BITS) - 1
};

#endif
