/* The filter's parameters as HDF5 stores them: three slots that the user gives, and seventeen that describe
 * the dataset. docs/cd-values.md specifies them. Nothing here calls HDF5. */
#ifndef H5WARP_HDF5_CD_VALUES_H
#define H5WARP_HDF5_CD_VALUES_H

#include "base/fletcher32.h"
#include "h5warp.h"

#include <math.h>
#include <stdbool.h>

/* What the filters in front make of a chunk, apart from shuffling it. The numbers are stored. */
typedef enum hw_input {
    HW_INPUT_ARRAY = 0,       /* the chunk itself */
    HW_INPUT_CHECKSUMMED = 1, /* the chunk and its Fletcher32, which is stored as it is after the stream */
    HW_INPUT_BYTES = 2        /* anything, of any length; only the mode of `params` is valid */
} hw_input;

/* Where a lossy dataset's setting comes from. The numbers are stored. */
typedef enum hw_origin {
    HW_ORIGIN_PROGRAM =
        0, /* a program asked for it, so the datasets that are modelled on this one get it too */
    HW_ORIGIN_REPACK = 1,    /* repack or run gave it to this dataset alone */
    HW_ORIGIN_INHERITED = 2, /* from a repacked dataset: the values may have its loss, and get no more */
    HW_ORIGIN_REPACKING = 3  /* never stored: one of them is about to create the dataset */
} hw_origin;

typedef struct hw_filter_settings {
    h5warp_params params;  /* with the mode in effect, which is lossless for most types */
    h5warp_settings codec; /* the level and the valid limits */
    hw_origin origin;
    hw_input input;
    /* The element size of a shuffle in front, or 0. The filter undoes it, so the stored bytes are the same
     * with and without, and direct chunk I/O has no need to shuffle. */
    uint32_t shuffle_size;
    bool checksum_shuffled; /* the Fletcher32 in front comes before the shuffle, as in netCDF */
    unsigned stand_in;      /* see hdf5/stand_in.h; it is stored, but not read back */
} hw_filter_settings;

/* The fill value of every netCDF float and double variable that names none; the same number in both types. */
#define HW_NETCDF_DEFAULT_FILL 9.969209968386869e36

/* Whether netCDF gives this fill value to the variables of a type, be it a float or an integer. */
bool hw_is_netcdf_default(const h5warp_field *field, double fill);

/* What a bound must not change the meaning of, in a dataset of real numbers. Each is NaN if there is none. */
typedef struct hw_guards {
    double missing_value; /* it comes back exactly, and no other value turns into it */
    double valid_min, valid_max;
} hw_guards;

#define HW_NO_GUARDS ((hw_guards){NAN, NAN, NAN})

/* Writes a setting as a user would give it, and returns the number of values. `guards` may be NULL. */
size_t hw_write_request(h5warp_mode mode, double bound, const hw_guards *guards,
                        unsigned values[H5WARP_MAX_CD_VALUES]);

/* Makes a lossy setting, with guards or from a dataset, one for repack to create a dataset with. A bound that
 * was `inherited` stays so. Returns the new number of values. */
size_t hw_mark_as_repacking(size_t count, bool inherited, unsigned values[H5WARP_MAX_CD_VALUES]);

/* The origin of a dataset that is created with these values. */
hw_origin hw_origin_of_new_dataset(size_t count, const unsigned *values);

/* Reads the mode and bound that the user asked for, or names the cause and the cure of a bad setting. */
h5warp_status hw_read_request(size_t count, const unsigned *values, h5warp_mode *mode, double *bound);

/* The level that a setting asks for, be it a user's or a stored one. */
h5warp_level hw_requested_level(size_t count, const unsigned *values);

/* The note that a setting of the launcher's carries, or 0. */
unsigned hw_read_stand_in(size_t count, const unsigned *values);

/* Adds the guards that `values` carry, be they a user's or another dataset's, to `settings`, which describe a
 * new dataset and hold its declared fill value. */
h5warp_status hw_apply_guards(size_t count, const unsigned *values, hw_filter_settings *settings);

/* Fills the slots after the user's three, which must hold the request that `settings` came from. */
void hw_write_settings(const hw_filter_settings *settings, unsigned values[H5WARP_MAX_CD_VALUES]);

/* Reads a dataset's stored values. HDF5 stores the user's bare values for variable-length types, and those
 * give HW_INPUT_BYTES. The result passes h5warp_check_params() unless it is HW_INPUT_BYTES. */
h5warp_status hw_read_settings(size_t count, const unsigned *values, hw_filter_settings *settings);

#endif
