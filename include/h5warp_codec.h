/* The h5warp codec: arrays in, self-describing compressed chunks out. It knows nothing of HDF5.
 *
 * Every function may be called from any thread. Every back end writes the same bytes. */
#ifndef H5WARP_CODEC_H
#define H5WARP_CODEC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32 /* the linker is given the list of exports */
#define H5WARP_API
#else
#define H5WARP_API __attribute__((visibility("default")))
#endif

#define H5WARP_VERSION "1.1.0"
#define H5WARP_AXES 4
#define H5WARP_MAX_FIELDS 20
#define H5WARP_MAX_CHUNK_BYTES ((size_t)1 << 31)

/* The numbers never change. */
typedef enum h5warp_status {
    H5WARP_OK = 0,
    H5WARP_ERROR_ARGUMENT = 1, /* a bad setting, shape or pointer */
    H5WARP_ERROR_MEMORY = 2,   /* out of host memory */
    H5WARP_ERROR_CAPACITY = 3, /* a buffer is too small */
    H5WARP_ERROR_DAMAGED = 4,  /* the stored bytes are truncated, altered or not h5warp's */
    H5WARP_ERROR_TOO_NEW = 5,  /* the stored bytes are intact, but from a later release */
    H5WARP_ERROR_MISMATCH = 6, /* the chunk is intact, but not of the expected size or layout */
    H5WARP_ERROR_NO_GPU = 7,   /* the call needs a GPU, and none is usable */
    H5WARP_ERROR_GPU = 8,      /* a CUDA call failed */
    H5WARP_ERROR_HDF5 = 9      /* an HDF5 call failed */
} h5warp_status;

/* The cause of this thread's last failure, as a sentence. It lasts until the thread's next failure. */
H5WARP_API const char *h5warp_last_error(void);

/* The H5WARP_VERSION of the library in use. */
H5WARP_API const char *h5warp_version(void);

/* ---- Describing a chunk ---- */

typedef enum h5warp_mode {
    H5WARP_LOSSLESS = 0,
    H5WARP_ABSOLUTE = 1, /* |error| <= bound */
    H5WARP_RELATIVE = 2  /* |error| <= bound * |value| */
} h5warp_mode;

typedef enum h5warp_kind {
    H5WARP_OPAQUE = 0,   /* text, padding and other bytes; width 1 */
    H5WARP_UNSIGNED = 1, /* width 1, 2, 4 or 8 */
    H5WARP_SIGNED = 2,   /* width 1, 2, 4 or 8 */
    H5WARP_FLOAT = 3,    /* IEEE 754; width 2, 4 or 8 */
    H5WARP_BFLOAT = 4    /* bfloat16; width 2 */
} h5warp_kind;

/* A run of `count` like values within an element. */
typedef struct h5warp_field {
    uint8_t kind;       /* an h5warp_kind */
    uint8_t width;      /* bytes in one value */
    uint8_t big_endian; /* 0 or 1 */
    uint32_t count;
} h5warp_field;

/* A dense array in C order. An element is its fields, end to end. */
typedef struct h5warp_layout {
    uint32_t shape[H5WARP_AXES]; /* slowest axis first; 1 for an axis that is not used */
    uint32_t field_count;
    h5warp_field fields[H5WARP_MAX_FIELDS];
} h5warp_layout;

/* A lossy mode applies where the element is one floating-point field with a count of 1, or of 2 for a
 * complex number. All other elements are stored losslessly, but see `integers` in h5warp_settings. */
typedef struct h5warp_params {
    h5warp_layout layout;
    h5warp_mode mode;
    double bound;     /* positive and finite in a lossy mode */
    int has_fill;     /* heeded for an element of one field and at most 16 bytes */
    uint8_t fill[16]; /* one element as it lies in the array; it always comes back exactly */
} h5warp_params;

/* Sets layout->shape from `rank` extents, slowest first. Axes of extent 1 are dropped, and the slowest
 * ones are merged until four remain. */
H5WARP_API h5warp_status h5warp_set_shape(h5warp_layout *layout, int rank, const uint64_t *extents);

/* A type as a language or a file format knows it: numbers, other bytes, or records of further types. */
typedef struct h5warp_type {
    uint8_t kind;       /* an h5warp_kind; ignored for a record */
    uint8_t big_endian; /* 0 or 1 */
    size_t size;        /* bytes in one value or record, of any number */
    size_t count;       /* values side by side: 1, 2 for a complex number, or an array's length */
    const struct h5warp_type *members; /* a record's, in order of offset; otherwise NULL */
    size_t member_count;
    size_t offset;    /* of a member, in its record */
    const char *name; /* of a member, or NULL. Two floats named r and i, or the like, are a complex number */
} h5warp_type;

/* Sets the layout's fields as the HDF5 filter would for this type. Where the type takes no bound or no fill
 * value, it also clears those, so set them first. */
H5WARP_API h5warp_status h5warp_set_type(h5warp_params *params, const h5warp_type *type);

/* Fails, naming the cause, on parameters that the encoder would refuse. */
H5WARP_API h5warp_status h5warp_check_params(const h5warp_params *params);

/* Bytes in the array, or 0 if the layout is invalid or over H5WARP_MAX_CHUNK_BYTES. */
H5WARP_API size_t h5warp_raw_size(const h5warp_layout *layout);

/* The most bytes that `raw_size` bytes can encode to. An encoded size never equals the raw size. */
H5WARP_API size_t h5warp_encode_bound(size_t raw_size);

/* ---- Choosing settings ---- */

typedef enum h5warp_access {
    H5WARP_ACCESS_ANY = 0,   /* chunks about as long on every axis, which code best */
    H5WARP_ACCESS_PLANES = 1 /* for a program that takes one plane, frame or time step at a time: a chunk has
                              * extent 1 on the leading axes, unless that would make it tiny */
} h5warp_access;

/* Sets `rank` extents in `chunk`, for chunks of at most `max_bytes` (0 for the default of 4 MiB) that tile
 * the array evenly. `max_extents` is NULL for an array that cannot grow, and UINT64_MAX stands for unlimited.
 * An array that can grow gets chunks that suit appending. */
H5WARP_API h5warp_status h5warp_choose_chunk(int rank, const uint64_t *extents, const uint64_t *max_extents,
                                             size_t element_size, h5warp_access access, size_t max_bytes,
                                             uint64_t *chunk);

/* Both ends are included. {INFINITY, -INFINITY} is empty. */
typedef struct h5warp_range {
    double least, greatest;
} h5warp_range;

/* Widens `range` to hold the values of `count` elements in host memory, each of them one floating-point
 * `field`. It leaves out NaN, infinities, the `markers` of missing data, and values outside `valid` (NULL, or
 * NaN at an end with no limit). Markers and limits are first rounded to the field's type. */
H5WARP_API h5warp_status h5warp_widen_range(const h5warp_field *field, const void *elements, size_t count,
                                            const double *markers, size_t marker_count,
                                            const h5warp_range *valid, h5warp_range *range);

/* ---- One chunk in host memory ---- */

/* `capacity` must be at least h5warp_encode_bound() of the raw size. */
H5WARP_API h5warp_status h5warp_encode(const h5warp_params *params, const void *raw, void *stored,
                                       size_t capacity, size_t *stored_size);

/* Fails with H5WARP_ERROR_MISMATCH, before it allocates, unless the chunk holds `raw_size` bytes. */
H5WARP_API h5warp_status h5warp_decode(const void *stored, size_t stored_size, void *raw, size_t raw_size);

/* Checks a stored chunk's checksum, and reads its layout without decoding it. */
H5WARP_API h5warp_status h5warp_inspect(const void *stored, size_t stored_size, h5warp_layout *layout);

/* Reads the layout from a chunk's header alone, for a caller that goes on to decode, which checks the rest.
 */
H5WARP_API h5warp_status h5warp_peek(const void *stored, size_t stored_size, h5warp_layout *layout);

/* ---- Batches of like chunks, in host or device memory ---- */

typedef enum h5warp_memory { H5WARP_HOST = 0, H5WARP_DEVICE = 1 } h5warp_memory;

typedef struct h5warp_chunk {
    void *raw;            /* on a device, aligned to 16 bytes */
    void *stored;         /* likewise; to encode, it needs room for h5warp_encode_bound() bytes */
    size_t stored_size;   /* set by encoding, read by decoding */
    h5warp_status status; /* set by both */
} h5warp_chunk;

/* Zero is the default for every member but the first two. */
typedef struct h5warp_batch {
    h5warp_chunk *chunks; /* the list itself is in host memory */
    size_t count;
    h5warp_memory raw_memory;
    h5warp_memory stored_memory;
    void *stream;  /* a cudaStream_t: work on device memory follows what is queued there */
    void *scratch; /* device memory to work in, or NULL to draw on a pool */
    size_t scratch_size;
} h5warp_batch;

/* Both return once the work is done, with H5WARP_OK or the status of the first chunk that failed. Device
 * memory is coded on the GPU that holds it, whatever H5WARP_BACKEND says. */
H5WARP_API h5warp_status h5warp_encode_batch(const h5warp_params *params, const h5warp_batch *batch);
H5WARP_API h5warp_status h5warp_decode_batch(const h5warp_layout *layout, const h5warp_batch *batch);

/* Both levels keep the same promises. A decoder needs none: each chunk says how it is coded. */
typedef enum h5warp_level {
    H5WARP_LEVEL_DEFAULT = 0, /* the smallest chunks */
    H5WARP_LEVEL_FAST = 1     /* several times as fast, for larger chunks that need h5warp 1.1 to read */
} h5warp_level;

typedef enum h5warp_backend {
    H5WARP_BACKEND_DEFAULT = 0, /* what the variable H5WARP_BACKEND says */
    H5WARP_BACKEND_AUTO = 1,
    H5WARP_BACKEND_CPU = 2,
    H5WARP_BACKEND_GPU = 3
} h5warp_backend;

/* Zero is the default for every member but `size`. Later releases add members at the end. */
typedef struct h5warp_settings {
    size_t size;     /* sizeof(h5warp_settings) */
    int32_t backend; /* an h5warp_backend, for data in host memory */
    int32_t threads; /* CPU threads, the caller's included; the default is H5WARP_THREADS */
    int32_t level;   /* an h5warp_level */
    /* If not 0, a lossy mode moves no real value across either limit. A limit may be infinite. */
    int32_t has_limits;
    double valid_min, valid_max;
    /* If not 0, a lossy mode also applies where the element is one integer. That needs h5warp 1.1 to read. */
    int32_t integers;
    /* If not 0, every value comes back exactly. The mode and bound then tell how the values may have been
     * rounded before, which makes them as cheap to store as they were. */
    int32_t adds_no_loss;
} h5warp_settings;

#define H5WARP_SETTINGS_INIT                                                                                 \
    {                                                                                                        \
        sizeof(h5warp_settings), 0, 0, 0, 0, 0, 0, 0, 0                                                      \
    }

/* The two calls above, with settings for this call alone. `settings` may be NULL. */
H5WARP_API h5warp_status h5warp_encode_with(const h5warp_params *params, const h5warp_batch *batch,
                                            const h5warp_settings *settings);
H5WARP_API h5warp_status h5warp_decode_with(const h5warp_layout *layout, const h5warp_batch *batch,
                                            const h5warp_settings *settings);

/* The scratch with which the GPU encodes or decodes `count` chunks in one set of launches. With less,
 * down to the size for a count of 0, it takes them in turns. 0 in a build without CUDA. */
H5WARP_API size_t h5warp_scratch_size(const h5warp_params *params, size_t count);

/* ---- The machine ---- */

typedef struct h5warp_system {
    int built_with_cuda;
    int gpu_usable;
    int device;         /* the GPU that host data goes to, if usable */
    int driver_version; /* as CUDA gives it: 13000 for 13.0; 0 with no driver */
    int threads;        /* CPU threads in use */
    char gpu[256];      /* the GPU's name, or why none is usable */
    char vectors[16];   /* "avx512", "avx2", "neon" or "scalar" */
    char backend[8];    /* H5WARP_BACKEND in effect: "auto", "cpu" or "gpu" */
} h5warp_system;

/* Describes the machine. Unless H5WARP_BACKEND is "cpu", this starts CUDA and waits for it, so that `auto`
 * can use the GPU from the next chunk on. Fails if an H5WARP_ variable has a bad value. */
H5WARP_API h5warp_status h5warp_probe(h5warp_system *system);

/* Gives back the host, pinned and GPU memory that is kept for reuse. Calls in progress keep theirs. */
H5WARP_API void h5warp_release_memory(void);

#ifdef __cplusplus
}
#endif

#endif
