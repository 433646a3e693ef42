/* Opens a netCDF-3 file, and reads its values through the netCDF library. */
#include "tools/cli/message.h"
#include "tools/netcdf3/length.h"
#include "tools/netcdf3/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int compare_variables(const void *left, const void *right)
{
    const hw_netcdf3_variable *a = left, *b = right;
    return (a->dataset > b->dataset) - (a->dataset < b->dataset);
}

hw_netcdf3 *hw_netcdf3_open(const char *path, hid_t *structure)
{
    hw_netcdf3 *file = hw_allocate(1, sizeof *file);
    file->path = path;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        hw_die_doing(strerror(errno));
    hw_require_whole_netcdf3(stream);
    /* The library would take some names for web addresses, and a backslash for a slash. */
    char *plain_path = hw_format("/proc/self/fd/%d", fileno(stream));
    hw_netcdf_must(hw_netcdf()->open(plain_path, HW_NC_NOWRITE, &file->id));
    free(plain_path);
    fclose(stream);
    hw_capture_hdf5_errors(); /* the library turns that off, if it shares the tool's HDF5 */
    *structure = hw_lay_out_netcdf4(file);
    qsort(file->variables, (size_t)file->variable_count, sizeof *file->variables, compare_variables);
    return file;
}

void hw_netcdf3_close(hw_netcdf3 *file)
{
    hw_netcdf()->close(file->id);
    for (size_t i = 0; i < file->repair_count; i++)
        free(file->repairs[i]);
    free(file->repairs);
    free(file->variables);
    free(file);
}

void hw_warn_of_repairs(const hw_netcdf3 *file)
{
    for (size_t i = 0; i < file->repair_count; i++)
        hw_warn("%s", file->repairs[i]);
}

static const hw_netcdf3_variable *variable_at(const hw_netcdf3 *file, hobj_ref_t dataset)
{
    return bsearch(&(hw_netcdf3_variable){.dataset = dataset}, file->variables, (size_t)file->variable_count,
                   sizeof *file->variables, compare_variables);
}

bool hw_netcdf3_has_values(const hw_netcdf3 *file, hobj_ref_t dataset)
{
    return variable_at(file, dataset) != NULL;
}

/* The largest piece of the part that has no gaps within the box, since the library fills only such. */
static hw_shape gapless_piece(const hw_box *part, const hw_box *box)
{
    hw_shape piece = hw_ones(part->size.rank);
    for (int axis = piece.rank - 1; axis >= 0; axis--) {
        piece.extent[axis] = part->size.extent[axis];
        if (piece.extent[axis] != box->size.extent[axis])
            break;
    }
    return piece;
}

const char *hw_netcdf3_read(const hw_netcdf3 *file, hobj_ref_t dataset, const hw_box *part, const hw_box *box,
                            size_t element_size, void *values)
{
    int variable = variable_at(file, dataset)->id, status = 0;
    hw_shape piece = gapless_piece(part, box), pieces = hw_count_cells(&part->size, &piece);
    for (hsize_t n = 0; n < hw_volume(&pieces) && status == 0; n++) {
        hw_box cell = hw_cell(part, &piece, n);
        size_t start[H5S_MAX_RANK], count[H5S_MAX_RANK], offset = 0;
        for (int axis = 0; axis < piece.rank; axis++) {
            start[axis] = cell.start[axis];
            count[axis] = cell.size.extent[axis];
            offset = offset * box->size.extent[axis] + cell.start[axis] - box->start[axis];
        }
        status =
            hw_netcdf()->get_vara(file->id, variable, start, count, (char *)values + offset * element_size);
    }
    return status == 0 ? NULL : hw_netcdf()->strerror(status);
}
