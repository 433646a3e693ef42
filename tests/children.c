/* Runs the body of a test in a child process, and checks what it logged. */
#include "tests/children.h"

#include "tests/testing.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 300, MOST_LOG_BYTES = 1 << 16 };

void give_up(const char *condition, int line)
{
    fprintf(stderr, "line %d: not so: %s (last error: %s)\n", line, condition, h5warp_last_error());
    _exit(1);
}

child start_child(const char *backend, void (*body)(int argument), int argument)
{
    child started = {.log = tmpfile()};
    assert_non_null(started.log);
    fflush(NULL);
    started.id = fork();
    assert_true(started.id >= 0);
    if (started.id)
        return started;
    const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < sizeof caught_by_cmocka / sizeof *caught_by_cmocka; i++)
        signal(caught_by_cmocka[i], SIG_DFL);
    alarm(CHILD_SECONDS);
    dup2(fileno(started.log), STDERR_FILENO);
    setenv("H5WARP_BACKEND", backend, true);
    setenv("H5WARP_LOG", "1", true);
    unsetenv("H5WARP_DEVICE");
    setenv("H5WARP_THREADS", "2", true); /* with more, `auto` would decode GPU_CHUNK_BYTES on the CPU */
    body(argument);
    exit(0);
}

const char *finish_child(child started)
{
    static char log[MOST_LOG_BYTES];
    int status = -1;
    waitpid(started.id, &status, 0);
    ssize_t size = pread(fileno(started.log), log, sizeof log - 1, 0);
    log[size > 0 ? size : 0] = '\0';
    fclose(started.log);
    if (status) {
        fputs(log, stderr);
        fail_msg("the child ended with status %d and signal %d", WEXITSTATUS(status), WTERMSIG(status));
    }
    return log;
}

const char *run_child(const char *backend, void (*body)(int argument), int argument)
{
    return finish_child(start_child(backend, body, argument));
}

bool succeeds(pid_t id)
{
    int status;
    return id > 0 && waitpid(id, &status, 0) == id && status == 0;
}

bool gpu_starts(void)
{
    h5warp_system system;
    EXPECT(h5warp_probe(&system) == H5WARP_OK);
    return system.gpu_usable;
}

static void look_for_gpu(int unused)
{
    (void)unused;
    gpu_starts();
}

void need_gpu(void)
{
    static int found = -1;
    if (found < 0)
        found = occurrences(run_child("auto", look_for_gpu, 0), "back end gpu");
    if (!found)
        skip();
}

int occurrences(const char *log, const char *words)
{
    int count = 0;
    for (; (log = strstr(log, words)); log++)
        count++;
    return count;
}

void assert_logged(const char *log, const char *words, int times)
{
    if (occurrences(log, words) != times)
        fail_msg("\"%s\" should come %d times in:\n%s", words, times, log);
}

static bool code(size_t size, bool decoding_too)
{
    uint32_t count = (uint32_t)(size / sizeof(uint32_t));
    h5warp_params params = {.layout = {{1, 1, 1, count}, 1, {{H5WARP_UNSIGNED, 4, 0, 1}}}};
    size_t bound = h5warp_encode_bound(size), stored_size;
    uint32_t *raw = calloc(1, 2 * size + bound);
    EXPECT(raw);
    uint32_t *decoded = raw + count, *stored = decoded + count;
    for (uint32_t i = 0; i < count; i++)
        raw[i] = i + i * i % 7;
    bool right = h5warp_encode(&params, raw, stored, bound, &stored_size) == H5WARP_OK;
    if (right && decoding_too)
        right = h5warp_decode(stored, stored_size, decoded, size) == H5WARP_OK && !memcmp(raw, decoded, size);
    free(raw);
    return right;
}

bool round_trips(size_t size)
{
    return code(size, true);
}

void do_long_job(void)
{
    for (int i = 0; i < 42; i++)
        EXPECT(code(4 << 20, false));
    EXPECT(code(GPU_CHUNK_BYTES, false)); /* a small one, so that the start has only just begun */
}
