/* What is known of the loss that a dataset's values have suffered, and the attribute that records it.
 *
 * A loss is text: a bound such as "abs 0.01" or "rel 0.001", or the name of a method whose error is not
 * known, such as "zfp". Unlike losses are listed last first, as in "abs 0.01 after zfp". No loss is "". */
#ifndef H5WARP_TOOLS_FILE_LOSS_H
#define H5WARP_TOOLS_FILE_LOSS_H

#include "h5warp_codec.h"
#include "tools/cli/text.h"

#include <stdbool.h>

#define HW_LOSS_ATTRIBUTE "h5warp_loss"

typedef struct hw_setting {
    h5warp_mode mode;
    double bound; /* 0 if lossless */
} hw_setting;

/* "lossless", "abs 0.01" or "rel 0.001". */
hw_words hw_setting_words(hw_setting setting);

/* The loss of a dataset of numbers, from its attributes, the setting of its h5warp filter, and the name
 * of any other lossy filter that it has (or NULL). */
hw_words hw_find_loss(hid_t dataset, hw_setting h5warp_filter, const char *other_filter);

/* The bound that a loss starts with; lossless if it starts with none. */
hw_setting hw_bound_of_loss(const char *loss);

/* The loss once a further bound has been applied. Bounds of one mode are added up. */
hw_words hw_add_loss(const char *loss, hw_setting added);

#endif
