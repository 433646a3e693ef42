/* Chooses and reads the parts of a large dataset that stand for all of it. The choice is the same every time.
 */
#ifndef H5WARP_TOOLS_SURVEY_SAMPLING_H
#define H5WARP_TOOLS_SURVEY_SAMPLING_H

#include "tools/file/dataset.h"

/* Draws `draws` times among items, in proportion to their positive sizes, and evenly over the items in order
 * of size. Gives, to be freed, how often each was drawn. */
size_t *hw_draw_by_size(const double *sizes, size_t count, size_t draws);

/* `weight` is in proportion to the number of the dataset's values that each of the box's stands for. */
typedef void hw_probe_user(void *context, const hw_box *box, const void *values, double weight);

/* Hands over about `bytes` of the written values, in boxes from all over the dataset; or all of them, if they
 * are no more than that. */
void hw_read_probes(const hw_dataset *dataset, const hw_region *written, double bytes, hw_probe_user *use,
                    void *context);

/* Whether every probe, but for some at an edge, has neighbours along this axis, which is not the last. */
bool hw_probes_span(const hw_dataset *dataset, int axis);

/* The values of a box, to be freed. Dies if they cannot be read. */
void *hw_fetch_box(const hw_dataset *dataset, const hw_box *box);

#endif
