/* Into how many rANS streams a plane is cut. More streams decode sooner, side by side, but each stores 128
 * bytes of states. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_STREAMS_H
#define H5WARP_ENCODER_V1_CHOOSE_STREAMS_H

#include "encoder/v1/sampling.h"
#include "format/v1/tokens.h"

HW_HOT uint32_t hw_stream_bytes(uint32_t count)
{
    return count > HW_SHORT_STREAMS_FROM && count <= HW_SHORT_STREAMS_TO ? HW_SHORT_STREAM_BYTES
                                                                         : HW_STREAM_BYTES;
}

/* By a thread block, once the residuals exist: sets the sections, the token offset and the length of the
 * streams. `sums` is scratch, for the sampled residuals' bits and the number that are not zero. */
HW_INLINE void hw_plan_streams(hw_plane *plane, const uint32_t *residuals, int32_t sums[2])
{
    uint32_t samples = hw_sample_count(plane->count, HW_VALUES_PER_SIZE_SAMPLE,
                                       hw_thinned(HW_MIN_SIZE_SAMPLES, plane->count), HW_MAX_SIZE_SAMPLES);
    hw_clear_together(sums, 2 * sizeof *sums);
    HW_EACH(i, samples) {
        uint32_t residual = residuals[hw_sample(i, samples, plane->count)];
        hw_atomic_add(&sums[0], hw_log_cost((float)residual));
        hw_atomic_add(&sums[1], residual != 0);
    }
    HW_SYNC();
    if (HW_FIRST_THREAD) {
        /* Tokens go up by four for each doubling of the residual. */
        int32_t typical_token = 4 * sums[0] / HW_BIT / HW_MAX(sums[1], 1);
        plane->token_offset =
            (uint8_t)HW_CLAMP(typical_token - HW_TYPICAL_TOKEN_SIZE, 0, HW_MAX_TOKEN_OFFSET);
        /* Each residual that is not zero takes about two bits more than its length, up to one bit a value
         * overall. */
        int64_t bits = sums[0] + HW_MIN(2 * sums[1], (int32_t)samples) * HW_BIT;
        uint32_t streams =
            (uint32_t)(bits * plane->count / ((int64_t)samples * HW_BIT * 8 * hw_stream_bytes(plane->count)));
        streams = HW_MAX(streams, HW_DIVIDE_UP(plane->count, (uint32_t)HW_MAX_STREAM));
        uint32_t length = HW_ROUND_UP(HW_DIVIDE_UP(plane->count, streams), HW_GROUP);
        plane->stream_length = HW_MAX(length, (uint32_t)HW_MIN_STREAM);
    }
    hw_make_sections(plane);
}

#endif
