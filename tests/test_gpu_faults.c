/* The GPU fails under the filter, at each CUDA call in turn; and what a batch costs in calls and memory. */
#include "codec/backend.h"
#include "codec/device_memory.h"
#include "codec/gpu_state.h"
#include "h5warp.h"
#include "h5warp_dataset.h"
#include "tests/backends.h"
#include "tests/children.h"
#include "tests/testing.h"

#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TINY_BYTES = 4 << 10, OLD = 0, NEW = 1, MOST_LOG_BYTES = 4096 };

static const char *const backends[] = {"auto", "gpu"};

/* ---- A dataset of two chunks, which at first both hold the OLD values ---- */

static struct {
    bool forced; /* H5WARP_BACKEND is gpu */
    hsize_t count;
    sample samples[2];
    bytes stored[2], values[2];
    hid_t file, dataset;
} job;

static void make_samples(bool forced)
{
    setenv("H5WARP_THREADS", "1", true);
    job.forced = forced;
    job.count = (forced ? TINY_BYTES : GPU_CHUNK_BYTES) / sizeof(float);
    for (int i = OLD; i <= NEW; i++) {
        sample *s = &job.samples[i];
        *s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 1, 1, (uint32_t)job.count), SMOOTH, CLEAN,
                            H5WARP_ABSOLUTE, 1e-3, 1 + (uint64_t)i});
        s->params.bound = job.samples[OLD].params.bound;
        s->params.has_fill = false;
        job.stored[i] = cpu_searched(&s->params, s->raw);
        job.values[i] = cpu_decoded(job.stored[i], s->size);
    }
    EXPECT(memcmp(job.values[OLD].data, job.values[NEW].data, job.values[OLD].size) != 0);
    EXPECT(h5warp_register() >= 0 && H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0);
}

/* Without a chunk cache, so that each call goes through the filter. In memory, so that a fork copies it. */
static hid_t file_access(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    EXPECT(H5Pset_fapl_core(access, 1 << 16, false) >= 0 && H5Pset_cache(access, 0, 0, 0, 0) >= 0);
    return access;
}

static bool create_dataset(hid_t access, const char *path)
{
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    EXPECT(H5Pset_chunk(properties, 1, &job.count) >= 0);
    EXPECT(h5warp_set_absolute(properties, job.samples[OLD].params.bound) >= 0);
    job.file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    job.dataset =
        H5Dcreate2(job.file, "data", H5T_NATIVE_FLOAT, H5Screate_simple(1, (hsize_t[]){2 * job.count}, NULL),
                   H5P_DEFAULT, properties, H5P_DEFAULT);
    for (hsize_t at = 0; job.dataset >= 0 && at < 2 * job.count; at += job.count)
        EXPECT(H5Dwrite_chunk(job.dataset, H5P_DEFAULT, 0, &at, job.stored[OLD].size, job.stored[OLD].data) >=
               0);
    return job.dataset >= 0;
}

static bool transfer_first_chunk(bool writing, void *values)
{
    hid_t in_memory = H5Screate_simple(1, &job.count, NULL), in_file = H5Dget_space(job.dataset);
    EXPECT(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, (hsize_t[]){0}, NULL, &job.count, NULL) >= 0);
    return (writing ? H5Dwrite(job.dataset, H5T_NATIVE_FLOAT, in_memory, in_file, H5P_DEFAULT, values)
                    : H5Dread(job.dataset, H5T_NATIVE_FLOAT, in_memory, in_file, H5P_DEFAULT, values)) >= 0;
}

static void expect_stored(hid_t file, int first)
{
    hid_t dataset = H5Dopen2(file, "data", H5P_DEFAULT);
    for (hsize_t i = 0; i < 2; i++) {
        const bytes *expected = &job.stored[i ? OLD : first];
        hsize_t at = i * job.count, size = 0;
        uint32_t skipped;
        EXPECT(H5Dget_chunk_storage_size(dataset, &at, &size) >= 0 && size == expected->size);
        uint8_t *stored = allocate(size);
        EXPECT(H5Dread_chunk(dataset, H5P_DEFAULT, &at, &skipped, stored) >= 0 && !skipped);
        EXPECT(!memcmp(stored, expected->data, size));
        free(stored);
    }
}

static hid_t reopen(void)
{
    EXPECT(H5Dclose(job.dataset) >= 0 && H5Fflush(job.file, H5F_SCOPE_GLOBAL) >= 0);
    ssize_t size = H5Fget_file_image(job.file, NULL, 0);
    EXPECT(size > 0);
    void *image = allocate((size_t)size);
    hid_t access = file_access();
    EXPECT(H5Fget_file_image(job.file, image, (size_t)size) == size && H5Fclose(job.file) >= 0);
    EXPECT(H5Pset_file_image(access, image, (size_t)size) >= 0);
    free(image);
    return H5Fopen("an image", H5F_ACC_RDONLY, access);
}

/* Starts the GPU, overwrites the first chunk and reads it. Whatever fails, the file must be right. */
static bool write_and_read(void)
{
    gpu_starts();
    if (!create_dataset(file_access(), "in memory"))
        return false;
    uint8_t *values = allocate(job.values[NEW].size);
    bool written = transfer_first_chunk(true, job.samples[NEW].raw);
    bool read = written && transfer_first_chunk(false, values);
    EXPECT(!read || !memcmp(values, job.values[NEW].data, job.values[NEW].size));
    free(values);
    expect_stored(reopen(), written ? NEW : OLD);
    return read;
}

/* ---- A failure at each call ---- */

static FILE *branch_log;
static bool in_branch, fails_for_good;

/* The process splits at each call, and the call fails in the copy. So the work up to it is done only once.
 * _Fork runs no fork handlers, so the copy keeps its GPU. */
static void branch(void)
{
    for (int for_good = 0; for_good < 2; for_good++) {
        pid_t id = _Fork();
        if (!id) {
            in_branch = true;
            fails_for_good = for_good;
            emulator_before_each_call(NULL);
            emulator_fail_after(0, for_good);
            EXPECT((branch_log = tmpfile()) && dup2(fileno(branch_log), STDERR_FILENO) >= 0);
            return;
        }
        if (!succeeds(id)) {
            fprintf(stderr, "wrong after call %ld failed %s\n", emulator_calls(),
                    for_good ? "for good" : "once");
            _exit(1);
        }
    }
}

/* A failure may pass unnoticed if it comes once, as when an allocation is tried again. */
static bool was_handled(bool completed, const char *log)
{
    int warnings = occurrences(log, "warning"), causes = occurrences(log, "injected failure");
    if (job.forced && completed)
        return !fails_for_good && !warnings && !causes;
    if (job.forced)
        return !warnings && causes && strstr(log, "h5warp: cannot") && strstr(log, "unset");
    bool fell_back = !gpu_starts();
    return completed && warnings == fell_back && causes == fell_back && (fell_back || !fails_for_good);
}

static void fail_at_each_call(int forced)
{
    make_samples(forced);
    emulator_before_each_call(branch);
    bool completed = write_and_read();
    if (!in_branch) {
        EXPECT(completed);
        return;
    }
    char log[MOST_LOG_BYTES] = {0};
    EXPECT(pread(fileno(branch_log), log, sizeof log - 1, 0) >= 0);
    bool handled = was_handled(completed, log);
    if (!handled)
        dprintf(STDOUT_FILENO, "%s", log);
    _exit(!handled);
}

TEST(each_cuda_call_fails_in_turn)
{
    child children[] = {start_child("auto", fail_at_each_call, false),
                        start_child("gpu", fail_at_each_call, true)};
    for (size_t i = 0; i < COUNT(children); i++) {
        const char *log = finish_child(children[i]);
        assert_logged(log, "gpu encoded 1 chunks", 1);
        assert_logged(log, "gpu decoded 1 chunks", 1);
    }
}

static void write_again_after_a_failure(int unused)
{
    (void)unused;
    make_samples(true);
    EXPECT(create_dataset(file_access(), "in memory"));
    emulator_fail_after(20, false);
    EXPECT(!transfer_first_chunk(true, job.samples[NEW].raw));
    EXPECT(transfer_first_chunk(true, job.samples[NEW].raw));
    expect_stored(reopen(), NEW);
}

TEST(a_write_that_failed_can_be_made_again)
{
    assert_logged(run_child("gpu", write_again_after_a_failure, 0), "gpu encoded 1 chunks", 1);
}

static void place_pointers_on_a_failed_gpu(int unused)
{
    (void)unused;
    void *as_on_a_device = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(as_on_a_device != MAP_FAILED && gpu_starts());
    emulator_fail_after(0, true);
    EXPECT(hw_device_of(as_on_a_device) == 0 && hw_device_of(&job) == -1);
}

TEST(device_memory_is_not_taken_for_host_memory_once_the_gpu_has_failed)
{
    run_child("auto", place_pointers_on_a_failed_gpu, 0);
}

/* ---- Drivers and exits ---- */

static void run_with_driver(int version)
{
    emulator_set_driver(version);
    h5warp_system system;
    EXPECT(h5warp_probe(&system) == H5WARP_OK);
    make_samples(!strcmp(system.backend, "gpu"));
    EXPECT(write_and_read() != job.forced);
}

/* Most machines have no driver, so that alone is no cause for a warning. */
TEST(a_missing_or_old_driver_is_named)
{
    const int versions[] = {0, 11080};
    for (size_t i = 0; i < COUNT(versions); i++) {
        const char *log = run_child("auto", run_with_driver, versions[i]);
        assert_logged(log, "warning", versions[i] != 0);
        assert_logged(log, "cpu decoded 1 chunks", 1);
        log = run_child("gpu", run_with_driver, versions[i]);
        assert_logged(log, "no GPU is usable (cudaGetDeviceCount: the driver is too old)", 1);
    }
}

static char path[] = "/tmp/h5warp-faults-XXXXXX";

static void leave_a_chunk_in_the_cache(int forced)
{
    make_samples(forced); /* HDF5's exit handler is now older than CUDA's */
    EXPECT(gpu_starts() && create_dataset(H5P_DEFAULT, path));
    EXPECT(transfer_first_chunk(true, job.samples[NEW].raw));
}

static void check_the_file(int forced)
{
    make_samples(forced);
    expect_stored(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), NEW);
}

TEST(chunks_are_stored_after_cuda_has_shut_down)
{
    assert_int_equal(close(mkstemp(path)), 0);
    for (int forced = 0; forced < 2; forced++) {
        const char *log = run_child(backends[forced], leave_a_chunk_in_the_cache, forced);
        assert_logged(log, "warning", 0);
        assert_logged(log, "cpu encoded 1 chunks", 1);
        run_child("cpu", check_the_file, forced);
    }
    unlink(path);
}

static bool working_at_exit;

static void work_at_exit(void)
{
    if (working_at_exit) {
        do_long_job();
        EXPECT(!gpu_starts() && emulator_calls() == 0);
    }
}

/* Older than any handler of h5warp's, as HDF5's is older than those of a plugin. */
__attribute__((constructor(101))) static void register_early(void)
{
    atexit(work_at_exit);
}

static void leave_all_work_for_the_exit(int unused)
{
    (void)unused;
    working_at_exit = true;
}

TEST(cuda_is_not_started_during_the_exit)
{
    for (size_t i = 0; i < COUNT(backends); i++)
        assert_logged(run_child(backends[i], leave_all_work_for_the_exit, 0), "cpu encoded 43 chunks", 1);
}

/* ---- What a batch costs ---- */

enum { MOST_CHUNKS = 5 };

/* Returns the launches of encoding and decoding. */
static long code_batch(size_t count, h5warp_memory place)
{
    const sample *s = &job.samples[NEW];
    uint8_t *memory = hw_gpu_alloc(place == H5WARP_DEVICE ? 0 : HW_PINNED, 3 * count * s->size);
    EXPECT(memory);
    h5warp_chunk chunks[MOST_CHUNKS];
    for (size_t i = 0; i < count; i++) {
        uint8_t *raw = memcpy(memory + 3 * i * s->size, s->raw, s->size);
        chunks[i] = (h5warp_chunk){raw, raw + s->size, 0, H5WARP_OK};
    }
    h5warp_batch batch = {.chunks = chunks, .count = count, .raw_memory = place, .stored_memory = place};
    long launches = emulator_launches(), waits = emulator_waits();
    EXPECT(h5warp_encode_batch(&s->params, &batch) == H5WARP_OK && emulator_waits() == waits + 1);
    EXPECT(h5warp_decode_batch(&s->params.layout, &batch) == H5WARP_OK && emulator_waits() == waits + 2);
    EXPECT(!memcmp(chunks[count - 1].raw, job.values[NEW].data, s->size));
    hw_gpu_free(memory);
    return emulator_launches() - launches;
}

static void count_calls(int unused)
{
    (void)unused;
    make_samples(true);
    EXPECT(gpu_starts());
    long launches = code_batch(1, H5WARP_DEVICE);
    EXPECT(launches > 0);
    EXPECT(code_batch(MOST_CHUNKS, H5WARP_DEVICE) == launches);
    EXPECT(code_batch(MOST_CHUNKS, H5WARP_HOST) == launches);
    long waits = emulator_waits();
    EXPECT(round_trips(TINY_BYTES) && emulator_waits() == waits + 2);
}

TEST(a_batch_waits_once_and_launches_as_often_as_one_chunk)
{
    assert_logged(run_child("gpu", count_calls, 0), "gpu decoded 12 chunks", 1);
}

/* A chunk of zeros is a constant, which only the lossless attempt codes. */
static void count_encoding_calls(int zeros)
{
    setenv("H5WARP_THREADS", "1", true);
    sample s = cook(
        &(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 64, 128, 128), NOISY, CLEAN, H5WARP_ABSOLUTE, 1e-2, 1});
    if (zeros)
        memset(s.raw, 0, s.size);
    bytes expected = cpu_searched(&s.params, s.raw);
    size_t bound = h5warp_encode_bound(s.size), size = 0;
    uint8_t *stored = allocate(bound);
    EXPECT(gpu_starts());
    long launches = emulator_launches(), waits = emulator_waits();
    EXPECT(h5warp_encode(&s.params, s.raw, stored, bound, &size) == H5WARP_OK);
    EXPECT(size == expected.size && !memcmp(stored, expected.data, size));
    EXPECT(emulator_waits() == waits + 1 + zeros);
    EXPECT(zeros || emulator_launches() <= launches + 25);
}

TEST(a_lossy_chunk_takes_25_launches_and_a_second_attempt_one_more_wait)
{
    for (int zeros = 0; zeros <= 1; zeros++)
        assert_logged(run_child("gpu", count_encoding_calls, zeros), "gpu encoded 1 chunk", 1);
}

static void watch_memory(int unused)
{
    (void)unused;
    EXPECT(round_trips(TINY_BYTES));
    size_t level = emulator_bytes_allocated();
    for (long i = 0; i < 24; i++) {
        emulator_fail_after(i % 2 ? i : -1, true); /* a batch that fails must give its memory back too */
        EXPECT(round_trips(TINY_BYTES - 4 * (size_t)i) == !(i % 2));
        EXPECT(emulator_bytes_allocated() == level);
    }
}

TEST(device_memory_stays_level)
{
    assert_logged(run_child("gpu", watch_memory, 0), "gpu decoded 13 chunks", 1);
}

static void release_memory(int unused)
{
    (void)unused;
    h5warp_release_memory();
    EXPECT(emulator_calls() == 0 && round_trips(TINY_BYTES));
    size_t pooled = emulator_bytes_allocated();
    h5warp_release_memory();
    EXPECT(emulator_bytes_allocated() < pooled / 1000); /* the streams and events are left */
    EXPECT(round_trips(TINY_BYTES));
}

TEST(pooled_memory_can_be_given_back)
{
    assert_logged(run_child("gpu", release_memory, 0), "gpu decoded 2 chunks", 1);
}

/* ---- When the GPU is taken ---- */

static h5warp_status encode_on(h5warp_backend backend)
{
    float values[TINY_BYTES / sizeof(float)];
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT(values); i++) /* the kernels would leave a regular chunk to the host */
        values[i] = 1000 + (float)i / 7 + (float)(next_random(&random) % 1000) / 1024;
    h5warp_params params = {.layout = plain_layout(H5WARP_FLOAT, 4, 1, 1, 1, COUNT(values))};
    h5warp_chunk chunk = {values, (uint8_t[2 * TINY_BYTES]){0}, 0, H5WARP_OK};
    h5warp_settings settings = {.size = sizeof settings, .backend = backend};
    return h5warp_encode_with(&params, &(h5warp_batch){.chunks = &chunk, .count = 1}, &settings);
}

static void choose_for_one_call(int backend)
{
    EXPECT(encode_on((h5warp_backend)backend) == H5WARP_OK);
    EXPECT((emulator_calls() > 0) == (backend == H5WARP_BACKEND_GPU));
}

TEST(the_settings_of_a_call_outrank_the_variable)
{
    assert_logged(run_child("gpu", choose_for_one_call, H5WARP_BACKEND_CPU), "cpu encoded 1 chunks", 1);
    assert_logged(run_child("cpu", choose_for_one_call, H5WARP_BACKEND_GPU), "gpu encoded 1 chunks", 1);
}

enum { NO_CLAIM, NAMED_BY_VARIABLE, IN_USE_BY_PROGRAM, ASKED_FOR_LATER, CLAIMS };

static void meet_an_exclusive_gpu(int claim)
{
    emulator_set_compute_mode(cudaComputeModeExclusiveProcess);
    if (claim == NAMED_BY_VARIABLE)
        setenv("H5WARP_DEVICE", "0", true);
    if (claim == IN_USE_BY_PROGRAM)
        cudaSetDevice(0);
    do_long_job();
    EXPECT(gpu_starts() == (claim == NAMED_BY_VARIABLE || claim == IN_USE_BY_PROGRAM));
    EXPECT(gpu_starts() || emulator_bytes_allocated() == 0);
    EXPECT(claim != ASKED_FOR_LATER || (encode_on(H5WARP_BACKEND_GPU) == H5WARP_OK && gpu_starts()));
}

TEST(auto_leaves_a_gpu_in_exclusive_mode_to_others)
{
    for (int claim = NO_CLAIM; claim < CLAIMS; claim++) {
        const char *log = run_child("auto", meet_an_exclusive_gpu, claim);
        assert_logged(log, "exclusive mode", claim == NO_CLAIM || claim == ASKED_FOR_LATER);
        assert_logged(log, "warning", 0);
    }
}

static void announce_work_for_the_cpu(int unused)
{
    (void)unused;
    const h5warp_layout layouts[] = {plain_layout(H5WARP_FLOAT, 4, 1, 1, 1, 1024),
                                     plain_layout(H5WARP_OPAQUE, 1, 1, 1, 1, 1 << 20)};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        hw_coding *coding;
        EXPECT(hw_new_coding(&(h5warp_params){.layout = layouts[i]}, NULL, &coding) == H5WARP_OK);
        EXPECT(!hw_gpu_expected(coding, 1 << 20, true) && hw_get_gpu_state() == HW_GPU_IDLE);
        free(coding);
    }
}

TEST(tiny_chunks_and_text_do_not_start_cuda_however_many)
{
    run_child("auto", announce_work_for_the_cpu, 0);
}

/* Each call is of 512 MiB, on 16 threads. */
static void make_large_calls(int encoding)
{
    enum { CHUNKS = 128, BATCH = 16 };
    setenv("H5WARP_THREADS", "16", true);
    hw_coding *coding;
    h5warp_params params = {.layout = plain_layout(H5WARP_FLOAT, 4, 1, 64, 128, 128)};
    EXPECT(hw_new_coding(&params, NULL, &coding) == H5WARP_OK && !hw_gpu_expected(coding, CHUNKS, encoding));
    for (int done = 0, device; done < CHUNKS; done += BATCH)
        EXPECT(hw_choose_backend(coding, BATCH, encoding, &device) == H5WARP_OK);
    EXPECT(hw_get_gpu_state() == HW_GPU_IDLE);
    hw_gpu_expected(coding, CHUNKS, encoding);
    EXPECT(hw_get_gpu_state() != HW_GPU_IDLE);
    free(coding);
}

TEST(one_large_call_does_not_start_cuda_and_a_second_does)
{
    for (int encoding = 0; encoding <= 1; encoding++)
        run_child("auto", make_large_calls, encoding);
}

/* As a file in memory grows, while `*starts` is set. */
static void *grow_and_start_gpu(void *memory, size_t size, H5FD_file_image_op_t operation, void *starts)
{
    (void)operation;
    EXPECT(!*(bool *)starts || gpu_starts());
    return realloc(memory, size);
}

static void *share_flag(void *flag)
{
    return flag;
}

static herr_t keep_flag(void *flag)
{
    return flag ? 0 : -1;
}

static void get_the_gpu_during_a_write(int threads)
{
    enum { CHUNKS = 9 };
    static bool starts;
    make_samples(false);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = grow_and_start_gpu,
                                             .udata_copy = share_flag,
                                             .udata_free = keep_flag,
                                             .udata = &starts};
    EXPECT(H5Pset_fapl_core(access, 1, false) >= 0 && H5Pset_file_image_callbacks(access, &callbacks) >= 0);
    EXPECT(create_dataset(access, "in memory"));
    hid_t dataset = H5Dcreate2(job.file, "longer", H5T_NATIVE_FLOAT,
                               H5Screate_simple(1, (hsize_t[]){CHUNKS * job.count}, NULL), H5P_DEFAULT,
                               H5Dget_create_plist(job.dataset), H5P_DEFAULT);
    uint8_t *values = allocate(CHUNKS * (size_t)GPU_CHUNK_BYTES);
    for (size_t i = 0; i < CHUNKS; i++)
        memcpy(values + i * GPU_CHUNK_BYTES, job.samples[i % 2].raw, GPU_CHUNK_BYTES);
    h5warp_report report;
    h5warp_settings settings = {.size = sizeof settings, .threads = threads};
    h5warp_options options = {.size = sizeof options,
                              .memory_limit = 8 * (size_t)GPU_CHUNK_BYTES * threads * threads,
                              .report = &report,
                              .settings = &settings};
    starts = true;
    EXPECT(h5warp_write(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values, &options) ==
           H5WARP_OK);
    EXPECT(report.chunks == CHUNKS);
    for (hsize_t i = 0; i < CHUNKS; i++) {
        uint32_t mask;
        EXPECT(H5Dread_chunk(dataset, H5P_DEFAULT, (hsize_t[]){i * job.count}, &mask, values) >= 0);
        EXPECT(!memcmp(values, job.stored[i % 2].data, job.stored[i % 2].size));
    }
}

TEST(a_call_moves_to_the_gpu_once_that_is_ready)
{
    for (int threads = 1; threads <= 2; threads++) {
        const char *log = run_child("auto", get_the_gpu_during_a_write, threads);
        assert_logged(log, "cpu encoded", 1);
        assert_logged(log, "gpu encoded", 1);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cuda_call_fails_in_turn),
        cmocka_unit_test(a_write_that_failed_can_be_made_again),
        cmocka_unit_test(device_memory_is_not_taken_for_host_memory_once_the_gpu_has_failed),
        cmocka_unit_test(a_missing_or_old_driver_is_named),
        cmocka_unit_test(chunks_are_stored_after_cuda_has_shut_down),
        cmocka_unit_test(cuda_is_not_started_during_the_exit),
        cmocka_unit_test(a_batch_waits_once_and_launches_as_often_as_one_chunk),
        cmocka_unit_test(a_lossy_chunk_takes_25_launches_and_a_second_attempt_one_more_wait),
        cmocka_unit_test(device_memory_stays_level),
        cmocka_unit_test(pooled_memory_can_be_given_back),
        cmocka_unit_test(the_settings_of_a_call_outrank_the_variable),
        cmocka_unit_test(auto_leaves_a_gpu_in_exclusive_mode_to_others),
        cmocka_unit_test(tiny_chunks_and_text_do_not_start_cuda_however_many),
        cmocka_unit_test(one_large_call_does_not_start_cuda_and_a_second_does),
        cmocka_unit_test(a_call_moves_to_the_gpu_once_that_is_ready),
    };
    return RUN_TESTS(tests, argc, argv);
}
