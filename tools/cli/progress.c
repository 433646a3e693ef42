/* Draws the progress bar, and erases it before anything else is printed. */
#include "tools/cli/progress.h"

#include "tools/cli/text.h"

#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Smooth to the eye, and cheap over a slow connection. */
#define SECONDS_BETWEEN_DRAWS 0.1
#define BAR "####################"

static struct {
    const char *verb; /* NULL unless there is a terminal to draw on */
    double total, done, started, last_drawn;
    int columns; /* of the line now showing */
    void (*diversion)(const char *verb, double fraction);
} progress;

bool hw_progress_is_shown(void)
{
    return isatty(STDERR_FILENO);
}

void hw_divert_progress(void (*handler)(const char *verb, double fraction))
{
    progress.diversion = handler;
    progress.columns = 0; /* the line is another process's */
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void hw_progress_start(const char *verb, double total_bytes)
{
    hw_progress_clear();
    progress.verb = total_bytes > 0 && hw_progress_is_shown() ? verb : NULL;
    progress.total = total_bytes;
    progress.done = 0;
    progress.started = now();
    progress.last_drawn = 0;
}

void hw_progress_add(double bytes)
{
    if (!progress.verb)
        return;
    progress.done += bytes;
    double time = now();
    if (time - progress.last_drawn < SECONDS_BETWEEN_DRAWS)
        return;
    progress.last_drawn = time;
    double fraction = progress.done < progress.total ? progress.done / progress.total : 1;
    if (progress.diversion) {
        progress.diversion(progress.verb, fraction);
        return;
    }
    int width = (int)strlen(BAR);
    progress.columns =
        fprintf(stderr, "\r%s [%-*.*s] %3.0f%% of %s, %10s/s", progress.verb, width, (int)(fraction * width),
                BAR, 100 * fraction, hw_size_words(progress.total).text,
                hw_size_words(progress.done / (time - progress.started)).text);
}

void hw_progress_clear(void)
{
    if (progress.columns > 0)
        fprintf(stderr, "\r%*s\r", progress.columns, "");
    progress.columns = 0;
}
