/* The line that repack adds to a file's `history` attribute, which is where CF and its tools keep a log. */
#ifndef H5WARP_TOOLS_FILE_HISTORY_H
#define H5WARP_TOOLS_FILE_HISTORY_H

#include <hdf5.h>
#include <stdbool.h>

#define HW_HISTORY_ATTRIBUTE "history"

/* The line, to be freed, for a conversion with these options. It identifies the original by its content,
 * since a path or a time of day would make each copy's bytes differ. */
char *hw_history_line(const char *options, const char *original_path);

/* Gives the root group of a copy the original's history, in the same form, and then the line. A history that
 * is not text is not copied here: the line then goes into another attribute, and the result is false. */
bool hw_write_history(hid_t original, hid_t copy, const char *line);

/* The last line that repack has added to a file, to be freed; or NULL. */
char *hw_last_history_line(hid_t file);

/* Whether the copy's history is the original's, if that has any, and then only lines from repack. */
bool hw_extends_history(hid_t original, hid_t copy);

#endif
