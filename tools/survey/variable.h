/* What a survey finds. A variable is all the datasets of one name in the files surveyed.
 * Files are named by their paths below the folder. */
#ifndef H5WARP_TOOLS_SURVEY_VARIABLE_H
#define H5WARP_TOOLS_SURVEY_VARIABLE_H

#include "tools/survey/picture.h"
#include "tools/survey/profile.h"
#include "tools/survey/trial.h"

typedef struct hw_variable {
    char *name;
    hw_profile profile; /* of all its datasets together; the type, units and shape are those of the first */
    size_t file_count;
    bool shapes_differ;
    bool name_is_spared;    /* in some file, this name is a dataset's that must get no bound */
    double narrowest_range; /* of any one dataset that is not constant, without its strays; or NaN */
    const char *stray_file; /* the file with the farthest stray */

    hw_settings settings; /* lossless, and then each kind of bound from tight to loose */
    hw_outcome outcomes[HW_MOST_SETTINGS];
    double bytes_tried; /* the size of the datasets that the outcomes are of */

    hw_picture picture;
    const char *picture_file;
} hw_variable;

typedef struct hw_failure {
    const char *name;
    char *message;
} hw_failure;

typedef struct hw_findings {
    const char *path; /* of the file or folder */
    bool is_folder;
    size_t file_count, skipped_count;
    hw_variable **variables;
    size_t variable_count;
    hw_failure *failures;
    size_t failure_count;
} hw_findings;

void hw_add_profile(hw_variable *variable, const hw_profile *profile, const char *file);

/* Sets the settings to try, once every profile has been added. */
void hw_choose_settings(hw_variable *variable);

/* The decades that its magnitudes span, or NaN; and whether that calls for a relative bound. */
double hw_decades(const hw_variable *variable);
bool hw_wants_relative_bound(const hw_variable *variable);

/* What one of its settings would do to all of it. A figure that is not known is NaN. */
typedef struct hw_estimate {
    hw_setting setting;
    double bytes, mean_error, bias, flattened; /* the last is a share of the nonzero values */
} hw_estimate;

/* Setting 0 is lossless, and every variable has it. */
hw_estimate hw_estimate_of(const hw_variable *variable, size_t setting);

/* False if its name holds a control character or is not UTF-8, which a rules file cannot spell. */
bool hw_rule_can_name(const hw_variable *variable);

/* The setting to start from, and why, in a few words. */
typedef struct hw_advice {
    size_t setting;
    const char *reason;
} hw_advice;

hw_advice hw_advise(const hw_variable *variable);

typedef struct hw_totals {
    double bytes, stored, lossless, cautious;
} hw_totals;

hw_totals hw_add_up(const hw_findings *findings);

#endif
