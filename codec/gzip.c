/* The gzip coding: libdeflate on the host, one chunk at a time, and which chunks go to the kernels instead.
 */
#include "codec/gzip.h"

#include "base/error.h"
#include "base/fletcher32.h"
#include "base/shuffle.h"
#include "cpu/workspace.h"
#include "encoder/deflate/blocks.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

/* libdeflate encodes about 0.06 GB/s of floats on one core. */
enum { HOST_NANOSECONDS_PER_BYTE = 16 };

/* Two of a workspace's buffers, which hold a chunk between steps. */
enum { CHECKSUMMED, SHUFFLED };

enum {
    /* The kernels come close to zlib's level 4. A higher level than zlib's default asks for more. */
    MOST_KERNEL_LEVEL = 6,
    /* A smaller chunk may need deflate's fixed Huffman codes, which the kernels do not write. */
    SMALLEST_KERNEL_CHUNK = 2048
};

typedef struct both_plans {
    hw_deflate_plan kernels; /* first, since that is what they take a coding's plan for */
    hw_gzip_plan host;
} both_plans;

static const hw_gzip_plan *host_plan(const hw_coding *coding)
{
    return &((const both_plans *)coding->plan)->host;
}

/* The bytes that are deflated. */
static size_t inflated_size(const hw_gzip_plan *plan)
{
    return plan->raw_size + (plan->checksummed ? HW_FLETCHER32_BYTES : 0);
}

/* ---- Encoding ---- */

/* Gives the bytes to deflate, or NULL when out of memory. */
static const uint8_t *prepare(const hw_gzip_plan *plan, hw_workspace *workspace, const uint8_t *bytes)
{
    size_t size = inflated_size(plan);
    if (plan->checksummed) {
        uint8_t *checksummed = hw_reserve(workspace, CHECKSUMMED, size);
        if (!checksummed)
            return NULL;
        memcpy(checksummed, bytes, plan->raw_size);
        hw_append_fletcher32(checksummed, plan->raw_size);
        bytes = checksummed;
    }
    if (plan->shuffle_size == 1)
        return bytes;
    uint8_t *shuffled = hw_reserve(workspace, SHUFFLED, size);
    if (shuffled)
        hw_shuffle(shuffled, bytes, size, plan->shuffle_size);
    return shuffled;
}

/* The batch driver also calls this for each chunk that the kernels decline. */
static h5warp_status encode_on_host(const hw_coding *coding, const uint8_t *raw, uint8_t *stored,
                                    size_t *stored_size)
{
    const hw_gzip_plan *plan = host_plan(coding);
    hw_workspace *workspace = hw_take_workspace();
    if (!workspace)
        return hw_out_of_memory();
    const uint8_t *prepared = prepare(plan, workspace, raw);
    struct libdeflate_compressor *compressor = prepared ? libdeflate_alloc_compressor(plan->level) : NULL;
    /* With room for the bound, this cannot fail. */
    *stored_size = compressor ? libdeflate_zlib_compress(compressor, prepared, inflated_size(plan), stored,
                                                         coding->stored_bound)
                              : 0;
    libdeflate_free_compressor(compressor);
    hw_return_workspace(workspace);
    return *stored_size ? H5WARP_OK : hw_out_of_memory();
}

/* ---- Decoding ---- */

static h5warp_status wrong_size(const char *verb, size_t size, size_t expected)
{
    return hw_fail(H5WARP_ERROR_DAMAGED, "it is damaged: it %s %zu bytes where %zu are expected", verb, size,
                   expected);
}

/* Never writes more than `size` bytes, whatever the stream holds. Like HDF5, it ignores what follows the
 * stream's end. */
static h5warp_status inflate_exactly(const uint8_t *stored, size_t stored_size, uint8_t *inflated,
                                     size_t size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return hw_out_of_memory();
    size_t found = 0;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, stored, stored_size, inflated, size, &found);
    libdeflate_free_decompressor(decompressor);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return hw_fail(H5WARP_ERROR_DAMAGED,
                       "it is damaged: it inflates to more than the %zu bytes that are expected", size);
    if (result != LIBDEFLATE_SUCCESS)
        return hw_fail(H5WARP_ERROR_DAMAGED,
                       "it is damaged: its gzip stream is invalid, or fails its checksum");
    return found == size ? H5WARP_OK : wrong_size("inflates to", found, size);
}

/* The last step that has a result of its own leaves that in `raw`, which spares a copy. */
static h5warp_status undo_steps(const hw_gzip_plan *plan, bool deflated, hw_workspace *workspace,
                                const uint8_t *bytes, size_t stored_size, uint8_t *raw)
{
    size_t size = inflated_size(plan);
    uint8_t *unshuffled = plan->checksummed ? hw_reserve(workspace, CHECKSUMMED, size) : raw;
    uint8_t *inflated = plan->shuffle_size > 1 ? hw_reserve(workspace, SHUFFLED, size) : unshuffled;
    if (!unshuffled || !inflated)
        return hw_out_of_memory();
    if (deflated) {
        h5warp_status status = inflate_exactly(bytes, stored_size, inflated, size);
        if (status != H5WARP_OK)
            return status;
        bytes = inflated;
    } else if (stored_size != size) {
        return wrong_size("holds", stored_size, size);
    }
    if (plan->shuffle_size > 1) {
        hw_unshuffle(unshuffled, bytes, size, plan->shuffle_size);
        bytes = unshuffled;
    }
    h5warp_status status = plan->checksummed ? hw_check_fletcher32(bytes, size) : H5WARP_OK;
    if (status == H5WARP_OK && bytes != raw)
        memcpy(raw, bytes, plan->raw_size);
    return status;
}

h5warp_status hw_gzip_decode_skipping(const hw_coding *coding, hw_gzip_skips skips, const uint8_t *stored,
                                      size_t stored_size, uint8_t *raw)
{
    hw_gzip_plan plan = *host_plan(coding);
    plan.checksummed &= !skips.checksum;
    plan.shuffle_size = skips.shuffle ? 1 : plan.shuffle_size;
    hw_workspace *workspace = hw_take_workspace();
    if (!workspace)
        return hw_out_of_memory();
    h5warp_status status = undo_steps(&plan, !skips.deflate, workspace, stored, stored_size, raw);
    hw_return_workspace(workspace);
    return status;
}

static h5warp_status decode_on_host(const hw_coding *coding, const uint8_t *stored, size_t stored_size,
                                    uint8_t *raw)
{
    return hw_gzip_decode_skipping(coding, (hw_gzip_skips){0}, stored, stored_size, raw);
}

static h5warp_status inflate_for_kernels(const hw_coding *coding, const uint8_t *stored, size_t stored_size,
                                         uint8_t *inflated)
{
    return inflate_exactly(stored, stored_size, inflated, inflated_size(host_plan(coding)));
}

/* ---- The coding ---- */

static void add_kernels(hw_coding *coding, both_plans *plans)
{
    const hw_gzip_plan *plan = &plans->host;
    if (plan->raw_size > HW_DEFLATE_MAX_CHUNK)
        return;
    plans->kernels = hw_deflate_plan_of((uint32_t)plan->raw_size, plan->shuffle_size, plan->checksummed);
    coding->two_steps.halfway_size = inflated_size(plan);
    coding->two_steps.begin = inflate_for_kernels;
    coding->two_steps.finish = &hw_unshuffle_kernels;
    if (plan->level == 0 || plan->level > MOST_KERNEL_LEVEL || plan->raw_size < SMALLEST_KERNEL_CHUNK)
        return;
    coding->kernels = &hw_deflate_kernels;
    coding->stored_bound = HW_MAX(coding->stored_bound, hw_deflate_bound(&plans->kernels));
}

h5warp_status hw_new_gzip_coding(const hw_gzip_plan *plan, const h5warp_settings *settings,
                                 hw_coding **coding)
{
    *coding = NULL;
    if (plan->raw_size == 0 || plan->raw_size > H5WARP_MAX_CHUNK_BYTES || plan->shuffle_size == 0 ||
        plan->level < 0 || plan->level > HW_GZIP_MAX_LEVEL)
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "gzip takes chunks of 1 byte to 2 GiB, and a level from 0 to 9");
    h5warp_settings checked;
    h5warp_status status = hw_copy_settings(settings, &checked);
    if (status != H5WARP_OK)
        return status;
    struct {
        hw_coding coding;
        both_plans plans;
    } *own = malloc(sizeof *own);
    if (!own)
        return hw_out_of_memory();
    own->plans = (both_plans){.host = *plan};
    own->coding =
        (hw_coding){.plan = &own->plans,
                    .raw_size = plan->raw_size,
                    .stored_bound = libdeflate_zlib_compress_bound(NULL, inflated_size(plan)),
                    .host_scratch = inflated_size(plan) * (plan->checksummed + (plan->shuffle_size > 1)),
                    .host_nanoseconds = HOST_NANOSECONDS_PER_BYTE,
                    .settings = checked,
                    .encode = encode_on_host,
                    .decode = decode_on_host};
    add_kernels(&own->coding, &own->plans);
    *coding = &own->coding;
    return H5WARP_OK;
}
