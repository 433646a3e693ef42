/* What H5WARP_LOG prints: notes as they come, and totals at exit. */
#ifndef H5WARP_BASE_LOG_H
#define H5WARP_BASE_LOG_H

#include <stdbool.h>
#include <stddef.h>

__attribute__((format(printf, 1, 2))) void hw_log(const char *format, ...);

void hw_tally(bool on_gpu, bool encoded, size_t raw_size, size_t stored_size);

/* For the child of a fork, which reports only its own work. */
void hw_forget_totals(void);

#endif
