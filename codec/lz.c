/* Codes a chunk as gzip and zstd would, so that h5warp is never far behind either. */
#include "codec/lz.h"

#include "base/shuffle.h"
#include "cpu/checksum.h"
#include "cpu/transforms/transforms.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Each way is tried at about its peer's usual level. The best is then tried at a higher one, which pays for
 * the frame and makes up for the differences between libdeflate and zlib. */
enum { DEFLATE_LEVEL = 5, HIGH_DEFLATE_LEVEL = 7, ZSTD_LEVEL = 3, HIGH_ZSTD_LEVEL = 9 };

enum { SAMPLE_ZSTD_LEVEL = 1 };

/* Runs save only the other ways' headers, which in a larger result are under 2% of it. */
enum { LARGEST_FOR_RUNS = 1024 };

/* In a result of over so many bytes, headers hardly count, so one way's size says much of another's. A higher
 * level then gains little, and is tried only within one part in so many of the size to beat. */
enum { LARGE_RESULT_BYTES = 4096, HIGH_LEVEL_GAIN_PARTS = 20 };

/* libdeflate may give up when it comes this near the end of its buffer. */
enum { SLACK = 32 };

/* A way that misses a size by under an eighth may still meet it at a higher level. */
static size_t with_margin(size_t size)
{
    return size + size / 8 + SLACK;
}

/* Deflate takes several times as long as zstd, and in a large result is never far ahead of it. Where zstd
 * misses this, neither can win. */
static size_t within_reach(size_t size)
{
    return size + size / 3 + SLACK;
}

static bool is_shuffled(hw_transform way)
{
    return way == HW_SHUFFLED_DEFLATE || way == HW_SHUFFLED_ZSTD;
}

typedef struct trial {
    const hw_plan *plan;
    const uint8_t *raw;
    uint8_t *shuffled, *packed;
    size_t capacity; /* of `packed` */
    size_t limit;    /* the size to beat */
    uint8_t *stored;
    size_t *stored_size;
} trial;

/* `*size` is that of the whole chunk, or SIZE_MAX if it is far too large. */
static h5warp_status try_way(trial *t, hw_transform way, bool high, size_t *size)
{
    const hw_plan *plan = t->plan;
    const uint8_t *in = is_shuffled(way) ? t->shuffled : t->raw;
    size_t packed;
    if (way == HW_RUNS) {
        packed = hw_encode_runs(plan, in, t->packed, (uint32_t)t->limit);
    } else if (way >= HW_ZSTD) {
        packed =
            ZSTD_compress(t->packed, t->capacity, in, plan->raw_size, high ? HIGH_ZSTD_LEVEL : ZSTD_LEVEL);
        if (ZSTD_getErrorCode(packed) == ZSTD_error_memory_allocation)
            return H5WARP_ERROR_MEMORY;
        packed = ZSTD_isError(packed) ? 0 : packed;
    } else {
        struct libdeflate_compressor *compressor =
            libdeflate_alloc_compressor(high ? HIGH_DEFLATE_LEVEL : DEFLATE_LEVEL);
        if (!compressor)
            return H5WARP_ERROR_MEMORY;
        packed = libdeflate_deflate_compress(compressor, in, plan->raw_size, t->packed, t->capacity);
        libdeflate_free_compressor(compressor);
    }
    size_t body_size = 1 + packed;
    *size = packed ? plan->header_size + body_size + HW_CRC_SIZE : SIZE_MAX;
    if (*size < t->limit && hw_worth_storing(plan, body_size)) {
        hw_write_header(plan, 2, HW_METHOD_TRANSFORMED, t->stored);
        t->stored[plan->header_size] = (uint8_t)way;
        memcpy(t->stored + plan->header_size + 1, t->packed, packed);
        t->limit = *t->stored_size = hw_seal(t->stored, plan->header_size + body_size);
    }
    return H5WARP_OK;
}

h5warp_status hw_try_lz(const hw_plan *plan, const uint8_t *raw, size_t limit, uint8_t *stored,
                        size_t *stored_size)
{
    const bool large = limit > LARGE_RESULT_BYTES;
    const size_t capacity = large ? within_reach(limit) : with_margin(limit);
    uint8_t *buffer = malloc(plan->raw_size + capacity);
    if (!buffer)
        return H5WARP_ERROR_MEMORY;
    trial t = {plan, raw, buffer, buffer + plan->raw_size, capacity, limit, stored, stored_size};
    hw_shuffle(t.shuffled, raw, plan->raw_size, plan->element_size);
    h5warp_status status = H5WARP_OK;
    hw_transform best = HW_TRANSFORM_COUNT;
    size_t least = SIZE_MAX, size = SIZE_MAX, by_zstd[2] = {0, 0};
    for (hw_transform way = HW_SHUFFLED_ZSTD; way >= HW_DEFLATE && !status; way--) {
        const bool out_of_reach = way < HW_ZSTD && t.limit > LARGE_RESULT_BYTES &&
                                  by_zstd[is_shuffled(way)] > within_reach(t.limit);
        if (out_of_reach || (is_shuffled(way) && plan->element_size == 1))
            continue;
        status = try_way(&t, way, false, &size);
        by_zstd[is_shuffled(way)] = size;
        if (!status && size <= least && size < SIZE_MAX) {
            best = way;
            least = size;
        }
    }
    if (!status && best < HW_TRANSFORM_COUNT && (!large || least <= limit + limit / HIGH_LEVEL_GAIN_PARTS))
        status = try_way(&t, best, true, &size);
    if (!status && t.limit <= LARGEST_FOR_RUNS)
        status = try_way(&t, HW_RUNS, false, &size);
    free(buffer);
    return status;
}

/* Whether zstd fits the first so many elements in `capacity` bytes. */
static bool zstd_fits(const hw_plan *plan, const uint8_t *raw, size_t elements, bool shuffled, int level,
                      size_t capacity)
{
    const size_t size = elements * plan->element_size;
    uint8_t *buffer = malloc(size + capacity);
    if (!buffer)
        return true;
    if (shuffled)
        hw_shuffle(buffer, raw, size, plan->element_size);
    size_t packed = ZSTD_compress(buffer + size, capacity, shuffled ? buffer : raw, size, level);
    free(buffer);
    return ZSTD_getErrorCode(packed) != ZSTD_error_dstSize_tooSmall;
}

bool hw_lz_comes_close(const hw_plan *plan, const uint8_t *raw, size_t stored_size, bool shuffled)
{
    const size_t elements = HW_MIN(plan->raw_size, (size_t)HW_LZ_SAMPLE_BYTES) / plan->element_size;
    const size_t share = (size_t)((uint64_t)stored_size * elements * plan->element_size / plan->raw_size);
    return zstd_fits(plan, raw, elements, shuffled, SAMPLE_ZSTD_LEVEL, with_margin(share));
}

bool hw_lz_is_within_reach(const hw_plan *plan, const uint8_t *raw, size_t stored_size)
{
    const size_t elements = plan->raw_size / plan->element_size, reach = within_reach(stored_size);
    return stored_size <= LARGE_RESULT_BYTES || zstd_fits(plan, raw, elements, false, ZSTD_LEVEL, reach) ||
           (plan->element_size > 1 && zstd_fits(plan, raw, elements, true, ZSTD_LEVEL, reach));
}

static h5warp_status unpack(bool zstd, const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    if (zstd) {
        size_t found = ZSTD_decompress(out, out_size, in, size);
        return ZSTD_getErrorCode(found) == ZSTD_error_memory_allocation ? H5WARP_ERROR_MEMORY
               : found == out_size                                      ? H5WARP_OK
                                                                        : H5WARP_ERROR_DAMAGED;
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return H5WARP_ERROR_MEMORY;
    size_t used = 0;
    bool intact = libdeflate_deflate_decompress_ex(decompressor, in, size, out, out_size, &used, NULL) ==
                  LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return intact && used == size ? H5WARP_OK : H5WARP_ERROR_DAMAGED;
}

h5warp_status hw_lz_decode(const hw_plan *plan, hw_transform transform, const uint8_t *in, size_t size,
                           uint8_t *raw)
{
    if (transform == HW_RUNS)
        return hw_decode_runs(plan, in, size, raw) ? H5WARP_OK : H5WARP_ERROR_DAMAGED;
    if (!is_shuffled(transform))
        return unpack(transform == HW_ZSTD, in, size, raw, plan->raw_size);
    uint8_t *shuffled = malloc(plan->raw_size);
    h5warp_status status = shuffled
                               ? unpack(transform == HW_SHUFFLED_ZSTD, in, size, shuffled, plan->raw_size)
                               : H5WARP_ERROR_MEMORY;
    if (!status)
        hw_unshuffle(raw, shuffled, plan->raw_size, plan->element_size);
    free(shuffled);
    return status;
}
