/* The H5WARP_ variables as people type them. They are read once in a process, so a child reads each. */
#include "base/environment.h"
#include "base/threads.h"
#include "tests/samples.h"
#include "tests/testing.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The arguments are NAME=VALUE, and the whole environment. A problem is as the codec's callers hear it. */
#define SETTINGS(...) read_in_child((char *[]){__VA_ARGS__, NULL})

static hw_environment read_in_child(char **variables)
{
    hw_environment *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        environ = variables;
        *shared = *hw_get_environment();
        h5warp_params params = {.layout = plain_layout(H5WARP_SIGNED, 1, 1, 1, 1, 1)};
        uint8_t stored[256];
        size_t size;
        _exit(*shared->problem &&
              (h5warp_encode(&params, "", stored, sizeof stored, &size) != H5WARP_ERROR_ARGUMENT ||
               strcmp(h5warp_last_error(), shared->problem) != 0));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    hw_environment settings = *shared;
    munmap(shared, sizeof *shared);
    return settings;
}

TEST(empty_means_unset)
{
    hw_environment unset = SETTINGS("A=1");
    hw_environment empty = SETTINGS("H5WARP_BACKEND=", "H5WARP_THREADS= ", "H5WARP_DEVICE=", "H5WARP_LOG=\r");
    assert_memory_equal(&unset, &empty, sizeof unset);
    assert_true(unset.backend == H5WARP_BACKEND_AUTO && unset.device == -1 && unset.threads >= 1 &&
                !unset.log);
    assert_string_equal(unset.problem, "");
}

TEST(case_blanks_and_line_ends_do_not_matter)
{
    hw_environment s =
        SETTINGS("H5WARP_BACKEND= GPU\r\n", "H5WARP_THREADS=08 ", "H5WARP_DEVICE=\t+2\r", "H5WARP_LOG=True");
    assert_true(s.backend == H5WARP_BACKEND_GPU && s.threads == 8 && s.device == 2 && s.log);
    assert_string_equal(s.problem, "");
    s = SETTINGS("H5WARP_BACKEND=Cpu", "H5WARP_THREADS=100000", "H5WARP_DEVICE=0", "H5WARP_LOG=off");
    assert_true(s.backend == H5WARP_BACKEND_CPU && s.threads == HW_MAX_THREADS && s.device == 0 && !s.log);
    assert_string_equal(s.problem, "");
}

TEST(a_bad_value_is_named_with_its_cure)
{
    char *const variables[] = {
        "H5WARP_BACKEND=cuda", "H5WARP_BACKEND='gpu'", "H5WARP_BACKEND=gpu,cpu",
        "H5WARP_THREADS=0",    "H5WARP_THREADS=-1",    "H5WARP_THREADS=2.5",
        "H5WARP_THREADS=4 8",  "H5WARP_THREADS=all",   "H5WARP_THREADS=99999999999999999999",
        "H5WARP_DEVICE=0,1",   "H5WARP_DEVICE=cuda:0", "H5WARP_DEVICE=-1",
        "H5WARP_LOG=%s%n"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        hw_environment s = SETTINGS(variables[i]);
        const char *value = strchr(variables[i], '=') + 1;
        assert_memory_equal(s.problem, variables[i], (size_t)(value - 1 - variables[i]));
        assert_non_null(strstr(s.problem, value));
        assert_non_null(strstr(s.problem, "or unset it"));
    }
}

TEST(a_bad_value_cannot_steer_a_terminal)
{
    hw_environment s =
        SETTINGS("H5WARP_BACKEND=\033[2J\xc2\x9b and then a good deal more than any message has room for");
    assert_non_null(strstr(s.problem, "\"?[2J?? and"));
    assert_non_null(strstr(s.problem, "auto, cpu or gpu"));
}

TEST(the_ranks_of_a_node_share_its_cores)
{
    int alone = SETTINGS("A=1").threads;
    hw_environment s = SETTINGS("SLURM_STEP_TASKS_PER_NODE=2(x4),1", "SLURM_LOCALID=1");
    assert_int_equal(s.threads, HW_MAX(alone / 2, 1));
    assert_int_equal(s.local_rank, 1);
    assert_int_equal(SETTINGS("OMPI_COMM_WORLD_LOCAL_SIZE=9999").threads, 1);
    assert_int_equal(SETTINGS("OMPI_COMM_WORLD_LOCAL_SIZE=9999", "H5WARP_THREADS=3").threads, 3);
}

TEST(each_launcher_gives_its_ranks)
{
    char *const launchers[][2] = {{"PALS_LOCAL_RANKID=3", "PALS_LOCAL_SIZE=9999"},
                                  {"MV2_COMM_WORLD_LOCAL_RANK=3", "MV2_COMM_WORLD_LOCAL_SIZE=9999"},
                                  {"MVP_COMM_WORLD_LOCAL_RANK=3", "MVP_COMM_WORLD_LOCAL_SIZE=9999"},
                                  {"LOCAL_RANK=3", "LOCAL_WORLD_SIZE=9999"}};
    for (size_t i = 0; i < COUNT(launchers); i++) {
        /* Each may run as the one task of a Slurm job. */
        hw_environment s =
            SETTINGS(launchers[i][0], launchers[i][1], "SLURM_LOCALID=0", "SLURM_STEP_TASKS_PER_NODE=1");
        assert_true(s.local_rank == 3 && s.threads == 1);
    }
}

TEST(bad_settings_of_a_call_are_refused)
{
    struct {
        h5warp_settings known;
        uint64_t later;
    } given[] = {{H5WARP_SETTINGS_INIT, 0},
                 {{0}, 0},
                 {{.size = sizeof given[0]}, 1},
                 {{.size = sizeof given[0], .backend = 4}, 0},
                 {{.size = sizeof given[0], .threads = -1}, 0},
                 {{.size = sizeof given[0], .level = 99}, 0},
                 {{.size = sizeof given[0], .has_limits = 1, .valid_min = 1}, 0}};
    h5warp_params params = {.layout = plain_layout(H5WARP_SIGNED, 1, 1, 1, 1, 1)};
    for (size_t i = 0; i < COUNT(given); i++) {
        h5warp_chunk chunk = {(uint8_t[1]){0}, (uint8_t[256]){0}, 0, H5WARP_ERROR_HDF5};
        h5warp_status status =
            h5warp_encode_with(&params, &(h5warp_batch){.chunks = &chunk, .count = 1}, &given[i].known);
        assert_int_equal(status, i ? H5WARP_ERROR_ARGUMENT : H5WARP_OK);
        assert_int_equal(chunk.status, status);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_means_unset),
        cmocka_unit_test(case_blanks_and_line_ends_do_not_matter),
        cmocka_unit_test(a_bad_value_is_named_with_its_cure),
        cmocka_unit_test(a_bad_value_cannot_steer_a_terminal),
        cmocka_unit_test(the_ranks_of_a_node_share_its_cores),
        cmocka_unit_test(each_launcher_gives_its_ranks),
        /* Last, since it has this process read its own variables. */
        cmocka_unit_test(bad_settings_of_a_call_are_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}
