/* A file that takes its name only once it is complete. A process writes one at a time. */
#ifndef H5WARP_TOOLS_REPACK_OUTPUT_H
#define H5WARP_TOOLS_REPACK_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Creates a hidden file beside `path`, and returns its name. An error or a signal before hw_output_finish()
 * removes the file. One that SIGKILL leaves behind is removed by the next call with the same `path`. */
const char *hw_output_begin(const char *path, const char *input_path, bool replace);

/* Puts the input's first `user_block` bytes at the head of the file, and gives the file its name. */
void hw_output_finish(size_t user_block);

#endif
