/* A good guest on the CPU: how many threads the library starts, and what they do when idle. */
#include "base/environment.h"
#include "base/os.h"
#include "base/threads.h"
#include "tests/children.h"
#include "tests/samples.h"
#include "tests/testing.h"

#include <dirent.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Quotas ---- */

/* The arguments are a path and its contents, for each file of a system. */
#define QUOTA(...) quota_with((const char *[]){__VA_ARGS__, NULL})

static int quota_with(const char *const *files)
{
    char root[] = "cores-XXXXXX", path[PATH_MAX];
    assert_non_null(mkdtemp(root));
    for (const char *const *file = files; *file; file += 2) {
        snprintf(path, sizeof path, "%s/%s", root, file[0]);
        for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, S_IRWXU);
        }
        FILE *stream = fopen(path, "w");
        assert_true(stream && fputs(file[1], stream) >= 0 && fclose(stream) == 0);
    }
    int quota = hw_core_quota(root);
    for (const char *const *file = files; *file; file += 2) {
        snprintf(path, sizeof path, "%s/%s", root, file[0]);
        while (remove(path) == 0 && strchr(path, '/'))
            *strrchr(path, '/') = '\0';
    }
    return quota;
}

TEST(a_quota_is_found_in_either_version_of_cgroups)
{
    const char *own = "proc/self/cgroup";
    assert_int_equal(QUOTA(own, "0::/\n", "sys/fs/cgroup/cpu.max", "max 100000\n"), INT_MAX);
    assert_int_equal(QUOTA(own, "0::/\n", "sys/fs/cgroup/cpu.max", "250000 100000\n"), 3);
    assert_int_equal(QUOTA(own, "0::/job/step\n", "sys/fs/cgroup/job/cpu.max", "50000 100000\n",
                           "sys/fs/cgroup/job/step/cpu.max", "800000 100000\n"),
                     1);
    assert_int_equal(QUOTA(own, "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n",
                           "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n",
                           "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
                     4);
    assert_int_equal(QUOTA(own, "1:cpu:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                           "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"),
                     INT_MAX);
    assert_int_equal(QUOTA(own, "nonsense"), INT_MAX);
    assert_int_equal(QUOTA("other", ""), INT_MAX);
}

/* ---- Polling ---- */

static atomic_long yields;

/* A thread that polls yields every so often, and no other does. */
H5WARP_API int sched_yield(void)
{
    yields++;
    return 0;
}

static void pause_briefly(void *context, size_t index)
{
    (void)context, (void)index;
    usleep(1000);
}

static void work_with_more_threads_than_cores(int surplus)
{
    hw_use_threads(hw_get_environment()->cores + surplus);
    for (int job = 0; job < 20; job++) {
        hw_parallel(3, pause_briefly, NULL);
        usleep(1000);
    }
    EXPECT(hw_thread_count() == 1 || (yields == 0) == (surplus > 0));
}

TEST(threads_poll_only_while_each_has_a_core)
{
    run_child("cpu", work_with_more_threads_than_cores, 0);
    run_child("cpu", work_with_more_threads_than_cores, 1);
}

/* ---- A count for one call ---- */

static int threads_running(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    EXPECT(tasks && closedir(tasks) == 0);
    return count;
}

static void encode_with_threads(int unused)
{
    (void)unused;
    sample s = cook(
        &(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 1, 512, 512), SMOOTH, CLEAN, H5WARP_ABSOLUTE, 1e-3, 1});
    h5warp_chunk chunk = {s.raw, allocate(h5warp_encode_bound(s.size)), 0, H5WARP_OK};
    h5warp_settings settings = H5WARP_SETTINGS_INIT;
    for (settings.threads = 1; settings.threads <= 5; settings.threads += 2) {
        EXPECT(h5warp_encode_with(&s.params, &(h5warp_batch){.chunks = &chunk, .count = 1}, &settings) ==
               H5WARP_OK);
        EXPECT(threads_running() == settings.threads);
    }
    EXPECT(hw_thread_count() == hw_get_environment()->threads);
}

static _Thread_local int last_job;
static atomic_int takers;

static void count_takers(void *job, size_t index)
{
    takers += last_job != *(int *)job;
    last_job = *(int *)job;
    pause_briefly(NULL, index);
}

static void use_fewer_than_have_started(int unused)
{
    (void)unused;
    for (int threads = 6; threads > 0; threads--) {
        hw_use_threads(threads);
        takers = 0;
        hw_parallel(24, count_takers, &threads);
        EXPECT(takers >= 1 && takers <= threads);
    }
}

TEST(a_call_uses_no_more_threads_than_its_settings_say)
{
    run_child("cpu", encode_with_threads, 0);
    run_child("cpu", use_fewer_than_have_started, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quota_is_found_in_either_version_of_cgroups),
        cmocka_unit_test(threads_poll_only_while_each_has_a_core),
        cmocka_unit_test(a_call_uses_no_more_threads_than_its_settings_say),
    };
    return RUN_TESTS(tests, argc, argv);
}
