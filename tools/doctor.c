/* The doctor command: examines the machine and the plugin path, and says how to mend each fault. */
#include "h5warp.h"
#include "tools/cli/commands.h"
#include "tools/cli/plugin_path.h"
#include "tools/cli/table.h"
#include "tools/cli/text.h"
#include "tools/file/dataset.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The round trip is one chunk of 1 MiB: quick, and large enough to go to the GPU. */
#define SAMPLE_EDGE 64
#define SAMPLE_VALUES ((size_t)SAMPLE_EDGE * SAMPLE_EDGE * SAMPLE_EDGE)
#define SAMPLE_BOUND 1e-3

typedef struct report {
    hw_table table;
    int problems;
} report;

/* Each of the next three adds a row, and frees its text. Only prescribe() counts a problem. */
static void found(report *self, const char *topic, char *text)
{
    hw_table_add(&self->table, (const char *[]){topic, text});
    free(text);
}

static void advise(report *self, char *text)
{
    found(self, "  advice", text);
}

static void prescribe(report *self, char *text)
{
    self->problems++;
    found(self, "  to mend", text);
}

/* ---- The machine ---- */

static void examine_gpu(report *self, const h5warp_system *system)
{
    int driver = system->driver_version;
    bool sought = strcmp(system->backend, "cpu") != 0;
    found(self, "driver",
          driver ? hw_format("NVIDIA, for CUDA %d.%d", driver / 1000, driver % 1000 / 10)
                 : hw_format("%s", sought && system->built_with_cuda ? "none found" : "not looked for"));
    if (system->gpu_usable) {
        found(self, "GPU", hw_format("%s (device %d)", system->gpu, system->device));
        return;
    }
    found(self, "GPU", hw_format("none in use: %s", system->gpu));
    const char *cure = !sought                    ? "unset H5WARP_BACKEND"
                       : !system->built_with_cuda ? "build h5warp again with CUDA's nvcc on PATH"
                       : !driver ? "install NVIDIA's driver, or start the container with --gpus all"
                                 : "check that nvidia-smi works, that the driver is as new as this "
                                   "build's CUDA, and H5WARP_DEVICE and CUDA_VISIBLE_DEVICES";
    if (strcmp(system->backend, "gpu") == 0)
        prescribe(self, hw_format("H5WARP_BACKEND=gpu needs a GPU: unset it to use the CPU, or %s", cure));
    else
        advise(self, hw_format("the CPU writes the same files; to use a GPU, %s", cure));
}

static void examine_machine(report *self)
{
    h5warp_system system = {0};
    h5warp_status status = h5warp_probe(&system);
    unsigned major, minor, release;
    hw_must(H5get_libversion(&major, &minor, &release));
    found(self, "h5warp",
          hw_format("%s, built %s CUDA", h5warp_version(), system.built_with_cuda ? "with" : "without"));
    found(self, "HDF5", hw_format("%u.%u.%u", major, minor, release));
    if (status != H5WARP_OK) {
        found(self, "settings", hw_format("%s", h5warp_last_error()));
        prescribe(self, hw_format("correct that variable, or unset it"));
        return;
    }
    found(self, "CPU", hw_format("%d threads, %s", system.threads, system.vectors));
    examine_gpu(self, &system);
    found(self, "back end",
          hw_format("%s (H5WARP_BACKEND=%s)",
                    system.gpu_usable || strcmp(system.backend, "gpu") == 0 ? "gpu" : "cpu", system.backend));
}

/* ---- The plugin, which other programs need ---- */

/* A line for a shell, to be freed. */
static char *export_line(const char *path)
{
    if (!path)
        return hw_format("set HDF5_PLUGIN_PATH to the folder that holds %s", HW_PLUGIN_NAME);
    char *quoted = hw_allocate(strlen(path) + 1, sizeof "'\\''"), *end = quoted;
    for (; *path; path++)
        end = *path == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, path, 1);
    char *line = hw_format("export HDF5_PLUGIN_PATH='%s'", quoted);
    free(quoted);
    return line;
}

/* HDF5 1.10 ends its whole search at a folder that it cannot list, or at a broken link. */
static void examine_folder(report *self, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        prescribe(self,
                  errno == ENOTDIR
                      ? hw_format("%s is a file: HDF5_PLUGIN_PATH takes the folder that holds it", folder)
                      : hw_format("take %s out of HDF5_PLUGIN_PATH: %s", folder, strerror(errno)));
        return;
    }
    struct stat target;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch("lib*.so*", entry->d_name, 0) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &target, 0) < 0)
            prescribe(self, hw_format("remove the broken link %s/%s", folder, entry->d_name));
    closedir(listing);
}

static void examine_plugin(report *self)
{
    const char *path = getenv("HDF5_PLUGIN_PATH"), *preload = getenv("HDF5_PLUGIN_PRELOAD");
    found(self, "plugin path",
          path ? hw_format("HDF5_PLUGIN_PATH=%s", path) : hw_format("HDF5_PLUGIN_PATH is not set"));
    char *folders = hw_format("%s", path ? path : ""), *rest = folders;
    for (const char *folder; (folder = strtok_r(rest, ":", &rest));)
        examine_folder(self, folder);
    free(folders);

    /* Without the tool's own registration, HDF5 searches as it would for any other program. */
    hw_must(H5Zunregister(H5WARP_FILTER_ID));
    if (H5Zfilter_avail(H5WARP_FILTER_ID) > 0) {
        found(self, "plugin", hw_format("HDF5 finds it"));
        return;
    }
    found(self, "plugin",
          hw_format("HDF5 does not find it; this tool needs none, but h5dump, netCDF and others do"));
    char *mended = hw_plugin_path();
    if (preload && strcmp(preload, "::") == 0)
        prescribe(self, hw_format("unset HDF5_PLUGIN_PRELOAD, which turns all plugins off"));
    else
        (path ? prescribe : advise)(self, export_line(mended));
    free(mended);
}

/* ---- A round trip through HDF5's filter pipeline, in memory ---- */

/* Returns the cause of a failure, or NULL. */
static const char *write_and_read(hw_setting setting, const float *sample, float *returned, double *ratio)
{
    const hsize_t shape[] = {SAMPLE_EDGE, SAMPLE_EDGE, SAMPLE_EDGE};
    HW_SCOPED access = hw_must(H5Pcreate(H5P_FILE_ACCESS));
    hw_must(H5Pset_fapl_core(access, HW_MIB, false));
    hw_must(H5Pset_cache(access, 0, 0, 0, 0)); /* or the read would never reach the filter */
    HW_SCOPED file = hw_must(H5Fcreate("h5warp doctor", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    HW_SCOPED space = hw_must(H5Screate_simple(3, shape, NULL));
    HW_SCOPED creation = hw_must(H5Pcreate(H5P_DATASET_CREATE));
    hw_must(H5Pset_chunk(creation, 3, shape));
    hw_must(h5warp_set_filter(creation, setting.mode, setting.bound));
    HW_SCOPED dataset =
        H5Dcreate2(file, "sample", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (dataset < 0 || H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, sample) < 0 ||
        H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, returned) < 0)
        return hw_hdf5_cause();
    *ratio = (double)(SAMPLE_VALUES * sizeof *sample) / (double)H5Dget_storage_size(dataset);
    return NULL;
}

static bool round_trip(report *self, hw_setting setting)
{
    float *sample = hw_allocate(2 * SAMPLE_VALUES, sizeof *sample), *returned = sample + SAMPLE_VALUES;
    for (size_t i = 0; i < SAMPLE_VALUES; i++) {
        size_t x = i % SAMPLE_EDGE, y = i / SAMPLE_EDGE % SAMPLE_EDGE, z = i / SAMPLE_EDGE / SAMPLE_EDGE;
        sample[i] = (float)(sin(0.11 * (double)x + 0.07 * (double)z) * cos(0.13 * (double)y));
    }
    double ratio = 0, largest = 0;
    const char *failure = write_and_read(setting, sample, returned, &ratio);
    for (size_t i = 0; i < SAMPLE_VALUES && !failure; i++) {
        largest = fmax(largest, fabs((double)returned[i] - sample[i]));
        if (!isfinite(returned[i]) ||
            !hw_error_is_within(H5WARP_ABSOLUTE, setting.bound, sample[i], returned[i]))
            failure = "a value came back outside its bound";
    }
    free(sample);
    hw_words name = hw_setting_words(setting);
    found(self, "round trip",
          failure ? hw_format("%s: FAILED: %s", name.text, failure)
                  : hw_format("%s: ok, ratio %.2f, largest error %.3g", name.text, ratio, largest));
    return !failure;
}

int hw_doctor(const hw_command_line *request)
{
    (void)request;
    hw_doing("run a round trip");
    report self = {.table.alignment = "ll"};
    examine_machine(&self);
    if (self.problems > 0)
        found(&self, "round trip", hw_format("not run"));
    else if (!round_trip(&self, (hw_setting){H5WARP_LOSSLESS, 0}) ||
             !round_trip(&self, (hw_setting){H5WARP_ABSOLUTE, SAMPLE_BOUND}))
        prescribe(
            &self,
            hw_format("try H5WARP_BACKEND=cpu; if that fails too, build h5warp again and run its tests"));
    hw_doing("look for the plugin");
    examine_plugin(&self);
    hw_table_print(&self.table);
    return self.problems ? HW_EXIT_FAILURE : HW_EXIT_SUCCESS;
}
