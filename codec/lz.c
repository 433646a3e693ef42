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

/* The trial of shuffling takes at most so many bytes. */
enum { SHUFFLED_SAMPLE_BYTES = 1 << 16, SAMPLE_ZSTD_LEVEL = 1 };

/* Deflate is slow, so its size is first estimated from a sample. */
enum {
    SAMPLED_PARTS = 8,                /* the sample is one part in so many of the chunk */
    STRETCHES = 4,                    /* few, so that each is long enough to hold matches */
    MIN_SAMPLE_BYTES = 32768,         /* deflate's window; a shorter sample hides its matches */
    MIN_SAMPLED_RESULT_BYTES = 16384, /* below this, the sample would pack to little but headers */
    ESTIMATE_ERROR_PARTS = 32,        /* it may be too high by one part in so many */
    MIN_LEAD_PARTS = 200,             /* and must be under zstd's by one in so many, which noise never is */
};

/* Runs save only the other ways' headers, which in a larger result are under 2% of it. */
enum { LARGEST_FOR_RUNS = 1024 };

/* In a result of over so many bytes, headers hardly count, so one way's size says much of another's. */
enum { LARGE_RESULT_BYTES = 4096 };

/* There, a higher level is tried only within one part in so many of the size to beat, and deflate's only from
 * this ratio on. Below it, most bytes are literals, and a longer search finds hardly any more matches. */
enum { HIGH_LEVEL_GAIN_PARTS = 20, MIN_HIGH_DEFLATE_RATIO = 2 };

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

/* `*packed_size` is 0 if it does not fit. */
static h5warp_status pack(bool zstd, bool high, const uint8_t *in, size_t size, uint8_t *out, size_t capacity,
                          size_t *packed_size)
{
    if (zstd) {
        size_t result = ZSTD_compress(out, capacity, in, size, high ? HIGH_ZSTD_LEVEL : ZSTD_LEVEL);
        *packed_size = ZSTD_isError(result) ? 0 : result;
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? H5WARP_ERROR_MEMORY : H5WARP_OK;
    }
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(high ? HIGH_DEFLATE_LEVEL : DEFLATE_LEVEL);
    if (!compressor)
        return H5WARP_ERROR_MEMORY;
    *packed_size = libdeflate_deflate_compress(compressor, in, size, out, capacity);
    libdeflate_free_compressor(compressor);
    return H5WARP_OK;
}

/* `*size` is that of the whole chunk, or SIZE_MAX if it is far too large. */
static h5warp_status try_way(hw_lz_search *s, hw_transform way, bool high, size_t *size)
{
    const hw_plan *plan = s->plan;
    const uint8_t *in = is_shuffled(way) ? s->shuffled : s->raw;
    const size_t capacity = HW_MIN(s->capacity, within_reach(s->limit));
    size_t packed = 0;
    h5warp_status status = H5WARP_OK;
    if (way == HW_RUNS)
        packed = hw_encode_runs(plan, in, s->packed, (uint32_t)s->limit);
    else
        status = pack(way >= HW_ZSTD, high, in, plan->raw_size, s->packed, capacity, &packed);
    size_t body_size = 1 + packed;
    *size = packed ? plan->header_size + body_size + HW_CRC_SIZE : SIZE_MAX;
    if (*size < s->limit && hw_worth_storing(plan, body_size)) {
        hw_write_header(plan, 2, HW_METHOD_TRANSFORMED, s->stored);
        s->stored[plan->header_size] = (uint8_t)way;
        memcpy(s->stored + plan->header_size + 1, s->packed, packed);
        s->limit = *s->stored_size = hw_seal(s->stored, plan->header_size + body_size);
    }
    return status;
}

h5warp_status hw_start_lz(hw_lz_search *s)
{
    const hw_plan *plan = s->plan;
    s->by_zstd[false] = s->by_zstd[true] = SIZE_MAX;
    s->capacity = within_reach(s->limit);
    s->shuffled = malloc(plan->raw_size + s->capacity);
    if (!s->shuffled)
        return H5WARP_ERROR_MEMORY;
    s->packed = s->shuffled + plan->raw_size;
    h5warp_status status = H5WARP_OK;
    if (plan->element_size > 1) {
        hw_shuffle(s->shuffled, s->raw, plan->raw_size, plan->element_size);
        status = try_way(s, HW_SHUFFLED_ZSTD, false, &s->by_zstd[true]);
    }
    return status ? status : try_way(s, HW_ZSTD, false, &s->by_zstd[false]);
}

void hw_free_lz(hw_lz_search *s)
{
    free(s->shuffled);
}

bool hw_lz_is_within_reach(const hw_lz_search *s, bool doubtful)
{
    const size_t least = HW_MIN(s->by_zstd[false], s->by_zstd[true]);
    return doubtful ? least <= with_margin(s->limit) : s->limit <= LARGE_RESULT_BYTES || least < SIZE_MAX;
}

/* Deflate's size for the whole chunk, from how it compares with zstd on a sample. */
static h5warp_status estimate_deflate(const hw_lz_search *s, bool shuffled, size_t *size)
{
    const size_t width = s->plan->element_size, spacing = s->plan->raw_size / width / STRETCHES;
    const size_t stretch = spacing / SAMPLED_PARTS * width, sample_size = STRETCHES * stretch;
    const size_t capacity = with_margin(sample_size);
    uint8_t *sample = malloc(sample_size + capacity);
    if (!sample)
        return H5WARP_ERROR_MEMORY;
    uint8_t *packed = sample + sample_size;
    for (size_t i = 0; i < STRETCHES; i++)
        memcpy((shuffled ? packed : sample) + i * stretch, s->raw + (i * spacing + spacing / 2) * width,
               stretch);
    if (shuffled)
        hw_shuffle(sample, packed, sample_size, width);
    size_t by_zstd = 0, by_deflate = 0;
    h5warp_status status = pack(true, false, sample, sample_size, packed, capacity, &by_zstd);
    if (!status)
        status = pack(false, false, sample, sample_size, packed, capacity, &by_deflate);
    free(sample);
    /* A sample that has missed most of the content, as in a mask, says nothing. */
    const bool is_telling = by_zstd > s->by_zstd[shuffled] / SAMPLED_PARTS / STRETCHES;
    *size = is_telling ? (size_t)((uint64_t)s->by_zstd[shuffled] * by_deflate / by_zstd) : 0;
    return status;
}

/* As try_way(), but only if the size by zstd, and a sample, leave it a chance. */
static h5warp_status try_deflate(hw_lz_search *s, bool shuffled, size_t *size)
{
    *size = SIZE_MAX;
    if ((shuffled && s->plan->element_size == 1) ||
        (s->limit > LARGE_RESULT_BYTES && s->by_zstd[shuffled] > within_reach(s->limit)))
        return H5WARP_OK;
    size_t estimate = 0;
    const bool sampled =
        s->plan->raw_size >= (size_t)SAMPLED_PARTS * MIN_SAMPLE_BYTES && s->limit >= MIN_SAMPLED_RESULT_BYTES;
    h5warp_status status = sampled ? estimate_deflate(s, shuffled, &estimate) : H5WARP_OK;
    const size_t by_zstd = s->by_zstd[shuffled];
    if (status || estimate > s->limit + s->limit / ESTIMATE_ERROR_PARTS ||
        estimate >= by_zstd - by_zstd / MIN_LEAD_PARTS)
        return status;
    return try_way(s, shuffled ? HW_SHUFFLED_DEFLATE : HW_DEFLATE, false, size);
}

/* `size` is what the way gave at its usual level. */
static bool high_level_may_pay(const hw_lz_search *s, hw_transform way, size_t size, bool large)
{
    if (!large)
        return size <= with_margin(s->limit);
    return size <= s->limit + s->limit / HIGH_LEVEL_GAIN_PARTS &&
           (way >= HW_ZSTD || size <= s->plan->raw_size / MIN_HIGH_DEFLATE_RATIO);
}

h5warp_status hw_finish_lz(hw_lz_search *s, bool thorough)
{
    const bool large = s->limit > LARGE_RESULT_BYTES;
    if (large && !thorough)
        return H5WARP_OK;
    hw_transform best = s->by_zstd[false] <= s->by_zstd[true] ? HW_ZSTD : HW_SHUFFLED_ZSTD;
    size_t least = s->by_zstd[is_shuffled(best)], size;
    h5warp_status status = H5WARP_OK;
    for (hw_transform way = HW_SHUFFLED_DEFLATE; way >= HW_DEFLATE && !status; way--) {
        status = try_deflate(s, is_shuffled(way), &size);
        best = size <= least ? way : best;
        least = HW_MIN(least, size);
    }
    if (!status && high_level_may_pay(s, best, least, large))
        status = try_way(s, best, true, &size);
    if (!status && s->limit <= LARGEST_FOR_RUNS)
        status = try_way(s, HW_RUNS, false, &size);
    return status;
}

bool hw_shuffling_may_win(const hw_plan *plan, const uint8_t *raw, size_t stored_size)
{
    const size_t size =
        HW_MIN(plan->raw_size, (size_t)SHUFFLED_SAMPLE_BYTES) / plan->element_size * plan->element_size;
    const size_t capacity = with_margin((size_t)((uint64_t)stored_size * size / plan->raw_size));
    uint8_t *buffer = malloc(size + capacity);
    if (!buffer)
        return true;
    hw_shuffle(buffer, raw, size, plan->element_size);
    size_t packed = ZSTD_compress(buffer + size, capacity, buffer, size, SAMPLE_ZSTD_LEVEL);
    free(buffer);
    return ZSTD_getErrorCode(packed) != ZSTD_error_dstSize_tooSmall;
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
