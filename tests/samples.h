/* Seeded arrays with their settings. Between them the samples reach every part of the format, which
 * test_samples.c checks. They are made in exactly rounded arithmetic, so every machine has the same ones. */
#ifndef H5WARP_TESTS_SAMPLES_H
#define H5WARP_TESTS_SAMPLES_H

#include "format/number.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef enum pattern {
    SMOOTH,    /* waves either side of zero */
    NOISY,     /* the same, with noise */
    SIGNAL,    /* a ringing along the flattened array */
    FEW,       /* a few dozen values, far apart */
    SPARSE,    /* mostly zero and never negative, like rain */
    RAMP,      /* consecutive numbers */
    ROUND,     /* multiples of a power of two */
    RANDOM,    /* random bits */
    CONSTANT,  /* one value */
    OFFSET,    /* small changes to a large value */
    DECIMAL,   /* two decimals; this and the rest are for floats */
    DECADES,   /* magnitudes over much of the type's range */
    SUBNORMAL, /* either side of the least normal value */
    ENORMOUS,  /* up to the greatest finite value */
    PACKED,    /* whole steps from an offset that changes now and then, as GRIB gives */
    PATTERNS
} pattern;

typedef enum blemish {
    CLEAN,
    SPECIALS,   /* a few NaNs, infinities, zeros and fill values */
    PEPPERED,   /* many of them, the NaNs with many payloads */
    NAN_MASK,   /* 30% of the area, in patches */
    FILL_MASK,  /* likewise */
    NEAR_FILL,  /* the fill value lies among the data */
    SENTINELS,  /* undeclared, far from the data */
    UNFINISHED, /* the second half is blank */
    REWRITTEN,  /* every value has been through a lossy mode before */
    MENDED,     /* a fifth of them have */
    BLEMISHES,
    UNEVEN,   /* for records: a column of random bits, a constant one, then the pattern */
    REAL_FILL /* for complex numbers: the fill value has no imaginary part, and only the real part is masked
               */
} blemish;

typedef struct recipe {
    h5warp_layout layout;
    pattern pattern;
    blemish blemish;
    h5warp_mode mode;
    double bound; /* in absolute mode, in units of pattern_scale() */
    uint64_t seed;
} recipe;

typedef struct sample {
    h5warp_params params;
    uint8_t *raw;
    size_t size;
    unsigned number; /* the seed */
    char description[200];
    bool integers, adds_no_loss; /* as in h5warp_settings */
    bool has_limits;             /* as in hw_plan; only with_limits() sets them */
    double valid_min, valid_max;
} sample;

/* The small samples come first. The large ones have millions of values. Later numbers give more small ones,
 * without end. */
enum { SMALL_SAMPLES = 279, SAMPLES = SMALL_SAMPLES + 6 };

recipe sample_recipe(unsigned number);
sample cook(const recipe *from);
sample make_sample(unsigned number);

/* Integers under a bound. There is no end to them, and this many reach every part of their map. */
enum { INTEGER_BOUND_SAMPLES = 96 };
sample make_integer_sample(unsigned number);

void free_sample(sample *s);

/* The same array, not a copy, with valid limits that lie among its values, or at zero or infinity. */
sample with_limits(const sample *s, uint64_t seed);

/* A layout of one native field. */
h5warp_layout plain_layout(h5warp_kind kind, int width, uint32_t a, uint32_t b, uint32_t c, uint32_t d);

/* The size of a pattern's variation in a type. */
double pattern_scale(pattern which, hw_type type);

/* Checks each sample below `end`, or those that H5WARP_TEST_SAMPLES names: "7", "0-99", "small" or "large".
 * Returns how many failed. */
unsigned count_failures(unsigned end, bool (*check)(const sample *s));

/* The level that the tests and their helpers code at: the fast one if H5WARP_TEST_LEVEL is "fast", until
 * use_level() chooses another. */
h5warp_level tested_level(void);
void use_level(h5warp_level level);

/* Prints what is wrong with a sample, and returns false. */
bool complain(const sample *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Complains, with the first offset, unless the two are equal. */
bool same_bytes(const sample *s, const char *what, const void *expected, size_t expected_size,
                const void *got, size_t size);

uint64_t next_random(uint64_t *state);

/* A value of a field, whatever its byte order. */
uint64_t get_word(const h5warp_field *field, const uint8_t *at);
void put_word(const h5warp_field *field, uint8_t *at, uint64_t word);

/* Ends the program if there is no memory. */
void *allocate(size_t size);

#endif
