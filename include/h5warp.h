/* The h5warp filter for HDF5.
 *
 * The h5warp_set_ calls need no library but HDF5, which loads the plugin from HDF5_PLUGIN_PATH. The other
 * calls need libh5warp. */
#ifndef H5WARP_H
#define H5WARP_H

#include "h5warp_codec.h"

#include <hdf5.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From HDF5's private range. */
#define H5WARP_FILTER_ID 41700

/* The most cd_values that a dataset stores. */
#define H5WARP_MAX_CD_VALUES 20

/* The first of the cd_values, and the two that follow it. */
enum {
    H5WARP_CD_LOSSLESS = 0,
    H5WARP_CD_ABSOLUTE_DECIMAL = 1, /* digits, decimals: the bound is digits / 10^decimals */
    H5WARP_CD_RELATIVE_DECIMAL = 2,
    H5WARP_CD_ABSOLUTE_DOUBLE = 3, /* the low and the high word of a double */
    H5WARP_CD_RELATIVE_DOUBLE = 4,
    H5WARP_CD_FAST = 16,    /* added to any of those, it chooses the fast level */
    H5WARP_CD_INTEGERS = 32 /* added, it lets the bound apply to an integer type too */
};

/* ---- Setting the filter ---- */

/* Adds the filter to a dataset creation property list, or changes its setting if it is there already.
 * Returns a negative number on failure. The bound is checked when the dataset is created.
 *
 * The filter is mandatory, so that a missing plugin is an error and not an uncompressed file. */
static inline herr_t h5warp_set_filter(hid_t dcpl, h5warp_mode mode, double bound)
{
    unsigned values[3] = {H5WARP_CD_LOSSLESS, 0, 0};
    uint64_t bits;
    int index = H5Pget_nfilters(dcpl);
    if (index < 0 || (unsigned)mode > H5WARP_RELATIVE)
        return -1;
    if (mode != H5WARP_LOSSLESS) {
        memcpy(&bits, &bound, sizeof bits);
        values[0] = mode == H5WARP_ABSOLUTE ? H5WARP_CD_ABSOLUTE_DOUBLE : H5WARP_CD_RELATIVE_DOUBLE;
        values[1] = (unsigned)(bits & 0xFFFFFFFFu);
        values[2] = (unsigned)(bits >> 32);
    }
    while (index-- > 0)
        if (H5Pget_filter2(dcpl, (unsigned)index, NULL, NULL, NULL, 0, NULL, NULL) == H5WARP_FILTER_ID)
            return H5Pmodify_filter(dcpl, H5WARP_FILTER_ID, H5Z_FLAG_MANDATORY, 3, values);
    return H5Pset_filter(dcpl, H5WARP_FILTER_ID, H5Z_FLAG_MANDATORY, 3, values);
}

static inline herr_t h5warp_set_lossless(hid_t dcpl)
{
    return h5warp_set_filter(dcpl, H5WARP_LOSSLESS, 0);
}

/* |error| <= bound */
static inline herr_t h5warp_set_absolute(hid_t dcpl, double bound)
{
    return h5warp_set_filter(dcpl, H5WARP_ABSOLUTE, bound);
}

/* |error| <= bound * |value| */
static inline herr_t h5warp_set_relative(hid_t dcpl, double bound)
{
    return h5warp_set_filter(dcpl, H5WARP_RELATIVE, bound);
}

/* Adds H5WARP_CD_FAST or H5WARP_CD_INTEGERS to the setting that one of the calls above has made, or takes it
 * away. Each of those clears both, so this comes after it. Returns a negative number on failure. */
static inline herr_t h5warp_set_option(hid_t dcpl, unsigned option, int wanted)
{
    unsigned flags, values[H5WARP_MAX_CD_VALUES] = {0};
    size_t count = H5WARP_MAX_CD_VALUES;
    if (H5Pget_filter_by_id2(dcpl, H5WARP_FILTER_ID, &flags, &count, values, 0, NULL, NULL) < 0 ||
        count > H5WARP_MAX_CD_VALUES)
        return -1;
    values[0] = wanted ? values[0] | option : values[0] & ~option;
    return H5Pmodify_filter(dcpl, H5WARP_FILTER_ID, flags, count ? count : 1, values);
}

static inline herr_t h5warp_set_level(hid_t dcpl, h5warp_level level)
{
    if ((unsigned)level > H5WARP_LEVEL_FAST)
        return -1;
    return h5warp_set_option(dcpl, H5WARP_CD_FAST, level == H5WARP_LEVEL_FAST);
}

/* Whether the bound also applies if the dataset's type is an integer. */
static inline herr_t h5warp_set_integers(hid_t dcpl, int bounded)
{
    return h5warp_set_option(dcpl, H5WARP_CD_INTEGERS, bounded);
}

/* ---- Reading a dataset's setting ---- */

/* Turns cd_values, as H5Pget_filter_by_id2 gives them, into the mode and bound in effect. A dataset whose
 * type no lossy mode applies to is H5WARP_LOSSLESS, with a bound of 0, whatever was asked for. */
H5WARP_API h5warp_status h5warp_parse_cd_values(size_t count, const unsigned *values, h5warp_mode *mode,
                                                double *bound);

/* ---- Registering the filter without the plugin ---- */

/* What H5Zregister takes. It serves any shared copy of HDF5, and several at once. */
H5WARP_API const H5Z_class2_t *h5warp_filter_class(void);

typedef struct h5warp_function {
    const char *name;
    void (*address)(void);
} h5warp_function;

/* Names the functions of a statically linked HDF5, which cannot be looked up. The list ends with a NULL
 * name, and must last as long as the process. h5warp_register() calls this. */
H5WARP_API void h5warp_link_hdf5(const h5warp_function *functions);

/* For bindings to other languages: a function of the shared HDF5 that the code at an address belongs to or is
 * linked with, or NULL. That copy of HDF5 then stays loaded. */
H5WARP_API void *h5warp_find_hdf5_function(const void *code, const char *name);

/* The HDF5 functions that the filter calls. Programs have these lists compiled in, so later releases must be
 * able to do without any function that they add. */
#define H5WARP_HDF5_FUNCTIONS(X)                                                                             \
    X(H5allocate_memory)                                                                                     \
    X(H5free_memory)                                                                                         \
    X(H5Ecreate_msg)                                                                                         \
    X(H5Epush2)                                                                                              \
    X(H5Eregister_class)                                                                                     \
    X(H5Pfill_value_defined)                                                                                 \
    X(H5Pget_chunk)                                                                                          \
    X(H5Pget_fill_value)                                                                                     \
    X(H5Pget_filter2)                                                                                        \
    X(H5Pget_nfilters)                                                                                       \
    X(H5Pmodify_filter)                                                                                      \
    X(H5Tclose)                                                                                              \
    X(H5Tget_array_dims2)                                                                                    \
    X(H5Tget_class)                                                                                          \
    X(H5Tget_ebias)                                                                                          \
    X(H5Tget_fields)                                                                                         \
    X(H5Tget_member_name)                                                                                    \
    X(H5Tget_member_offset)                                                                                  \
    X(H5Tget_member_type)                                                                                    \
    X(H5Tget_nmembers)                                                                                       \
    X(H5Tget_norm)                                                                                           \
    X(H5Tget_order)                                                                                          \
    X(H5Tget_sign)                                                                                           \
    X(H5Tget_size)                                                                                           \
    X(H5Tget_super)

/* The further ones that h5warp_write and h5warp_read call, and those that not every HDF5 has. */
#define H5WARP_HDF5_DATASET_FUNCTIONS(X)                                                                     \
    X(H5Dget_chunk_storage_size)                                                                             \
    X(H5Dget_create_plist)                                                                                   \
    X(H5Dget_space)                                                                                          \
    X(H5Dget_type)                                                                                           \
    X(H5Dread)                                                                                               \
    X(H5Dwrite)                                                                                              \
    X(H5Dwrite_chunk)                                                                                        \
    X(H5Eget_auto2)                                                                                          \
    X(H5Eset_auto2)                                                                                          \
    X(H5Ewalk2)                                                                                              \
    X(H5Fget_intent)                                                                                         \
    X(H5Idec_ref)                                                                                            \
    X(H5Iget_file_id)                                                                                        \
    X(H5Pget_chunk_opts)                                                                                     \
    X(H5Pget_data_transform)                                                                                 \
    X(H5Pget_edc_check)                                                                                      \
    X(H5Pget_fill_time)                                                                                      \
    X(H5Screate_simple)                                                                                      \
    X(H5Sget_select_bounds)                                                                                  \
    X(H5Sget_select_npoints)                                                                                 \
    X(H5Sget_select_type)                                                                                    \
    X(H5Sget_simple_extent_dims)                                                                             \
    X(H5Sselect_hyperslab)                                                                                   \
    X(H5Sselect_valid)                                                                                       \
    X(H5Tcopy)                                                                                               \
    X(H5Tequal)                                                                                              \
    X(H5Tis_variable_str)                                                                                    \
    X(H5Tset_order)                                                                                          \
    X(H5Zregister)
#if H5_VERS_MAJOR >= 2
#define H5WARP_HDF5_RELEASE_FUNCTIONS(X) X(H5Dread_chunk2) X(H5Sselect_project_intersection)
#elif H5_VERSION_GE(1, 10, 7)
#define H5WARP_HDF5_RELEASE_FUNCTIONS(X) X(H5Dread_chunk) X(H5Sselect_project_intersection)
#else
#define H5WARP_HDF5_RELEASE_FUNCTIONS(X) X(H5Dread_chunk)
#endif
#ifdef H5_HAVE_PARALLEL
#define H5WARP_HDF5_PARALLEL_FUNCTIONS(X) X(H5Fget_mpi_atomicity)
#else
#define H5WARP_HDF5_PARALLEL_FUNCTIONS(X)
#endif
#ifdef H5_NO_DEPRECATED_SYMBOLS
#define H5WARP_HDF5_OPTIONAL_FUNCTIONS(X) X(H5Pget_alloc_time) X(H5Tconvert) X(H5Tget_precision)
#else
#define H5WARP_HDF5_OPTIONAL_FUNCTIONS(X)                                                                    \
    X(H5Pget_alloc_time) X(H5Tconvert) X(H5Tget_precision) X(H5Eauto_is_v2) X(H5Eget_auto1) X(H5Eset_auto1)
#endif
#if H5_VERSION_GE(1, 10, 3)
#define H5WARP_ALL_HDF5_FUNCTIONS(X)                                                                         \
    H5WARP_HDF5_FUNCTIONS(X)                                                                                 \
    H5WARP_HDF5_DATASET_FUNCTIONS(X)                                                                         \
    H5WARP_HDF5_RELEASE_FUNCTIONS(X) H5WARP_HDF5_PARALLEL_FUNCTIONS(X) H5WARP_HDF5_OPTIONAL_FUNCTIONS(X)
#else /* an HDF5 that can use only the filter */
#define H5WARP_ALL_HDF5_FUNCTIONS(X) H5WARP_HDF5_FUNCTIONS(X)
#endif

/* Registers the filter with the HDF5 that the program links, statically or not, so that it needs no
 * plugin. Returns a negative number on failure. */
static inline herr_t h5warp_register(void)
{
#define H5WARP_FUNCTION(name) {#name, (void (*)(void))(name)},
    static const h5warp_function functions[] = {H5WARP_ALL_HDF5_FUNCTIONS(H5WARP_FUNCTION){NULL, NULL}};
#undef H5WARP_FUNCTION
    h5warp_link_hdf5(functions);
    return H5Zregister(h5warp_filter_class());
}

#ifdef __cplusplus
}
#endif

#endif
