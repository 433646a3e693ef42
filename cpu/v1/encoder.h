/* The steps of encoding a unit on the CPU, and the inner loops that only the encoder needs. A function
 * here that returns false has run out of memory. */
#ifndef H5WARP_CPU_V1_ENCODER_H
#define H5WARP_CPU_V1_ENCODER_H

#include "cpu/v1/context.h"
#include "encoder/v1/encoder.h"

typedef struct hw_encoder_loops {
    void (*survey)(hw_survey *survey, hw_type type, uint64_t fill, const void *words, uint32_t count);
    void (*map)(const hw_map *map, const hw_unit_range *range);
    /* Adds the symbols that are not 0 to counts[0], and those that are listed to counts[1]. */
    /* Returns the sum of the errors: see encoder/v1/bias.h. */
    int64_t (*check)(const hw_map *map, const hw_unit_range *range, uint8_t *symbols, uint32_t counts[2]);
    /* Packs one run of tails, and returns its size in bytes. With no `out`, it only measures. */
    uint32_t (*pack_tails)(const hw_map *map, const void *words, uint32_t count, uint8_t *out);
    void (*plan_levels)(hw_plane *plane, const int32_t *keys, hw_level_scratch *scratch);
    void (*trial)(hw_plane *plane, uint32_t trial, const int32_t *keys, hw_trials *trials);
    /* The residuals of one segment of a row, under differences or linear prediction. */
    void (*difference)(const hw_plane *plane, const int32_t *keys, uint32_t index, uint32_t count,
                       uint32_t *out);
    /* Finds and counts tokens and contexts. The job may hold several streams. Unless it holds them all, other
     * threads add to the histogram too. */
    void (*model)(const hw_stream_job *job, hw_histogram *histogram);
    void (*build_tables)(hw_plane *plane, const hw_histogram *histogram, hw_tables *tables,
                         hw_table_scratch *scratch);
    /* Writes backwards from `end`, and returns the stream's start. */
    uint8_t *(*encode_stream)(const hw_stream_job *job, uint8_t *end);
} hw_encoder_loops;

/* One for each hw_instruction_set. Call only those that the processor has. */
const hw_encoder_loops *hw_scalar_encoder_loops(void);
const hw_encoder_loops *hw_vector_encoder_loops(void);
const hw_encoder_loops *hw_wide_encoder_loops(void);

/* `out` holds at least hw_raw_unit_size() bytes. */
h5warp_status hw_encode_unit(const hw_cpu *cpu, const hw_place *place, const hw_plan *plan,
                             const uint8_t *raw, uint8_t *out, uint32_t *size);

/* If the unit has at most `limit` distinct visible values, turns its map into ranks, and fills the main plane
 * and the dictionary. */
bool hw_cpu_try_ranks(const hw_cpu *cpu, hw_map *map, uint32_t limit, const void *words,
                      int32_t *const *planes);

/* A plane's bytes before they are put together. The streams lie in the workspace. */
typedef struct hw_coded_plane {
    uint32_t header_size, stream_count;
    uint8_t header[HW_MAX_PLANE_HEADER];
    uint8_t *streams[HW_MAX_STREAMS];
    uint32_t ends[HW_MAX_STREAMS];
} hw_coded_plane;

/* Sets *size, to UINT32_MAX if the plane cannot be stored. `residuals` has space for a whole last group. */
bool hw_encode_residuals(const hw_cpu *cpu, hw_plane *plane, int plane_id, uint32_t *residuals,
                         hw_coded_plane *coded, uint32_t *size);
void hw_pack_plane(const hw_cpu *cpu, const hw_coded_plane *coded, uint8_t *out);

typedef struct hw_coded_bitmap {
    hw_bitmap bitmap;
    uint8_t *staging;
    uint32_t sizes[HW_MAX_BITMAP_TILES];
} hw_coded_bitmap;

/* Takes from the symbols what the bitmap says, and counts those that are still not 0. */
uint32_t hw_remove_bitmap_bits(const hw_map *map, uint8_t *symbols, size_t count);

/* Also sets the size of that part of the unit. */
bool hw_encode_bitmap(const hw_cpu *cpu, hw_unit *unit, const void *words, hw_coded_bitmap *coded);
void hw_pack_bitmap(const hw_coded_bitmap *coded, uint8_t *out);

#endif
