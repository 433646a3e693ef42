/* The work that a survey does within one file. In a folder that is done by a worker process, so each step
 * gives a list in JSON, for the matching function below to read back. */
#ifndef H5WARP_TOOLS_SURVEY_EXAMINE_H
#define H5WARP_TOOLS_SURVEY_EXAMINE_H

#include "tools/cli/json.h"
#include "tools/survey/variable.h"

/* One of a variable's datasets. */
typedef struct hw_member {
    hw_variable *variable;
    size_t object; /* its index in the file's inventory */
    double bytes, range;
    double bytes_to_code; /* 0 if other members stand for it */
    double weight;        /* how many like it it stands for */
    bool pictured;
} hw_member;

typedef struct hw_surveyed_file {
    const char *path, *name;
    double folder_bytes; /* of all the files that are surveyed with it; or 0 */
    hw_member *members;
    size_t member_count;
} hw_surveyed_file;

json_t *hw_profile_file(const hw_surveyed_file *file);
json_t *hw_try_file(const hw_surveyed_file *file);
json_t *hw_draw_file(const hw_surveyed_file *file);

/* Reads one item of the first list, and gives its dataset's name, to be freed. */
char *hw_receive_profile(const json_t *item, hw_profile *profile);

/* These add the other two lists to the members' variables. */
void hw_receive_outcomes(const hw_surveyed_file *file, const json_t *list);
void hw_receive_pictures(const hw_surveyed_file *file, const json_t *list);

#endif
