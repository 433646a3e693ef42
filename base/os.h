/* Every call that is particular to an operating system. A port implements this header, and nothing else. */
#ifndef H5WARP_BASE_OS_H
#define H5WARP_BASE_OS_H

#include <fenv.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Threads and processes ---- */

/* Starts a thread that receives none of the program's signals. With no `thread` to set, it is detached. */
bool hw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Windows ends them, whatever locks they hold, before the exit handler in which HDF5 stores its last chunks.
 */
bool hw_other_threads_were_ended(void);

/* Either handler may be NULL. False when out of memory. */
bool hw_at_fork(void (*before)(void), void (*in_child)(void));

/* These two guard CUDA's start, so they do nothing on a system that has no GPU back end. The second has
 * `handler` run when this thread ends or calls exit(), ahead of every handler given to atexit(). */
bool hw_is_main_thread(void);
void hw_at_thread_exit(void (*handler)(void *unused));

/* A clock that only goes forward. */
int64_t hw_nanoseconds(void);
void hw_sleep(int64_t nanoseconds);
void hw_yield(void);

/* An environment variable, or NULL. The text lasts until this thread's next call. */
const char *hw_getenv(const char *name);

/* ---- The processor ---- */

/* The cores that this process, or its parent, may run on. */
int hw_allowed_cores(void);
int hw_parents_allowed_cores(void);

/* The cores' worth of time that a container or a batch system grants this process, rounded up, or INT_MAX.
 * `root` stands in front of the paths /proc and /sys, and is empty except in tests. */
int hw_core_quota(const char *root);

bool hw_has_crc32c_instruction(void);

/* How a thread rounds, and whether it flushes subnormals or traps. The program may have changed any of them.
 */
typedef struct hw_float_mode {
    fenv_t standard;
    unsigned vector; /* x86's register for the vector unit */
    bool is_default; /* then `standard` is not set */
} hw_float_mode;

/* Returns the mode that it replaces. */
hw_float_mode hw_use_default_float_mode(void);
void hw_restore_float_mode(const hw_float_mode *mode);

/* ---- Memory ---- */

#define HW_PAGE_BYTES ((size_t)4 << 10)
#define HW_HUGE_PAGE_BYTES ((size_t)2 << 20)

/* `alignment` is a power of two. NULL when out of memory. */
void *hw_aligned_alloc(size_t alignment, size_t size);
void hw_aligned_free(void *memory);

/* malloc and free as the code at an address has them. On Windows each C runtime may have a heap of its own.
 */
void *hw_malloc_for(const void *code, size_t size);
void hw_free_for(const void *code, void *memory);

/* Asks for huge pages wherever whole ones fit, which spares fresh memory most of its page faults. */
void hw_prefer_huge_pages(void *memory, size_t size);

/* Fresh memory for a GPU to pin: in huge pages where it can be, and not inherited by a fork, whose copy on
 * write could take the pages from under the GPU. NULL when out of memory. Only Linux has these. */
void *hw_map_for_pinning(size_t size);
void hw_unmap(void *memory, size_t size);

/* Whether reading the byte would crash, as it would in GPU memory. */
bool hw_cpu_cannot_read(const void *pointer);

/* ---- Shared libraries ---- */

/* Each gives NULL if there is no such library. It then stays loaded until hw_close_library(). */
void *hw_load_library(const char *name);
void *hw_loaded_library(const char *name);
void *hw_library_at(const void *address); /* which may be the program itself */
void hw_close_library(void *library);

/* A positive number that grows whenever a library is loaded. It is much quicker than hw_loaded_library(),
 * which searches the disk for a library that is not loaded. Only Linux has it, for the GPU back end. */
uint64_t hw_count_library_loads(void);

/* Whether two addresses lie in the same library, or both in the program. */
bool hw_in_same_library(const void *address, const void *other);

/* Looks in the library and those that it needs, or for a NULL library in the program's global scope. */
void *hw_find_symbol(void *library, const char *name);

#endif
