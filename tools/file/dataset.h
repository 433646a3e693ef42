/* An open dataset, and what the tool needs to know of it. */
#ifndef H5WARP_TOOLS_FILE_DATASET_H
#define H5WARP_TOOLS_FILE_DATASET_H

#include "h5warp.h"
#include "hdf5/cd_values.h"
#include "tools/file/geometry.h"
#include "tools/file/inventory.h"
#include "tools/file/loss.h"
#include "tools/file/numbers.h"

typedef struct hw_filter {
    H5Z_filter_t id;
    char name[64];
} hw_filter;

typedef struct hw_dataset {
    const hw_inventory *inventory;
    const hw_object *object;
    hid_t id, type, space, creation;
    H5D_layout_t layout;
    hw_array array;
    hw_shape chunk; /* the whole shape, unless it is chunked */
    bool empty;     /* it has no elements */

    bool indirect;       /* its elements point elsewhere: variable-length values or references */
    bool floating;       /* the lossy modes apply to its type */
    bool integer;        /* they do if that is asked for */
    h5warp_field number; /* the numbers in an element; of kind H5WARP_OPAQUE if it is no number */

    hw_filter filters[H5Z_MAX_NFILTERS];
    int filter_count;
    int h5warp_filter;         /* its place in `filters`, or -1 */
    int lossy_filter;          /* likewise, for another filter that has changed the values */
    hw_setting filter_setting; /* h5warp's */
    bool inherits_bound;       /* that is a repacked dataset's: see HW_ORIGIN_INHERITED */
    h5warp_level level;

    hw_words loss;      /* all that the filters and attributes tell of it, as loss.h words it */
    hw_setting setting; /* the bound that it starts with, which the values are within */
} hw_dataset;

#define HW_SCOPED_DATASET __attribute__((cleanup(hw_dataset_close))) hw_dataset

hw_dataset hw_dataset_open(const hw_inventory *inventory, const hw_object *object);
void hw_dataset_close(hw_dataset *dataset);

/* Names reading this dataset as the step under way. */
void hw_doing_read(const hw_dataset *dataset);

/* Such as "float32" or "compound". */
hw_words hw_type_words(const hw_dataset *dataset);

/* Dies, naming the filter, unless every filter of the dataset is at hand. */
void hw_require_filters(const hw_dataset *dataset);
bool hw_has_filter(const hw_dataset *dataset, H5Z_filter_t id);

/* The settings of the h5warp filter in a creation list that has it. Dies if they are damaged or too new. */
hw_filter_settings hw_read_filter_settings(hid_t creation);

/* Whether its creator gave it a fill value, in place of HDF5's zeros. */
bool hw_has_own_fill(const hw_dataset *dataset);

/* One element, to be freed, as HDF5 fills unwritten space with it. One of an indirect type is to be
 * reclaimed first. */
void *hw_fill_element(const hw_dataset *dataset);

/* A dataspace in which a box is selected. */
hid_t hw_select(hid_t space, const hw_box *box);

/* A dataspace for an array in memory. */
hid_t hw_memory_space(const hw_shape *size);

/* What a failure to read says is wrong with the file; NULL for success. Dies of any other failure, such as a
 * lack of memory or a chunk that is too new, so that it is not reported as damage. */
const char *hw_fault_of(const hw_dataset *dataset, h5warp_status status);

/* Both take a box that is dense in memory. A read returns as hw_fault_of() does, and a failed write dies. */
const char *hw_read_box(const hw_dataset *dataset, const hw_box *box, void *values);
void hw_write_box(const hw_dataset *like, hid_t dataset, const hw_box *box, const void *values);

/* As hw_read_box(), but reads only a part of the box, into its place. */
const char *hw_read_part(const hw_dataset *dataset, const hw_box *part, const hw_box *box, void *values);

#endif
