/* The thresholds behind the choices of format 1's encoder. Changing one changes the bytes that are
 * written, but never what a reader accepts or any promise. Judge a change with `python -m bench ratio`. */
#ifndef H5WARP_ENCODER_V1_TUNING_H
#define H5WARP_ENCODER_V1_TUNING_H

/* ---- Sample sizes ---- */

/* A sample grows with the unit, up to a cap. Its floor is most of the cost of a small unit. */

/* hw_thinned halves a floor for a unit of up to each of these many values: 128, 16 and 4 KiB of float32.
 * Choosing then takes about as long as coding, and costs about 1% in size. */
#define HW_MEDIUM_UNIT (1U << 15)
#define HW_SMALL_UNIT (1U << 12)
#define HW_TINY_UNIT (1U << 10)

/* The sample that chooses the map. The cap also sizes a hash set that must fit a GPU's shared memory. */
#define HW_VALUES_PER_MAP_SAMPLE 64
#define HW_MIN_MAP_SAMPLES 512U
#define HW_MAP_SAMPLES 2048

/* The same for a small lossy unit's first look, before it is thinned. */
#define HW_THIN_MAP_SAMPLES 256U

/* Probes are samples that read their neighbours too, so they cost more, and are fewer. */
#define HW_PROBES 128

/* The sample that estimates the cost of differences and of linear prediction. Its floor is thinned a step
 * later than the others, since the wrong predictor can cost a quarter of the ratio. */
#define HW_VALUES_PER_COST_SAMPLE 256
#define HW_MIN_COST_SAMPLES 128U
#define HW_MAX_COST_SAMPLES 512U

/* The sample that ranks the axes by roughness. It is not thinned, since a wrong order of levels costs far
 * more than it saves; it is only halved under HW_SMALL_UNIT. */
#define HW_VALUES_PER_ROUGHNESS_SAMPLE 512
#define HW_MIN_ROUGHNESS_SAMPLES 64U
#define HW_MAX_ROUGHNESS_SAMPLES 256U

/* The sample that estimates the cost of one band. These counts are odd, so that the points differ from those
 * that were fitted. The floor is thinned only up to HW_SMALL_UNIT, since above that it is little of the time.
 */
#define HW_MIN_BAND_SAMPLES 63U
#define HW_MAX_BAND_SAMPLES 255U

/* The sample for a least-squares fit, which is capped in rounds of HW_FIT_ROUND. */
#define HW_VALUES_PER_FIT_SAMPLE 16
#define HW_MAX_FIT_ROUNDS 8U

/* A band of fewer points gets a shorter round. */
#define HW_SMALL_BAND 2048
#define HW_SMALL_FIT_SAMPLES 128U

/* The sample of residuals that predicts a plane's coded size. */
#define HW_VALUES_PER_SIZE_SAMPLE 128
#define HW_MIN_SIZE_SAMPLES 256U
#define HW_MAX_SIZE_SAMPLES 2048U

/* ---- The lossless map ---- */

/* Fewer non-zero samples than this could fit a scale by chance. */
#define HW_MIN_SCALE_SAMPLES 16

/* A decimal scale may miss one sample in this many. Each value that it misses is listed verbatim. */
#define HW_SAMPLES_PER_DECIMAL_MISS 512

/* A scaled index has at most this many bits, which keeps it well inside the 51 that hw_round handles. */
#define HW_MAX_SCALED_BITS 49

/* A binary scale may give an index this many bits more than the mantissa has. Beyond that, fixed point is
 * the better choice. */
#define HW_BINARY_SCALE_EXTRA_BITS 4

/* Bits charged to the ordered map where the sign changes between neighbours, since bit patterns fold back
 * there. */
#define HW_SIGN_CHANGE_BITS 3

/* A common step needs this many sampled differences, and this percentage of them must be multiples of it.
 * Under 4 (two zero bits), patches cost what the step saves. */
#define HW_MIN_STEP_SAMPLES 24
#define HW_COMMON_STEP_PERCENT 75
#define HW_MIN_STEP_ZEROS 2

/* Ranks must store their dictionary, so each entry has to serve this many values. A unit with space for
 * under the second number of entries is not worth the search. */
#define HW_MIN_VALUES_PER_RANK 3
#define HW_MIN_RANK_LIMIT 16

/* Ranks are tried if the sample has one in this many of the repeats that a full dictionary would give,
 * since a sample is noisy. The neighbours of its repeated values must also be this many times rarer than
 * if every index were in use. */
#define HW_REPEAT_LENIENCE 2
#define HW_RANK_SPARSENESS 4

/* ---- The lossy map, and the second attempt ---- */

/* A unit is taken to be still filling if the last of this many parts of its slowest axis holds only zeros
 * or fill values. */
#define HW_BLANK_END_PARTS 32

/* Where this percentage of the probes lie on lattice points between the bins, the unit has been decoded
 * before. Coding its keys exactly is then cheaper than patching most of them. */
#define HW_REWRITTEN_PERCENT 60

/* Where probes on whole bins outnumber those between by this percentage of all, the unit was written on
 * whole bins before, and stays on them. */
#define HW_ON_BINS_PERCENT 40

/* How far along its row a sampled zero looks for another value, to prove that it is not padding. That finds
 * one in a frame where one pixel in ten thousand has a count. */
#define HW_PADDING_LOOKAHEAD 16U

/* Integers under a bound are tried losslessly too if over one in so many continue a straight line. */
#define HW_RAMP_PARTS 3

/* Where no value may move, those off the lattice are listed verbatim. From one in the first number of them,
 * lossless coding may be smaller; from one in the second, it is. */
#define HW_FEW_OFF_LATTICE_PARTS 32
#define HW_MANY_OFF_LATTICE_PARTS 2

/* The mean error that a unit may have, as a fraction of the bound. The promise is 0.02, and the rest allows
 * for the sampled count of visible values. The mean of n errors strays by 0.58 / sqrt(n) by chance, so a
 * small unit may have the second number over sqrt(n), which passes 0.02 below 4096 values. */
#define HW_MAX_BIAS 0.017
#define HW_CHANCE_BIAS 1.27

/* The sample that measures the bias of plain rounding, to within 0.007 of the bound. */
#define HW_BIAS_SAMPLES (1U << 15)

/* Moving every coarse key by one shifts the mean by about the first fraction of the bound, in fields that are
 * smooth enough to be biased. That varies, so a bias over the second would seldom be offset well enough. The
 * moved keys lie in so many stripes: more would cost bits, and fewer might miss the smooth parts. */
#define HW_BIAS_OF_FULL_LEAN 0.3
#define HW_MAX_LEANED_BIAS 0.08
#define HW_LEAN_STRIPES 8

/* A lean that removed under this share of the bias is not worth scaling up for another attempt. */
#define HW_MIN_BIAS_REMOVED 0.1

/* Lossless coding is tried too where the sample cannot be trusted: for fewer non-zero values, or fewer
 * usable probes, than these. A small unit needs only half of its values not to be zero, down to the second
 * number. */
#define HW_FEW_VALUES 2048U
#define HW_FEWEST_VALUES 512U
#define HW_FEW_PROBES 8

/* And where the bound promises to save under this many bits a value. One probe counts for a factor of at
 * most the second number, so that a few cannot decide the mean. */
#define HW_MIN_SAVED_BITS 3
#define HW_MAX_SAVED_FACTOR 63.0

/* And where, for over one probe in so many, a bin holds under so many of the values that the data can
 * take. */
#define HW_PROBES_PER_NARROW_BIN 16
#define HW_NARROW_BIN 4

/* And where the lossy result is so many quarters of the raw size, since it then saved little. */
#define HW_POOR_LOSSY_QUARTERS 3

/* And where a lossy result of over so many bytes is more than one part in so many verbatim values. */
#define HW_LONG_LIST_UNIT_BYTES 4096
#define HW_LONG_LIST_PARTS 4

/* And, on an uneven lattice, where the lossy result is over the estimate for simple lossless prediction
 * divided by this, which is about the most that fitted predictors gain. */
#define HW_BEST_FITTED_GAIN 2

/* ---- Exceptions and bitmaps ---- */

/* A plane of symbols costs about this many bytes for each exception, this many for its header and states,
 * and this fraction of the main plane for its zeros. The list is used while it is cheaper. */
#define HW_BYTES_PER_SYMBOL 2
#define HW_SYMBOL_PLANE_BYTES 200
#define HW_SYMBOL_PLANE_PARTS 256

/* A bitmap's adaptive coder needs tiles of this many rows to learn from, and this many marked samples to
 * be worth its header. */
#define HW_MIN_BITMAP_ROWS 32
#define HW_MIN_MARKED_SAMPLES 4

/* A bitmap codes each edge serially, so it is used only where patches are at least this many values long
 * on average. Signs must be broader, since they are a small part of a unit however they are coded. */
#define HW_MIN_MASK_PATCH 8
#define HW_MIN_SIGN_PATCH 32

/* A GPU waits for the slowest tile, so a tile should have few edges. Where slices repeat it may have more,
 * since each further tile has to code its first slice in full. */
#define HW_EDGES_PER_TILE 128
#define HW_EDGES_PER_DEEP_TILE 512

/* The encoder's buffer for each row of a tile, in bytes. Pure noise takes little over 8. */
#define HW_BITMAP_ROW_CAPACITY 12

/* One GPU thread block scans the sizes of all tiles, with a thread for each. */
#define HW_MAX_BITMAP_TILES 1024

/* A hole gets a target only from visible keys within this distance. Extrapolation from further away is
 * poor and slow. */
#define HW_MAX_TARGET_DISTANCE 16

/* Exact keys of more bits than this are mostly noise, so a target would cost more than it saves. */
#define HW_MAX_TARGET_KEY_BITS 14

/* ---- Predictors ---- */

/* Smaller planes use differences, since their bands would be too small to fit weights to. */
#define HW_MIN_INTERPOLATED 512

/* Linear prediction is for signals, so it is tried only on rows of this length. */
#define HW_MIN_LINEAR_ROW 1024

/* A level also halves the axes that are within this many tenths of a bit of the smoothest, since a stencil
 * over several axes predicts better. */
#define HW_ROUGHNESS_TOLERANCE 5

/* From this many values, a plane's bands are large enough to repay finer weights and contexts of their
 * own. */
#define HW_LARGE_PLANE (1U << 17)

/* Fraction bits of a stored weight. Exact keys can be long, and need the most. Inexact ones carry noise
 * that hides finer weights. */
#define HW_EXACT_PRECISION 12
#define HW_LARGE_INEXACT_PRECISION 9
#define HW_SMALL_INEXACT_PRECISION 7

/* A band with under one in this many of the plane's points gains too little from a fit. */
#define HW_FITTED_BAND_PARTS 100

/* A fit gives little weight to samples whose features are well under this: they cost few bits however they
 * are predicted. */
#define HW_FIT_FLOOR 256.0F

/* Added to the diagonal of the normal equations, so that flat data cannot make them singular. */
#define HW_FIT_RIDGE 4

/* The variance of the error in decoded neighbours that a fit allows for. The whole error has more, but
 * part of it is smooth, and so is predicted too. */
#define HW_CODING_NOISE 0.3

/* Fewer samples clear of any hole than this say too little about what those beside a hole will cost. */
#define HW_MIN_CLEAR_SAMPLES 4

/* What the trials do not see of interpolation: the bits of each stored weight, and the extra bits a value
 * of the coarsest bands, which are not tried. */
#define HW_BITS_PER_WEIGHT 8
#define HW_COARSE_EXTRA_BITS 2

/* Bands have contexts of their own, which save about one part in so many of their cost, up to one part in
 * so many of a bit. */
#define HW_LARGE_CONTEXT_GAIN 8
#define HW_SMALL_CONTEXT_GAIN 24
#define HW_MAX_CONTEXT_GAIN 3

/* Linear prediction decodes serially, so it must win by one part in this many of a bit a value, and pay
 * for the bits of its weights. */
#define HW_LINEAR_MARGIN 8
#define HW_LINEAR_WEIGHT_BITS 256

/* Flipping signs helps only while residuals are mostly rounding noise, which is under this many bits a
 * value. */
#define HW_MAX_FLIPPED_BITS 2

/* A difference is taken for the center if this many of the HW_CENTER_PROBES probes agree on it. */
#define HW_CENTER_QUORUM 6

/* Keys are taken for counts if all but one probe in so many lie within this range, in which each has a
 * token of its own. Contexts then save about one part in so many of their estimated cost. */
#define HW_PROBES_PER_OUTLIER 16
#define HW_COUNT_RANGE 8
#define HW_COUNT_GAIN 4

/* Differences that cost under one part in this many of a bit a value are rare edges in flat data. */
#define HW_RARE_EDGE_PARTS 4

/* One count dominates if this many of the 63 HW_MEDIAN_PROBES have it. It is then the best center. */
#define HW_DOMINANT_COUNT_PROBES 42

/* Against linear prediction, inexact interpolation is charged one part in this many of its cost, counting
 * up to a bit, for the coding error that its trials do not see. */
#define HW_INEXACT_PENALTY_PARTS 2

/* ---- Streams and tables ---- */

/* The coded bytes to aim at for each stream. Longer streams spend less on states, but keep a GPU waiting. */
#define HW_STREAM_BYTES 4000

/* For planes between these sizes, about 1 MiB of float32, that wait is still a third of the time. They
 * trade about 1% of size for shorter streams. */
#define HW_SHORT_STREAM_BYTES 2800
#define HW_SHORT_STREAMS_FROM (1U << 17)
#define HW_SHORT_STREAMS_TO (1U << 18)

/* Residuals in a stream, however well they compress. This bounds the time that one warp takes. */
#define HW_MAX_STREAM (1 << 18)

/* The token offset puts the typical token at this size, near the middle of the 0 to 63 that contexts tell
 * apart. With the greatest offset, that range ends at the last token. */
#define HW_TYPICAL_TOKEN_SIZE 28
#define HW_MAX_TOKEN_OFFSET 64

/* A context with fewer tokens has an unreliable mean, and takes its neighbour's table. */
#define HW_MIN_CELL_TOKENS 24

/* A further table must pay for its record. Its gain is estimated as tokens times the squared distance
 * between size classes, and must pass this plus one in so many of all tokens. */
#define HW_MIN_TABLE_GAIN 3000
#define HW_TOKENS_PER_TABLE_GAIN 256

/* Counts are scaled by at most the first number before their square roots are rounded, so that the
 * rounding is about as large as their sampling noise. The second caps their total, which keeps each result
 * within 7 bits. */
#define HW_COUNT_SCALE 0.45F
#define HW_MAX_SCALED_TOTAL 12000.0F

#endif
