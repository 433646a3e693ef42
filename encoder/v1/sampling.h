/* Tools for judging data from a sample: where to sample, a hash, and a cheap estimate of a cost in bits. */
#ifndef H5WARP_ENCODER_V1_SAMPLING_H
#define H5WARP_ENCODER_V1_SAMPLING_H

#include "encoder/v1/tuning.h"
#include "format/thread_block.h"

#define HW_HASH_FIRST_FACTOR 0x9e3779b97f4a7c15U
#define HW_HASH_SECOND_FACTOR 0xd6e8feb86659fd93U

HW_HOT uint32_t hw_hash(uint64_t key)
{
    key *= HW_HASH_FIRST_FACTOR;
    return (uint32_t)(((key ^ (key >> 32)) * HW_HASH_SECOND_FACTOR) >> 32);
}

/* The position of sample number `i` of `samples`, among `count` values. It takes one from each equal
 * interval, at a hashed offset, so that periodic data cannot fool it. samples <= count. */
HW_HOT uint32_t hw_sample(uint32_t i, uint32_t samples, uint32_t count)
{
    uint32_t interval = count / samples, rest = count % samples;
    return i * interval + i * rest / samples + (uint32_t)((uint64_t)hw_hash(i + 1) * interval >> 32);
}

/* How many of `count` values to sample: one in `values_per_sample`, within the limits. */
HW_HOT uint32_t hw_sample_count(uint32_t count, uint32_t values_per_sample, uint32_t fewest, uint32_t most)
{
    return HW_CLAMP(count / values_per_sample, HW_MIN(count, fewest), most);
}

/* Cuts down the least size of a sample for a unit of `count` values, so that in a small one choosing does
 * not cost more than coding. */
HW_HOT uint32_t hw_thinned(uint32_t samples, uint32_t count)
{
    return samples >> ((count <= HW_MEDIUM_UNIT) + (count <= HW_SMALL_UNIT) + (count <= HW_TINY_UNIT));
}

/* Estimates are in sixteenths of a bit. */
#define HW_BIT 16

/* Roughly log2(1 + magnitude), in HW_BIT units. A float's exponent and its first four mantissa bits give
 * just that. */
HW_HOT int32_t hw_log_cost(float magnitude)
{
    return (int32_t)(hw_bits_of_float(magnitude + 1.0F) >> 19) - 127 * HW_BIT;
}

#endif
