/* One line of progress on stderr, if that is a terminal. */
#ifndef H5WARP_TOOLS_CLI_PROGRESS_H
#define H5WARP_TOOLS_CLI_PROGRESS_H

#include <stdbool.h>

bool hw_progress_is_shown(void);

/* Has `handler` take the place of drawing, as often as the line would be drawn. */
void hw_divert_progress(void (*handler)(const char *verb, double fraction));

void hw_progress_start(const char *verb, double total_bytes);
void hw_progress_add(double bytes);

/* Erases the line. The next hw_progress_add() may draw it again. */
void hw_progress_clear(void);

#endif
