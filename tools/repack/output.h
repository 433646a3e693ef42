/* A file that takes its name only once it is complete. A process writes one at a time. */
#ifndef H5WARP_TOOLS_REPACK_OUTPUT_H
#define H5WARP_TOOLS_REPACK_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Creates a hidden file beside `path`, and returns its name. An error or a signal before hw_output_finish()
 * removes the file. */
const char *hw_output_begin(const char *path, const char *input_path, bool replace);

/* These remove the hidden files that SIGKILL has left: for one output, or for all in a folder. Each lists a
 * folder. A run that is still writing such a file loses it, and then fails at its end. */
void hw_remove_leftovers_of(const char *path);
void hw_remove_leftovers_in(const char *folder);

/* Puts the input's first `user_block` bytes at the head of the file, and gives the file its name. */
void hw_output_finish(size_t user_block);

#endif
