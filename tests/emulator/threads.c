/* The emulator's threads: a fiber for each thread of a block. Launches take their blocks and threads forwards
 * and backwards at random, so that a missing barrier changes the result. */
#undef _FORTIFY_SOURCE /* which forbids a longjmp between stacks */
#include "emulator.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 1024, LANES = 32, STACK = 64 << 10 };

emulator_index threadIdx, blockIdx, blockDim, gridDim;
void *emulator_shared_memory;

typedef struct barrier {
    unsigned members, arrived, round;
} barrier;

typedef struct fiber {
    jmp_buf place;
    const barrier *waiting_at;
    unsigned round;
    bool created, running;
} fiber;

static fiber fibers[MOST_THREADS];
static barrier block, warps[MOST_THREADS / LANES];
static unsigned long long exchanged[MOST_THREADS / LANES][2][LANES];
static jmp_buf scheduler;
static void (*kernel)(void *context);
static void *kernel_context;
static atomic_long launches;

long emulator_launches(void)
{
    return launches;
}

static void yield(void)
{
    if (!_setjmp(fibers[threadIdx.x].place))
        _longjmp(scheduler, 1);
}

static void open_if_full(barrier *b)
{
    if (b->arrived == b->members) {
        b->arrived = 0;
        b->round++;
    }
}

static void wait_at(barrier *b)
{
    fibers[threadIdx.x].waiting_at = b;
    fibers[threadIdx.x].round = b->round;
    b->arrived++;
    open_if_full(b);
    yield();
}

void emulator_barrier(void)
{
    wait_at(&block);
}

const unsigned long long *emulator_exchange(unsigned long long value)
{
    barrier *warp = &warps[threadIdx.x / LANES];
    unsigned long long *values = exchanged[threadIdx.x / LANES][warp->round % 2];
    values[threadIdx.x % LANES] = value;
    wait_at(warp);
    return values;
}

static void run_fiber(void)
{
    for (;; yield()) {
        kernel(kernel_context);
        fibers[threadIdx.x].running = false;
        block.members--;
        open_if_full(&block);
    }
}

static void resume(fiber *f)
{
    if (_setjmp(scheduler))
        return;
    if (f->created)
        _longjmp(f->place, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    if (!context.uc_stack.ss_sp)
        abort();
    makecontext(&context, run_fiber, 0);
    f->created = true;
    setcontext(&context);
}

/* Runs a warp as far as it can go, and tells whether it moved. */
static bool advance(unsigned warp, unsigned reversal)
{
    bool moved = false;
    for (bool moving = true; moving; moved |= moving) {
        moving = false;
        for (unsigned lane = 0; lane < LANES; lane++) {
            fiber *f = &fibers[threadIdx.x = warp * LANES + (lane ^ reversal)];
            if (f->running && (!f->waiting_at || f->waiting_at->round != f->round)) {
                resume(f);
                moving = true;
            }
        }
    }
    return moved;
}

static void run_block(bool backwards)
{
    unsigned count = blockDim.x / LANES;
    block = (barrier){.members = blockDim.x};
    for (unsigned i = 0; i < blockDim.x; i++) {
        warps[i / LANES] = (barrier){.members = LANES};
        fibers[i].running = true;
        fibers[i].waiting_at = NULL;
    }
    while (block.members) {
        bool moved = false;
        for (unsigned i = 0; i < count; i++)
            moved |= advance(backwards ? count - 1 - i : i, backwards ? LANES - 1 : 0);
        if (!moved) {
            fprintf(stderr, "emulator: the threads of a block wait at different places\n");
            abort();
        }
    }
}

cudaError_t emulator_launch(const unsigned grid[3], unsigned threads, size_t shared, cudaStream_t stream,
                            void (*body)(void *context), void *context)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    static _Alignas(16) char shared_memory[EMULATOR_SHARED_MEMORY];
    static unsigned seed;
    unsigned blocks = grid[0] * grid[1] * grid[2];
    if (!blocks || grid[1] > 65535 || !threads || threads % LANES || threads > MOST_THREADS ||
        shared > sizeof shared_memory)
        return cudaErrorInvalidValue;
    cudaError_t error = emulator_call(stream);
    if (error)
        return error;
    launches++;
    pthread_mutex_lock(&one_at_a_time);
    emulator_open_device_memory();
    kernel = body;
    kernel_context = context;
    emulator_shared_memory = memset(shared_memory, 0xa5, shared);
    gridDim = (emulator_index){grid[0], grid[1], grid[2]};
    blockDim = (emulator_index){threads, 1, 1};
    bool backwards = rand_r(&seed) >> 8 & 1;
    for (unsigned i = 0; i < blocks; i++) {
        unsigned number = backwards ? blocks - 1 - i : i;
        blockIdx = (emulator_index){number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1]};
        run_block(backwards);
    }
    emulator_close_device_memory();
    pthread_mutex_unlock(&one_at_a_time);
    return cudaSuccess;
}
