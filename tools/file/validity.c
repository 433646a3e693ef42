/* Reads a dataset's markers and valid limits. The conventions want them in the data's own type, and for
 * packed data in stored units. Real files also give them as doubles, integers or text. */
#include "tools/file/validity.h"

#include "hdf5/cd_values.h"
#include "tools/cli/message.h"
#include "tools/file/attribute_values.h"

#include <stdlib.h>

static void add_marker(hw_validity *validity, double value)
{
    if (!isfinite(value) || hw_is_marker(validity, value))
        return;
    if (validity->marker_count < HW_MOST_MARKERS)
        validity->markers[validity->marker_count++] = value;
    else
        validity->too_many_markers = true;
}

/* An attribute's numbers, to be freed, rounded as the data was. Each part of a complex one is a number. */
static double *read_numbers(const hw_dataset *dataset, const char *name, size_t *count)
{
    double *numbers = hw_attribute_numbers(dataset->id, name, count);
    for (size_t i = 0; i < *count; i++)
        numbers[i] = hw_nearest_number(&dataset->number, numbers[i]);
    if (*count > 0 || dataset->number.count == 1 || !hw_must(H5Aexists(dataset->id, name)))
        return numbers;
    free(numbers);
    HW_SCOPED attribute = hw_must(H5Aopen(dataset->id, name, H5P_DEFAULT));
    HW_SCOPED space = hw_must(H5Aget_space(attribute));
    size_t stored = (size_t)hw_must(H5Sget_simple_extent_npoints(space));
    void *elements = hw_allocate(stored, dataset->array.element_size);
    if (H5Aread(attribute, dataset->type, elements) >= 0)
        *count = stored * dataset->number.count;
    numbers = hw_allocate(*count, sizeof *numbers);
    hw_load_numbers(&dataset->number, elements, 0, *count, numbers);
    free(elements);
    return numbers;
}

static void add_declared_markers(hw_validity *validity, const hw_dataset *dataset, const char *name)
{
    size_t count;
    double *numbers = read_numbers(dataset, name, &count);
    for (size_t i = 0; i < count; i++) {
        add_marker(validity, numbers[i]);
        validity->zero_is_declared |= numbers[i] == 0;
    }
    free(numbers);
}

static void add_hdf5_fill(hw_validity *validity, const hw_dataset *dataset)
{
    if (!hw_has_own_fill(dataset))
        return;
    uint8_t fill[2 * sizeof(double)];
    double parts[2];
    hw_must(H5Pget_fill_value(dataset->creation, dataset->type, fill));
    hw_load_numbers(&dataset->number, fill, 0, dataset->number.count, parts);
    for (size_t i = 0; i < dataset->number.count; i++)
        add_marker(validity, parts[i]);
}

/* A file may not have valid_range beside the other two. If it has, valid_range counts, as in netCDF4-python.
 * Limits in the wrong order would leave nothing valid, and are ignored. */
static h5warp_range read_limits(const hw_dataset *dataset)
{
    size_t count;
    double *both = hw_attribute_numbers(dataset->id, "valid_range", &count);
    double least = count == 2 ? both[0] : hw_attribute_number(dataset->id, "valid_min", NAN);
    double greatest = count == 2 ? both[1] : hw_attribute_number(dataset->id, "valid_max", NAN);
    free(both);
    if (least > greatest)
        least = greatest = NAN;
    return (h5warp_range){fmax(-INFINITY, hw_nearest_number(&dataset->number, least)),
                          fmin(INFINITY, hw_nearest_number(&dataset->number, greatest))};
}

/* A limit of 2^63 or 2^64 stands for the end of the type, which nothing can cross. */
static bool has_blurred(const hw_validity *validity, size_t first_marker)
{
    bool found = false;
    for (size_t i = first_marker; i < validity->marker_count; i++)
        found |= fabs(validity->markers[i]) >= validity->blurred_from && fabs(validity->markers[i]) <= 0x1p64;
    double limits[] = {fabs(validity->valid.least), fabs(validity->valid.greatest)};
    for (size_t i = 0; i < 2; i++)
        found |= limits[i] >= validity->blurred_from && limits[i] < 0x1p64 && limits[i] != 0x1p63;
    return found;
}

hw_validity hw_read_validity(const hw_dataset *dataset)
{
    hw_validity validity = {.missing_value = NAN,
                            .valid = {-INFINITY, INFINITY},
                            .blurred_from = dataset->floating ? INFINITY : 0x1p53};
    if (dataset->number.kind == H5WARP_OPAQUE)
        return validity;
    add_hdf5_fill(&validity, dataset);
    size_t fill_markers = validity.marker_count;
    add_declared_markers(&validity, dataset, "_FillValue");
    add_declared_markers(&validity, dataset, "missing_value");
    add_declared_markers(&validity, dataset, "flag_values");
    for (size_t i = 0; i < validity.marker_count && isnan(validity.missing_value); i++)
        if (validity.markers[i] != 0 && !hw_is_netcdf_default(&dataset->number, validity.markers[i]))
            validity.missing_value = validity.markers[i];
    add_marker(&validity, hw_nearest_number(&dataset->number, HW_NETCDF_DEFAULT_FILL));
    validity.valid = read_limits(dataset);
    validity.has_blurred = dataset->number.width == sizeof(uint64_t) && has_blurred(&validity, fill_markers);
    return validity;
}

void hw_widen_to_data(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                      size_t count, h5warp_range *range)
{
    if (h5warp_widen_range(&dataset->number, elements, count, validity->markers, validity->marker_count,
                           &validity->valid, range) != H5WARP_OK)
        hw_die_doing(h5warp_last_error());
}
