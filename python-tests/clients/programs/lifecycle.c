/* Uses of the filter that only a C program can show: `lifecycle CASE FILE`. */
#include <h5warp.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000 };

static float values[COUNT];

#define CHECK(call) check((call), #call)

static hid_t check(hid_t result, const char *call)
{
    if (result < 0) {
        fprintf(stderr, "failed: %s\n", call);
        exit(1);
    }
    return result;
}

static hid_t chunked(void)
{
    hid_t properties = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(properties, 1, (hsize_t[]){COUNT}));
    return properties;
}

/* The chunk stays in HDF5's cache, and nothing is closed. */
static void write_values(const char *path, hid_t properties)
{
    hid_t file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = CHECK(H5Screate_simple(1, (hsize_t[]){COUNT}, NULL));
    hid_t dataset =
        CHECK(H5Dcreate2(file, "data", H5T_IEEE_F32LE, space, H5P_DEFAULT, properties, H5P_DEFAULT));
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)sin(i * 0.001);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

static void leave_open(const char *path)
{
    hid_t properties = chunked();
    CHECK(h5warp_set_lossless(properties));
    CHECK(h5warp_set_relative(properties, 0.5));
    CHECK(h5warp_set_absolute(properties, 0.01));
    write_values(path, properties);
}

static void restart(const char *path)
{
    for (int turn = 0; turn < 3; turn++) {
        leave_open(path);
        CHECK(H5close());
    }
}

static void registered(const char *path)
{
    CHECK(h5warp_register());
    leave_open(path);
}

static void zero_bound(const char *path)
{
    hid_t properties = chunked();
    CHECK(h5warp_set_absolute(properties, 0));
    /* Using one of HDF5's error variables makes the linker copy it into the program. */
    printf("%d\n", H5E_ERR_CLS > 0 && H5E_PLINE > 0);
    write_values(path, properties);
}

static void read_sum(const char *path)
{
    hid_t file = CHECK(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t dataset = CHECK(H5Dopen2(file, "data", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    printf("%.17g\n", sum);
}

/* HDF5 can filter the heap that holds a large group's links. */
static void group_links(const char *path)
{
    hid_t access = CHECK(H5Pcreate(H5P_FILE_ACCESS)), properties = CHECK(H5Pcreate(H5P_GROUP_CREATE));
    CHECK(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    CHECK(h5warp_set_absolute(properties, 0.01));
    hid_t file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t group = CHECK(H5Gcreate2(file, "group", H5P_DEFAULT, properties, H5P_DEFAULT));
    for (int i = 0; i < 100; i++) {
        char name[32];
        snprintf(name, sizeof name, "link%d", i);
        CHECK(H5Lcreate_soft("/", group, name, H5P_DEFAULT, H5P_DEFAULT));
    }
    CHECK(H5Gclose(group));
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const char *path);
    } cases[] = {{"leave_open", leave_open}, {"restart", restart},   {"registered", registered},
                 {"zero_bound", zero_bound}, {"read_sum", read_sum}, {"group_links", group_links}};
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(argv[2]);
            return 0;
        }
    return 2;
}
