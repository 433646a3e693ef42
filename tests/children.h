/* Tests that need a process of their own, since the settings and the GPU's state last as long as one does. */
#ifndef H5WARP_TESTS_CHILDREN_H
#define H5WARP_TESTS_CHILDREN_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* A child's assertion: it ends the child. */
#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))
_Noreturn void give_up(const char *condition, int line);

typedef struct child {
    pid_t id;
    FILE *log;
} child;

/* Runs body(argument) and then exit(0), under H5WARP_BACKEND=backend and H5WARP_LOG=1. */
child start_child(const char *backend, void (*body)(int argument), int argument);

/* Fails the test unless the child succeeds. Gives its stderr, which lasts until the next call. */
const char *finish_child(child started);
const char *run_child(const char *backend, void (*body)(int argument), int argument);

/* In a child: waits for one of its own. */
bool succeeds(pid_t id);

/* Skips the test if no GPU is usable. A child finds out, so that this process can go on forking. */
void need_gpu(void);

int occurrences(const char *log, const char *words);
void assert_logged(const char *log, const char *words, int times);

/* The least chunk that `auto` gives to a GPU. */
enum { GPU_CHUNK_BYTES = 512 << 10 };

/* Whether a chunk of that many bytes comes back from h5warp_encode and h5warp_decode. */
bool round_trips(size_t size);

/* Encodes just enough for `auto` to start CUDA in the background. */
void do_long_job(void);

/* Starts CUDA and waits for it. */
bool gpu_starts(void);

#endif
