/* Steps through a netCDF-3 header, by the grammar in the netCDF User's Guide, to find where the data ends.
 * Sizes are doubles, which are exact for any real file and cannot overflow on a damaged one. */
#include "tools/netcdf3/length.h"

#include "tools/cli/message.h"
#include "tools/netcdf3/library.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { WORD = 4, LONG_WORD = 8 };

typedef struct header {
    FILE *file;
    double file_size, position;
    int count_width, offset_width;
    double *dimensions; /* their lengths; 0 for the record dimension */
    size_t dimension_count;
} header;

static void require_sound(bool sound)
{
    if (!sound)
        hw_die_doing("its netCDF-3 header is truncated or damaged");
}

static double read_number(header *self, int width)
{
    double number = 0;
    for (int i = 0; i < width; i++) {
        int byte = getc(self->file);
        require_sound(byte != EOF);
        number = 256 * number + byte;
    }
    self->position += width;
    return number;
}

static double read_count(header *self)
{
    return read_number(self, self->count_width);
}

/* The count of things that follow in the header, each of a byte or more. */
static size_t read_item_count(header *self)
{
    double count = read_count(self);
    require_sound(count <= self->file_size - self->position);
    return (size_t)count;
}

static size_t read_list_length(header *self)
{
    read_number(self, WORD); /* the tag, which the library checks */
    return read_item_count(self);
}

static double read_type_size(header *self)
{
    static const int sizes[] = {[HW_NC_BYTE] = 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    double type = read_number(self, WORD);
    require_sound(type >= HW_NC_BYTE && type <= HW_NC_UINT64);
    return sizes[(int)type];
}

static double padded(double bytes)
{
    return WORD * ceil(bytes / WORD);
}

static void skip(header *self, double bytes)
{
    self->position += padded(bytes);
    require_sound(self->position <= self->file_size &&
                  fseeko(self->file, (off_t)self->position, SEEK_SET) == 0);
}

/* The library would copy a longer name past the end of the buffer that it is given. */
static void skip_name(header *self)
{
    double length = read_count(self);
    require_sound(length > 0 && length <= HW_NC_MAX_NAME);
    skip(self, length);
}

static void skip_attributes(header *self)
{
    for (size_t left = read_list_length(self); left > 0; left--) {
        skip_name(self);
        double size = read_type_size(self);
        skip(self, size * read_count(self));
    }
}

static void read_dimensions(header *self)
{
    for (size_t left = read_list_length(self); left > 0; left--) {
        skip_name(self);
        self->dimensions = hw_grow(self->dimensions, self->dimension_count, sizeof(double));
        self->dimensions[self->dimension_count++] = read_count(self);
    }
}

typedef struct variable_place {
    double start, bytes; /* of its first record, if it has records */
    bool has_records;
} variable_place;

static variable_place read_variable(header *self)
{
    variable_place place = {.bytes = 1};
    skip_name(self);
    for (size_t left = read_item_count(self); left > 0; left--) {
        double dimension = read_count(self);
        require_sound(dimension < (double)self->dimension_count);
        double length = self->dimensions[(size_t)dimension];
        place.has_records |= length == 0;
        place.bytes *= fmax(1, length);
    }
    skip_attributes(self);
    place.bytes *= read_type_size(self);
    read_count(self); /* the size again, which is wrong from 4 GiB on */
    place.start = read_number(self, self->offset_width);
    return place;
}

static double find_end_of_data(header *self, double records)
{
    double end = 0, end_of_first_record = 0, record_bytes = 0;
    bool first = true;
    double unpadded = 0; /* a file's only record variable has no padding */
    for (size_t left = read_list_length(self); left > 0; left--) {
        variable_place place = read_variable(self);
        if (!place.has_records) {
            end = fmax(end, place.start + place.bytes);
            continue;
        }
        end_of_first_record = fmax(end_of_first_record, place.start + place.bytes);
        record_bytes += padded(place.bytes);
        unpadded = first ? place.bytes : 0;
        first = false;
    }
    double stride = unpadded > 0 ? unpadded : record_bytes;
    return records > 0 ? fmax(end, end_of_first_record + (records - 1) * stride) : end;
}

void hw_require_whole_netcdf3(FILE *file)
{
    struct stat status;
    if (fstat(fileno(file), &status) < 0)
        hw_die_doing(strerror(errno));
    header self = {.file = file, .file_size = (double)status.st_size};
    read_number(&self, 3); /* "CDF" */
    double version = read_number(&self, 1);
    self.count_width = version == 5 ? LONG_WORD : WORD;
    self.offset_width = version == 1 ? WORD : LONG_WORD;
    double records = read_count(&self);
    if (records >= ldexp(1, 8 * self.count_width) - 1)
        hw_die_doing(
            "it was written as a stream, with no count of its records, which the netCDF library needs");
    read_dimensions(&self);
    skip_attributes(&self);
    double end = find_end_of_data(&self, records);
    free(self.dimensions);
    if (end > self.file_size)
        hw_die_doing(hw_format("it is truncated: it has %.0f bytes, and its header declares %.0f; copy or "
                               "download it again",
                               self.file_size, end));
}
