/* Carries netCDF-3 types, names, attributes and fill values over, and repairs what netCDF-4 does not allow.
 */
#include "hdf5/cd_values.h"
#include "tools/cli/message.h"
#include "tools/cli/text.h"
#include "tools/netcdf3/source.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FILL_VALUE "_FillValue"

/* The attributes that netCDF-4 keeps for itself, and hides. */
#define RESERVED_NAMES                                                                                       \
    "@(CLASS|NAME|DIMENSION_LIST|REFERENCE_LIST|_Netcdf4Dimid|_Netcdf4Coordinates|_nc3_strict|_"             \
    "NCProperties|"                                                                                          \
    "_IsNetcdf4|_SuperblockVersion|_Format|_Codecs|_ARRAY_DIMENSIONS)"

/* Room for one value of any type. */
typedef union element {
    char text;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
} element;

typedef struct attribute {
    int type;
    size_t count;
    void *values; /* and then a NUL */
} attribute;

hid_t hw_hdf5_type_of(int type)
{
    const hid_t types[] = {[HW_NC_BYTE] = H5T_NATIVE_INT8,    [HW_NC_CHAR] = H5T_C_S1,
                           [HW_NC_SHORT] = H5T_NATIVE_INT16,  [HW_NC_INT] = H5T_NATIVE_INT32,
                           [HW_NC_FLOAT] = H5T_NATIVE_FLOAT,  [HW_NC_DOUBLE] = H5T_NATIVE_DOUBLE,
                           [HW_NC_UBYTE] = H5T_NATIVE_UINT8,  [HW_NC_USHORT] = H5T_NATIVE_UINT16,
                           [HW_NC_UINT] = H5T_NATIVE_UINT32,  [HW_NC_INT64] = H5T_NATIVE_INT64,
                           [HW_NC_UINT64] = H5T_NATIVE_UINT64};
    return types[type];
}

static void note_repair(hw_netcdf3 *file, char *text)
{
    file->repairs = hw_grow(file->repairs, file->repair_count, sizeof *file->repairs);
    file->repairs[file->repair_count++] = text;
}

void hw_repair_name(hw_netcdf3 *file, char *name)
{
    char *repaired = hw_valid_utf8(name);
    const char *unwanted = strcmp(repaired, name) == 0 ? "/" : "/\\"; /* so \xNN becomes _xNN */
    for (char *found; (found = strpbrk(repaired, unwanted));)
        *found = '_';
    if (strcmp(repaired, ".") == 0)
        *repaired = '_';
    if (strcmp(repaired, name) != 0)
        note_repair(file, hw_format("netCDF-4 does not allow the name %s, so it becomes %s", name, repaired));
    snprintf(name, HW_NC_MAX_NAME + 1, "%s", repaired);
    free(repaired);
}

/* ---- Attributes ---- */

static bool has_attribute(const hw_netcdf3 *file, int variable, const char *name)
{
    return hw_netcdf()->inq_att(file->id, variable, name, NULL, NULL) == 0;
}

static attribute read_attribute(const hw_netcdf3 *file, int variable, const char *name)
{
    attribute self;
    hw_netcdf_must(hw_netcdf()->inq_att(file->id, variable, name, &self.type, &self.count));
    self.values = hw_allocate(self.count + 1, H5Tget_size(hw_hdf5_type_of(self.type)));
    hw_netcdf_must(hw_netcdf()->get_att(file->id, variable, name, self.values));
    return self;
}

void hw_write_netcdf_attribute(hid_t object, const char *name, int type, size_t count, const void *values)
{
    HW_SCOPED stored_type = hw_must(H5Tcopy(hw_hdf5_type_of(type)));
    if (type == HW_NC_CHAR && count > 0)
        hw_must(H5Tset_size(stored_type, count));
    HW_SCOPED space = hw_must(count > 0 ? H5Screate_simple(type != HW_NC_CHAR, &(hsize_t){count}, NULL)
                                        : H5Screate(H5S_NULL));
    HW_SCOPED id = hw_must(H5Acreate2(object, name, stored_type, space, H5P_DEFAULT, H5P_DEFAULT));
    if (count > 0)
        hw_must(H5Awrite(id, stored_type, values));
}

/* ---- Fill values ---- */

static element converted(element value, int from, int to)
{
    hw_must(H5Tconvert(hw_hdf5_type_of(from), hw_hdf5_type_of(to), 1, &value, NULL, H5P_DEFAULT));
    return value;
}

/* Gives a _FillValue as one value of its variable's type, which is all that netCDF-4 allows. A floating-point
 * number may be rounded, as the data was. Returns false if it cannot be done. */
static bool fit_fill(const attribute *fill, int type, element *fitted)
{
    element given = {.i64 = 0};
    int given_type = fill->type;
    if (given_type == HW_NC_CHAR && type != HW_NC_CHAR) {
        char *end;
        given.f64 = strtod(fill->values, &end);
        given_type = HW_NC_DOUBLE;
        if (end == fill->values)
            return false;
    } else if (fill->count == 1 && (given_type == HW_NC_CHAR) == (type == HW_NC_CHAR)) {
        memcpy(&given, fill->values, H5Tget_size(hw_hdf5_type_of(given_type)));
    } else {
        return false;
    }
    *fitted = converted(given, given_type, type);
    if (given_type == type)
        return true;
    double before = converted(given, given_type, HW_NC_DOUBLE).f64;
    double after = converted(*fitted, type, HW_NC_DOUBLE).f64;
    return type == HW_NC_FLOAT || type == HW_NC_DOUBLE ? !isfinite(before) == !isfinite(after)
                                                       : before == after;
}

void hw_set_netcdf_fill(const hw_netcdf3 *file, int variable, int type, hid_t creation)
{
    /* NC_FILL_BYTE and its kin. Those of unsigned types are all ones, but for the last bit of the widest. */
    static const element defaults[] = {[HW_NC_BYTE].i8 = -INT8_MAX,
                                       [HW_NC_CHAR].text = 0,
                                       [HW_NC_SHORT].i16 = -INT16_MAX,
                                       [HW_NC_INT].i32 = -INT32_MAX,
                                       [HW_NC_FLOAT].f32 = (float)HW_NETCDF_DEFAULT_FILL,
                                       [HW_NC_DOUBLE].f64 = HW_NETCDF_DEFAULT_FILL,
                                       [HW_NC_UBYTE].i8 = -1,
                                       [HW_NC_USHORT].i16 = -1,
                                       [HW_NC_UINT].i32 = -1,
                                       [HW_NC_INT64].i64 = -INT64_MAX + 1,
                                       [HW_NC_UINT64].i64 = -2};
    element value = defaults[type], own;
    if (has_attribute(file, variable, FILL_VALUE)) {
        attribute fill = read_attribute(file, variable, FILL_VALUE);
        if (fit_fill(&fill, type, &own))
            value = own;
        free(fill.values);
    }
    hw_must(H5Pset_fill_value(creation, hw_hdf5_type_of(type), &value));
}

static void copy_fill(hw_netcdf3 *file, int variable, const char *owner, const attribute *fill, hid_t dataset)
{
    int type;
    element fitted;
    hw_netcdf_must(hw_netcdf()->inq_var(file->id, variable, NULL, &type, NULL, NULL, NULL));
    if (fit_fill(fill, type, &fitted)) {
        hw_write_netcdf_attribute(dataset, FILL_VALUE, type, 1, &fitted);
        if (fill->type != type)
            note_repair(file, hw_format("the _FillValue of %s has the wrong type, and is converted to the "
                                        "variable's",
                                        owner));
        return;
    }
    /* As a missing_value, numbers still mean to readers what they did. */
    bool as_missing = fill->type != HW_NC_CHAR && type != HW_NC_CHAR && fill->count > 0 &&
                      !has_attribute(file, variable, "missing_value");
    const char *name = as_missing ? "missing_value" : FILL_VALUE "_";
    hw_write_netcdf_attribute(dataset, name, fill->type, fill->count, fill->values);
    note_repair(file,
                hw_format("the _FillValue of %s is not one value that the variable's type can hold, so it "
                          "is kept as %s",
                          owner, name));
}

void hw_copy_netcdf_attributes(hw_netcdf3 *file, int variable, const char *owner, hid_t object)
{
    int count;
    hw_netcdf_must(variable == HW_NC_GLOBAL
                       ? hw_netcdf()->inq(file->id, NULL, NULL, &count, NULL)
                       : hw_netcdf()->inq_var(file->id, variable, NULL, NULL, NULL, NULL, &count));
    for (int i = 0; i < count; i++) {
        char name[HW_NC_MAX_NAME + 1];
        hw_netcdf_must(hw_netcdf()->inq_attname(file->id, variable, i, name));
        hw_doing("read the attribute %s of %s in %s", name, owner, file->path);
        if (!has_attribute(file, variable, name))
            hw_die_doing("the netCDF library cannot look it up, since its name is not normalized UTF-8");
        attribute next = read_attribute(file, variable, name);
        if (fnmatch(RESERVED_NAMES, name, FNM_EXTMATCH) == 0) {
            note_repair(file,
                        hw_format("netCDF-4 reserves the name of the attribute %s of %s, so it becomes %s_",
                                  name, owner, name));
            memcpy(name + strlen(name), "_", sizeof "_");
        }
        if (variable != HW_NC_GLOBAL && strcmp(name, FILL_VALUE) == 0)
            copy_fill(file, variable, owner, &next, object);
        else
            hw_write_netcdf_attribute(object, name, next.type, next.count, next.values);
        free(next.values);
    }
}
