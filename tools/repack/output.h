/* A file that takes its name only once it is complete. There is one at a time. */
#ifndef H5WARP_TOOLS_REPACK_OUTPUT_H
#define H5WARP_TOOLS_REPACK_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Creates a hidden file beside `path`, and returns its name. However the process ends before
 * hw_output_finish(), the file is removed. Call this before any thread starts. */
const char *hw_output_begin(const char *path, const char *input_path, bool replace);

/* Puts the input's first `user_block` bytes at the head of the file, and gives the file its name. */
void hw_output_finish(size_t user_block);

#endif
