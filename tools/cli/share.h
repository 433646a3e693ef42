/* The share of the tool's memory that a process gets when several files are worked on side by side. */
#ifndef H5WARP_TOOLS_CLI_SHARE_H
#define H5WARP_TOOLS_CLI_SHARE_H

#include <stdbool.h>
#include <stddef.h>

/* A share is the same however many are taken, so that a file's bytes do not depend on the number of cores. It
 * has room for slabs of two to four chunks of the usual size. */
#define HW_SHARES 16

/* The exit status of a process whose share is too small for its file. */
#define HW_EXIT_OVER_SHARE 3

void hw_take_one_share(bool beside_others);
bool hw_runs_beside_others(void);

/* This process's part of a budget that is for the whole tool. */
size_t hw_share_of(size_t budget);

/* Ends the process with HW_EXIT_OVER_SHARE if it has only a share, and `bytes` is over its part. */
void hw_require_share(size_t bytes, size_t budget);

#endif
