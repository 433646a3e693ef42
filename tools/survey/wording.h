/* The phrases that the table, the rules file and the page share. An unknown figure is "-". */
#ifndef H5WARP_TOOLS_SURVEY_WORDING_H
#define H5WARP_TOOLS_SURVEY_WORDING_H

#include "tools/survey/variable.h"

hw_words hw_figure_words(double value, int digits);
hw_words hw_share_words(double share);
hw_words hw_estimated_size_words(double bytes);

/* The last part of a path, to be freed. The rest is of no use to a reader elsewhere. */
char *hw_title_of(const char *path);

/* "lossless", or the option for repack, such as "--abs 0.01". */
hw_words hw_option_words(hw_setting setting);

/* Such as "float32, 12x40x50, in 3 files". */
hw_words hw_kind_words(const hw_variable *variable);

/* Such as "260 to 301 K". */
hw_words hw_range_words(const hw_variable *variable);

/* The range, the noise, and the shares that are missing, zero or unread. */
hw_words hw_values_words(const hw_variable *variable);

/* Each is a sentence to be freed, or NULL if there is nothing to point out. */
char *hw_stray_remark(const hw_findings *findings, const hw_variable *variable);
char *hw_decades_remark(const hw_variable *variable);

#endif
