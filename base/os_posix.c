/* The part of base/os.h that Linux and macOS share. */
#include "base/os.h"

#include "base/inline.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

/* ---- Threads and processes ---- */

bool hw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, old;
    pthread_t detached;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old); /* a new thread inherits the mask */
    bool started = pthread_create(thread ? thread : &detached, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (started && !thread)
        pthread_detach(detached);
    return started;
}

bool hw_other_threads_were_ended(void)
{
    return false;
}

bool hw_at_fork(void (*before)(void), void (*in_child)(void))
{
    return pthread_atfork(before, NULL, in_child) == 0;
}

int64_t hw_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

void hw_sleep(int64_t nanoseconds)
{
    nanosleep(&(struct timespec){nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND},
              NULL);
}

void hw_yield(void)
{
    sched_yield();
}

const char *hw_getenv(const char *name)
{
    return getenv(name);
}

/* ---- The processor ---- */

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

hw_float_mode hw_use_default_float_mode(void)
{
    hw_float_mode before = {0};
#ifdef __x86_64__
    /* The old floating-point unit takes as long to set as a kilobyte takes to code, and seldom needs it. */
    enum { EXCEPTION_FLAGS = 0x3f };
    before.vector = _mm_getcsr();
    before.is_default = (before.vector & ~EXCEPTION_FLAGS) == _MM_MASK_MASK && fegetround() == FE_TONEAREST;
    if (before.is_default)
        return before;
#endif
    fegetenv(&before.standard);
    fesetenv(FE_DFL_ENV);
    return before;
}

void hw_restore_float_mode(const hw_float_mode *mode)
{
#ifdef __x86_64__
    if (mode->is_default) {
        _mm_setcsr(mode->vector); /* its flags */
        return;
    }
#endif
    fesetenv(&mode->standard);
}

/* ---- Memory ---- */

void *hw_aligned_alloc(size_t alignment, size_t size)
{
    void *memory;
    return posix_memalign(&memory, alignment, HW_MAX(size, (size_t)1)) ? NULL : memory;
}

void hw_aligned_free(void *memory)
{
    free(memory);
}

void *hw_malloc_for(const void *code, size_t size)
{
    (void)code;
    return malloc(size);
}

void hw_free_for(const void *code, void *memory)
{
    (void)code;
    free(memory);
}

/* ---- Shared libraries ---- */

void *hw_load_library(const char *name)
{
    return dlopen(name, RTLD_LAZY);
}

void *hw_loaded_library(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

void hw_close_library(void *library)
{
    dlclose(library);
}

void *hw_find_symbol(void *library, const char *name)
{
    return dlsym(library ? library : RTLD_DEFAULT, name);
}
