/* Chooses a slice, codes it by itself, and turns its values and errors into pixels. */
#include "tools/survey/picture.h"

#include "tools/cli/message.h"
#include "tools/file/attributes.h"
#include "tools/file/references.h"
#include "tools/file/spread.h"
#include "tools/survey/png.h"
#include "tools/survey/sampling.h"
#include "tools/survey/trial.h"

#include <float.h>
#include <stdlib.h>

/* A larger slice is cropped to its middle. This much holds a global grid of a tenth of a degree. */
#define MOST_COLUMNS 4096
#define MOST_ROWS 2048

/* The page shows no more, and a picture of errors hardly compresses. */
#define MOST_PIXELS_ON_EDGE 480
#define GRAPH_HEIGHT 160

/* A shorter axis makes no map. */
#define SHORTEST_EDGE 8

/* The share of pixels beyond each end of a map's scale, so that a few peaks do not wash out the rest. */
#define CLIPPED_SHARE 0.002

/* A logarithmic scale reaches this far below its top, at most. */
#define MOST_DECADES 8

/* Colour 0 is for missing values. The eye tells no more levels apart, and fewer make a smaller file. */
#define VALUE_LEVELS 127
#define ERROR_LEVELS 15

const uint32_t hw_value_colours[] = {0x2B1A5E, 0x2F5C99, 0x23989A, 0x7BCB62, 0xFBEA55};
const uint32_t hw_error_colours[] = {0x1F5AA6, 0x8DB8DE, 0xF6F5F2, 0xEDA386, 0xB3262B};

typedef struct slice {
    hw_box box;
    int row_axis, column_axis; /* `row_axis` is -1 for a series */
} slice;

/* ---- Choosing the slice ---- */

static void open_axis(hw_box *box, const hw_shape *shape, int axis, hsize_t most)
{
    hsize_t extent = box->size.extent[axis] = hw_least(shape->extent[axis], most);
    hsize_t start = box->start[axis] - hw_least(box->start[axis], extent / 2);
    box->start[axis] = hw_least(start, shape->extent[axis] - extent);
}

/* Through the point that lies this fraction of the way along each axis, or along the written chunks. */
static slice choose_slice(const hw_shape *shape, const hw_region *written, double fraction)
{
    slice chosen = {.box = {.size = *shape}, .row_axis = -1, .column_axis = -1};
    if (!written->whole)
        chosen.box = hw_region_chunk(written, shape, (hsize_t)(fraction * (double)written->count));
    int longest = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        chosen.box.start[axis] += (hsize_t)(fraction * (double)chosen.box.size.extent[axis]);
        chosen.box.size.extent[axis] = 1;
        longest = shape->extent[axis] > shape->extent[longest] ? axis : longest;
        if (shape->extent[axis] >= SHORTEST_EDGE) {
            chosen.row_axis = chosen.column_axis;
            chosen.column_axis = axis;
        }
    }
    if (chosen.row_axis < 0)
        chosen.column_axis = longest;
    else
        open_axis(&chosen.box, shape, chosen.row_axis, MOST_ROWS);
    open_axis(&chosen.box, shape, chosen.column_axis,
              chosen.row_axis < 0 ? MOST_PIXELS_ON_EDGE : MOST_COLUMNS);
    return chosen;
}

static hw_words slice_words(const hw_shape *shape, const hw_box *box)
{
    hw_words words = {""};
    for (int axis = 0; axis < shape->rank; axis++) {
        size_t used = strlen(words.text), room = sizeof words.text - used;
        unsigned long long start = box->start[axis], extent = box->size.extent[axis];
        const char *comma = axis ? ", " : "";
        if (extent == 1)
            snprintf(words.text + used, room, "%s%llu", comma, start);
        else if (extent == shape->extent[axis])
            snprintf(words.text + used, room, "%s:", comma);
        else
            snprintf(words.text + used, room, "%s%llu:%llu", comma, start, start + extent);
    }
    return words;
}

/* Whether the axis has a dimension scale that ascends, as latitude often does. Maps then have row 0 below. */
static bool axis_ascends(const hw_dataset *dataset, int axis)
{
    if (!hw_must(H5Aexists(dataset->id, "DIMENSION_LIST")))
        return false;
    HW_SCOPED_ATTRIBUTE list = hw_read_attribute(dataset->id, "DIMENSION_LIST");
    HW_SCOPED expected = hw_must(H5Tvlen_create(H5T_STD_REF_OBJ));
    const hvl_t *scales = list.values;
    if (!hw_same_type(list.type, expected) || (size_t)axis >= list.count || scales[axis].len == 0)
        return false;
    const hw_object *object = hw_object_at(dataset->inventory, *(const hobj_ref_t *)scales[axis].p);
    if (!object || object->kind != H5O_TYPE_DATASET)
        return false;
    HW_SCOPED_DATASET scale = hw_dataset_open(dataset->inventory, object);
    if (scale.number.count != 1 || scale.array.shape.rank != 1 || scale.array.shape.extent[0] < 2)
        return false;
    double ends[2];
    void *elements = hw_fetch_box(&scale, &(hw_box){.size = {1, {2}}});
    hw_load_numbers(&scale.number, elements, 0, 2, ends);
    free(elements);
    return ends[1] > ends[0];
}

/* ---- Pixels ---- */

/* One number for each pixel of a map, or for each column of a graph. NaN stands for a missing value. */
typedef struct points {
    double *values, *errors;
    size_t count;
} points;

static void *code_slice(const hw_dataset *dataset, hw_storage_plan plan, const hw_box *box, void *raw)
{
    plan.chunk = box->size;
    size_t size = hw_volume(&box->size) * dataset->array.element_size;
    hw_chunk_writer writer = hw_make_trial_writer(dataset, &plan);
    hw_stored_chunk stored = {0};
    void *decoded = hw_allocate(size, 1);
    const char *cause = hw_code_checked(&writer, raw, size, &stored, decoded);
    if (cause)
        hw_die_doing(cause);
    free(stored.bytes);
    return decoded;
}

/* Pixels are single values, since an average would hide the errors. Of complex numbers it takes the real
 * part.
 */
static points take_points(const hw_dataset *dataset, const hw_storage_plan *plan, const slice *where,
                          hw_picture *picture)
{
    size_t columns = where->box.size.extent[where->column_axis], rows = hw_volume(&where->box.size) / columns;
    size_t width = picture->width = hw_least(columns, MOST_PIXELS_ON_EDGE);
    size_t height = hw_least(rows, MOST_PIXELS_ON_EDGE);
    picture->proportion = (double)columns / (double)rows;
    picture->height = picture->is_graph ? GRAPH_HEIGHT : height;
    bool upwards = !picture->is_graph && axis_ascends(dataset, where->row_axis);
    hw_validity validity = hw_read_validity(dataset);
    void *raw = hw_fetch_box(dataset, &where->box), *decoded = code_slice(dataset, *plan, &where->box, raw);
    points taken = {hw_allocate(width * height, sizeof(double)), hw_allocate(width * height, sizeof(double)),
                    width * height};
    for (size_t i = 0; i < taken.count; i++) {
        size_t row = (upwards ? height - 1 - i / width : i / width) * rows / height;
        size_t index = (row * columns + i % width * columns / width) * dataset->number.count;
        double before, after;
        hw_load_numbers(&dataset->number, raw, index, 1, &before);
        hw_load_numbers(&dataset->number, decoded, index, 1, &after);
        bool relative = plan->setting.mode == H5WARP_RELATIVE && before != 0;
        taken.values[i] = !hw_is_data(&validity, before) ? NAN
                          : picture->logarithmic         ? log10(fabs(before))
                                                         : before;
        taken.errors[i] = isnan(taken.values[i]) ? NAN : (after - before) / (relative ? fabs(before) : 1);
    }
    free(raw);
    free(decoded);
    return taken;
}

static h5warp_range choose_scale(const points *taken, h5warp_range usual, const hw_picture *picture)
{
    double *finite = hw_allocate(taken->count, sizeof *finite);
    size_t count = 0;
    if (picture->logarithmic)
        usual = (h5warp_range){-DBL_MAX, log10(fmax(-usual.least, usual.greatest))};
    for (size_t i = 0; i < taken->count; i++)
        if (taken->values[i] >= usual.least && taken->values[i] <= usual.greatest)
            finite[count++] = taken->values[i];
    double clipped = picture->is_graph ? 0 : CLIPPED_SHARE;
    h5warp_range scale = {hw_quantile(finite, count, clipped), hw_quantile(finite, count, 1 - clipped)};
    if (count > 0 && scale.least == scale.greatest)
        scale = (h5warp_range){finite[0], finite[count - 1]};
    if (picture->logarithmic)
        scale.least = fmax(scale.least, scale.greatest - MOST_DECADES);
    free(finite);
    return scale;
}

/* From 0 to `levels` - 1. */
static size_t level_of(double value, h5warp_range scale, size_t levels)
{
    double fraction = (value / 2 - scale.least / 2) / (scale.greatest / 2 - scale.least / 2);
    return (size_t)fmin(fmax(fraction * (double)levels, 0), (double)levels - 1);
}

static uint32_t blend(const uint32_t *colours, double fraction)
{
    double place = fraction * (HW_SCALE_COLOURS - 1);
    size_t below = hw_least((size_t)place, HW_SCALE_COLOURS - 2);
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = colours[below] >> shift & 0xFF, to = colours[below + 1] >> shift & 0xFF;
        colour |= (uint32_t)lround(from + (to - from) * (place - (double)below)) << shift;
    }
    return colour;
}

static char *paint(const hw_picture *picture, const double *numbers, h5warp_range scale,
                   const uint32_t *colours, size_t levels)
{
    size_t width = picture->width, height = picture->height;
    uint8_t *pixels = hw_allocate(width, height);
    uint32_t palette[VALUE_LEVELS + 1] = {0};
    for (size_t level = 0; level < levels; level++)
        palette[level + 1] = blend(colours, picture->is_graph ? 0 : (double)level / (double)(levels - 1));
    for (size_t i = 0; i < width * height && !picture->is_graph; i++)
        pixels[i] = isnan(numbers[i]) ? 0 : (uint8_t)(1 + level_of(numbers[i], scale, levels));
    for (size_t x = 0; x < width && picture->is_graph; x++) {
        if (isnan(numbers[x]))
            continue;
        size_t here = level_of(numbers[x], scale, height);
        size_t last = x > 0 && !isnan(numbers[x - 1]) ? level_of(numbers[x - 1], scale, height) : here;
        for (size_t y = hw_least(here, last); y <= here || y <= last; y++)
            pixels[(height - 1 - y) * width + x] = 1;
    }
    char *png = hw_png_in_base64(pixels, width, height, palette, levels + 1);
    free(pixels);
    return png;
}

hw_picture hw_draw_slice(const hw_dataset *dataset, const hw_storage_plan *plan, hw_setting setting,
                         h5warp_range usual, bool logarithmic)
{
    static const double places[] = {0.5, 0, 0.25, 0.75, 0.99}; /* the first that is not blank is drawn */
    const size_t place_count = sizeof places / sizeof *places;
    hw_storage_plan bounded = *plan;
    bounded.setting = setting;
    hw_picture picture = {.setting = setting};
    for (size_t n = 0; !picture.values; n++) {
        slice where = choose_slice(&dataset->array.shape, &plan->written, places[n]);
        picture.slice = slice_words(&dataset->array.shape, &where.box);
        picture.is_graph = where.row_axis < 0;
        picture.logarithmic = logarithmic;
        points taken = take_points(dataset, &bounded, &where, &picture);
        h5warp_range scale = choose_scale(&taken, usual, &picture);
        if (scale.least < scale.greatest || n + 1 == place_count) {
            picture.values = paint(&picture, taken.values, scale, hw_value_colours, VALUE_LEVELS);
            picture.errors = paint(&picture, taken.errors, (h5warp_range){-setting.bound, setting.bound},
                                   hw_error_colours, ERROR_LEVELS);
            picture.scale =
                logarithmic ? (h5warp_range){pow(10, scale.least), pow(10, scale.greatest)} : scale;
        }
        free(taken.values);
        free(taken.errors);
    }
    return picture;
}
