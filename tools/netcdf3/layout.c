/* Lays a netCDF-3 file's dimensions and variables out in HDF5, as the netCDF-4 format prescribes.
 *
 * The netCDF library is not asked to do this. In memory it loses the order of variables, it cannot give a
 * record variable a length without writing to it, and its bytes would depend on its version and its HDF5's.
 */
#include "tools/cli/message.h"
#include "tools/file/inventory.h"
#include "tools/netcdf3/source.h"
#include "tools/repack/chunking.h"

#include <stdlib.h>
#include <string.h>

#define ORDERED (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)

/* The file in memory grows by this much at a time. */
#define GROWTH_BYTES (64 << 10)

/* An entry of a dimension scale's REFERENCE_LIST. */
typedef struct scale_user {
    hobj_ref_t dataset;
    int axis;
} scale_user;

typedef struct dimension {
    char name[HW_NC_MAX_NAME + 1];
    size_t length;
    hobj_ref_t scale; /* the dataset that stands for it; 0 until there is one */
    scale_user *users;
    size_t user_count;
} dimension;

typedef struct variable {
    char name[HW_NC_MAX_NAME + 1];
    int type, rank;
    int dimensions[H5S_MAX_RANK];
} variable;

typedef struct layout {
    hw_netcdf3 *source;
    hid_t file;
    dimension *dimensions;
    variable *variables;
    int dimension_count, record_dimension;
} layout;

static hid_t create_in_memory(void)
{
    /* HDF5 tells such files apart by name, and would load a real file of that name. None can have this one.
     */
    static unsigned serial;
    char *name = hw_format("/dev/null/%u", serial++);
    HW_SCOPED access = hw_must(H5Pcreate(H5P_FILE_ACCESS));
    hw_must(H5Pset_fapl_core(access, GROWTH_BYTES, false));
    hw_must(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    HW_SCOPED creation = hw_must(H5Pcreate(H5P_FILE_CREATE));
    hw_must(H5Pset_link_creation_order(creation, ORDERED));
    hw_must(H5Pset_attr_creation_order(creation, ORDERED));
    hid_t file = hw_must(H5Fcreate(name, H5F_ACC_TRUNC, creation, access));
    free(name);
    return file;
}

/* Closes `creation`. A netCDF-3 file is written and read record by record, so each record is a chunk, unless
 * that would be tiny or huge. */
static hid_t create_dataset(const layout *self, const char *name, const variable *like, hid_t creation)
{
    hid_t type = hw_hdf5_type_of(like->type);
    hw_array array = {.shape.rank = like->rank, .element_size = H5Tget_size(type)};
    for (int axis = 0; axis < like->rank; axis++)
        array.shape.extent[axis] = self->dimensions[like->dimensions[axis]].length;
    array.limit = array.shape;
    if (like->rank > 0 && like->dimensions[0] == self->record_dimension) {
        hw_shape record = array.shape;
        record.extent[0] = 1;
        array.limit.extent[0] = H5S_UNLIMITED;
        hw_must(H5Pset_chunk(creation, like->rank, hw_adapt_chunk(&array, &record).extent));
    }
    hw_must(H5Pset_attr_creation_order(creation, ORDERED));
    HW_SCOPED space = hw_must(H5Screate_simple(like->rank, array.shape.extent, array.limit.extent));
    hid_t dataset = hw_must(H5Dcreate2(self->file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    hw_close(&creation);
    return dataset;
}

/* With a count of 0, the attribute is a scalar. */
static void write_attribute(hid_t object, const char *name, hid_t type, hsize_t count, const void *values)
{
    HW_SCOPED space = hw_must(H5Screate_simple(count > 0, &count, NULL));
    HW_SCOPED attribute = hw_must(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    hw_must(H5Awrite(attribute, type, values));
}

/* ---- Dimension scales ---- */

static void make_scale(layout *self, int id, hid_t dataset, const char *label)
{
    static const char class[] = "DIMENSION_SCALE";
    hw_write_netcdf_attribute(dataset, "CLASS", HW_NC_CHAR, sizeof class, class);
    hw_write_netcdf_attribute(dataset, "NAME", HW_NC_CHAR, strlen(label) + 1, label);
    write_attribute(dataset, "_Netcdf4Dimid", H5T_NATIVE_INT, 0, &id);
    self->dimensions[id].scale = hw_address_of(dataset);
}

static void add_bare_dimension(layout *self, int id)
{
    const dimension *bare = &self->dimensions[id];
    HW_SCOPED dataset = create_dataset(self, bare->name, &(variable){.type = HW_NC_FLOAT, 1, {id}},
                                       hw_must(H5Pcreate(H5P_DATASET_CREATE)));
    char *label = hw_format("This is a netCDF dimension but not a netCDF variable.%10zu", bare->length);
    make_scale(self, id, dataset, label);
    free(label);
}

/* A scale may have no scales of its own. */
static void attach_scales(const layout *self, const variable *user, hobj_ref_t address)
{
    if (user->rank == 0 || self->dimensions[user->dimensions[0]].scale == address)
        return;
    hvl_t scales[H5S_MAX_RANK];
    for (int axis = 0; axis < user->rank; axis++) {
        dimension *used = &self->dimensions[user->dimensions[axis]];
        scales[axis] = (hvl_t){1, &used->scale};
        used->users = hw_grow(used->users, used->user_count, sizeof *used->users);
        scale_user *entry = memset(&used->users[used->user_count++], 0, sizeof *entry); /* and its padding */
        entry->dataset = address;
        entry->axis = axis;
    }
    HW_SCOPED dataset = hw_open_address(self->file, address);
    HW_SCOPED type = hw_must(H5Tvlen_create(H5T_STD_REF_OBJ));
    write_attribute(dataset, "DIMENSION_LIST", type, (hsize_t)user->rank, scales);
}

static void list_users(const layout *self, const dimension *used)
{
    if (used->user_count == 0)
        return;
    HW_SCOPED dataset = hw_open_address(self->file, used->scale);
    HW_SCOPED type = hw_must(H5Tcreate(H5T_COMPOUND, sizeof(scale_user)));
    hw_must(H5Tinsert(type, "dataset", offsetof(scale_user, dataset), H5T_STD_REF_OBJ));
    hw_must(H5Tinsert(type, "dimension", offsetof(scale_user, axis), H5T_NATIVE_INT));
    write_attribute(dataset, "REFERENCE_LIST", type, used->user_count, used->users);
}

/* ---- Variables ---- */

static variable read_variable(hw_netcdf3 *source, int id)
{
    variable self;
    hw_netcdf_must(hw_netcdf()->inq_var(source->id, id, self.name, &self.type, &self.rank, NULL, NULL));
    hw_doing("read the variable %s of %s", self.name, source->path);
    if (self.rank > H5S_MAX_RANK)
        hw_die_doing("it has more than the 32 dimensions that netCDF-4 allows");
    hw_netcdf_must(hw_netcdf()->inq_var(source->id, id, NULL, NULL, NULL, self.dimensions, NULL));
    hw_repair_name(source, self.name);
    return self;
}

static bool names_a_dimension(const layout *self, const char *name)
{
    for (int id = 0; id < self->dimension_count; id++)
        if (strcmp(self->dimensions[id].name, name) == 0)
            return true;
    return false;
}

/* A variable with the name of its first dimension is that dimension's scale. One with the name of another
 * dimension leaves the name to the scale. */
static void add_variable(layout *self, int id)
{
    const variable *added = &self->variables[id];
    bool is_scale = added->rank > 0 && strcmp(self->dimensions[added->dimensions[0]].name, added->name) == 0;
    bool yields = !is_scale && names_a_dimension(self, added->name);
    char *name = hw_format("%s%s", yields ? "_nc4_non_coord_" : "", added->name);
    hid_t creation = hw_must(H5Pcreate(H5P_DATASET_CREATE));
    hw_set_netcdf_fill(self->source, id, added->type, creation);
    HW_SCOPED dataset = create_dataset(self, name, added, creation);
    free(name);
    if (is_scale)
        make_scale(self, added->dimensions[0], dataset, added->name);
    if (added->rank > 0)
        write_attribute(dataset, "_Netcdf4Coordinates", H5T_NATIVE_INT, (hsize_t)added->rank,
                        added->dimensions);
    hw_copy_netcdf_attributes(self->source, id, added->name, dataset);
    self->source->variables[id] = (hw_netcdf3_variable){hw_address_of(dataset), id};
}

hid_t hw_lay_out_netcdf4(hw_netcdf3 *file)
{
    layout self = {.source = file, .file = create_in_memory()};
    hw_netcdf_must(hw_netcdf()->inq(file->id, &self.dimension_count, &file->variable_count, NULL,
                                    &self.record_dimension));
    self.dimensions = hw_allocate((size_t)self.dimension_count, sizeof *self.dimensions);
    self.variables = hw_allocate((size_t)file->variable_count, sizeof *self.variables);
    file->variables = hw_allocate((size_t)file->variable_count, sizeof *file->variables);
    for (int id = 0; id < self.dimension_count; id++) {
        dimension *next = &self.dimensions[id];
        hw_netcdf_must(hw_netcdf()->inq_dim(file->id, id, next->name, &next->length));
        hw_repair_name(file, next->name);
    }
    hw_copy_netcdf_attributes(file, HW_NC_GLOBAL, "/", self.file);
    for (int id = 0; id < file->variable_count; id++) {
        self.variables[id] = read_variable(file, id);
        add_variable(&self, id);
    }
    hw_doing("read the dimensions of %s", file->path);
    for (int id = 0; id < self.dimension_count; id++)
        if (!self.dimensions[id].scale)
            add_bare_dimension(&self, id);
    for (int id = 0; id < file->variable_count; id++)
        attach_scales(&self, &self.variables[id], file->variables[id].dataset);
    for (int id = 0; id < self.dimension_count; id++) {
        list_users(&self, &self.dimensions[id]);
        free(self.dimensions[id].users);
    }
    free(self.dimensions);
    free(self.variables);
    return self.file;
}
