/* A wave is the units that go through the kernels together. Each has a slab of the scratch memory, and is row
 * blockIdx.y of every grid. The host launches the same kernels whatever the data; each unit's blocks read its
 * state to see what there is to do. */
#ifndef H5WARP_GPU_V1_WAVE_H
#define H5WARP_GPU_V1_WAVE_H

#include "encoder/v1/encoder.h"
#include "gpu/runtime/launch.h"

#include <cuda_runtime_api.h>
#include <stdalign.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* A tile is the values that a thread block takes at a time. */
    HW_TILE = HW_TAIL_RUN,
    HW_MAX_TILES = HW_MAX_UNIT_VALUES / HW_TILE,
    HW_SURVEY_BLOCKS = 256,
    HW_SLOTS_PER_WORD = 16,
};

/* The decoder's tables. The CPU's, with an entry for each slot, would not fit in shared memory. Here a
 * word covers 16 slots: its low half has a bit for each slot at which a token starts, and its high half
 * counts the tokens that start earlier. A population count then gives the place in `tokens`, whose entries
 * are start << 20 | (frequency - 1) << 8 | token. */
typedef struct hw_search_tables {
    uint32_t words[HW_MAX_TABLES][HW_PROBABILITY_ONE / HW_SLOTS_PER_WORD];
    uint32_t tokens[HW_MAX_TABLES * HW_TOKENS];
} hw_search_tables;

typedef struct hw_encoder_entry {
    alignas(8) uint32_t entry;
    uint32_t reciprocal; /* (2^32 - 1) / frequency */
} hw_encoder_entry;

typedef struct hw_plane_state {
    hw_plane plane;
    uint8_t of_context[HW_MAX_SECTIONS][HW_CONTEXTS];
    hw_trials trials;
    uint32_t header_size, used_tokens;
    uint32_t blocks_done; /* with their part of the differences */
    uint32_t stream_ends[HW_MAX_STREAMS];
    union {
        struct {
            hw_encoder_entry entries[HW_MAX_TABLES * HW_TOKENS];
            hw_tables tables;
            uint8_t header[HW_MAX_PLANE_HEADER], record_buffers[HW_MAX_RECORDS * HW_MAX_RECORD];
            uint8_t zero_groups[HW_MAX_UNIT_VALUES / HW_GROUP];
        } encoder;
        hw_search_tables search;
    } u;
} hw_plane_state;

typedef struct hw_unit_state {
    hw_unit unit;
    void *words;
    const uint8_t *in;   /* the decoder's */
    bool active;         /* in this attempt; or for the decoder, intact so far */
    bool wins;           /* this attempt is to be packed */
    bool by_rows;        /* the finest level is interpolated by rows */
    bool holes, inexact; /* as in hw_plane, while the check has yet to make the keys exact */
    uint32_t size;       /* the best so far */
    uint32_t distinct;   /* values found for ranks */
    uint32_t rank_limit;
    int64_t errors; /* their sum, in the lossy attempt */
    hw_map_choice choice;
    hw_survey surveys[HW_SURVEY_BLOCKS];
    /* For each tile, the low 16 bits count its exceptions, and the high 16 those that must be listed. */
    alignas(16) uint32_t exceptions[HW_MAX_TILES];
    uint32_t list_starts[HW_MAX_TILES + 1]; /* each tile's first entry in the list */
    /* The bits in each tile's tails, until a scan turns them into the byte at which its run starts. */
    uint32_t tails[HW_MAX_TILES + 1];
    uint32_t bitmap_ends[HW_MAX_BITMAP_TILES]; /* likewise, for the bitmap's own tiles */
} hw_unit_state;

/* Offsets in a slab. Once a plane has its residuals, its streams take the place of its keys. The ranks are
 * done with before any residual exists, and share their memory. The decoder keeps a bitmap in `symbols`. */
typedef struct hw_slab {
    size_t size, words, ranks, symbols, bitmap; /* words is 0 if every unit is used where it lies */
    size_t states[HW_PLANES], keys[HW_PLANES], residuals[HW_PLANES], contexts[HW_PLANES],
        histograms[HW_PLANES];
    uint32_t planes; /* how many the type can use */
} hw_slab;

HW_INLINE uint32_t hw_section_capacity(int plane_id, uint32_t count)
{
    return plane_id == HW_MAIN ? HW_MIN(1 + count / HW_MIN_SECTION, (uint32_t)HW_MAX_SECTIONS) : 1;
}

typedef struct hw_wave {
    hw_plan plan;
    hw_slab slab;
    uint8_t *slabs;
    hw_device_chunk *chunks; /* those that share the scratch; units count from the first */
    uint32_t chunk_count, first_unit, units;
    uint8_t *staging; /* for each chunk, its encoded units and then their sizes */
    size_t staging_size, sizes_offset;
    bool lossy;  /* which attempt this is */
    bool frames; /* the chunks are framed after this attempt */

    hw_tuning tuning;
    uint32_t multiprocessors, shared_memory;
    bool early_launch;
    cudaStream_t cuda_stream;
} hw_wave;

/* Encoding: survey once; then for each attempt, map to pack; then, after the last wave, frame. */
cudaError_t hw_launch_survey(const hw_wave *wave);
cudaError_t hw_launch_map(const hw_wave *wave);
cudaError_t hw_launch_predict(const hw_wave *wave);
cudaError_t hw_launch_check(const hw_wave *wave);
cudaError_t hw_launch_difference(const hw_wave *wave);
cudaError_t hw_launch_model(const hw_wave *wave);
cudaError_t hw_launch_encode_streams(const hw_wave *wave);
cudaError_t hw_launch_pack(const hw_wave *wave);
cudaError_t hw_launch_frame(const hw_wave *wave);

/* Decoding, in this order. After the last wave, close. */
cudaError_t hw_launch_parse(const hw_wave *wave);
cudaError_t hw_launch_decode_streams(const hw_wave *wave);
cudaError_t hw_launch_interpolate(const hw_wave *wave);
cudaError_t hw_launch_restore(const hw_wave *wave);
cudaError_t hw_launch_unmap(const hw_wave *wave);
cudaError_t hw_launch_close(const hw_wave *wave);

#ifdef __cplusplus
}
#endif

#endif
