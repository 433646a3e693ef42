/* What the repacking of one file and of a folder have in common. */
#ifndef H5WARP_TOOLS_REPACK_REPACK_H
#define H5WARP_TOOLS_REPACK_REPACK_H

#include "tools/cli/request.h"
#include "tools/cli/table.h"

#define HW_DATASET_COLUMNS "lrrrlll"

/* Converts one file, or dies and leaves no output. Adds a row for each dataset to `table`, and marks the
 * rules that are met. `mirrored` is as for hw_warn_of_lost_neighbours(). */
void hw_repack_file(const hw_command_line *request, const char *input_path, const char *output_path,
                    bool replace, const char *mirrored, hw_table *table);

/* Returns the exit status. */
int hw_repack_folder(const hw_command_line *request);

/* The line that a copy's history gets, to be freed, once the rules that are met have been marked. */
char *hw_history_line_for(const hw_command_line *request, const char *input_path);

/* 0 if there is no such file. */
double hw_file_size(const char *path);

/* What to add to a warning that the copy of this file is larger; or "". */
const char *hw_why_larger(const char *input_path);

#endif
