/* The transform for chunks that are nearly empty, flat or periodic: bytes as they are, between runs that are
 * copied from one distance back. Unlike Deflate and zstd it has no header, which here would be most of it. */
#include "cpu/transforms/transforms.h"

/* The orders of the codes. A run under MIN_RUN bytes costs more than the bytes do. */
enum { DISTANCE_ORDER = 2, LITERAL_ORDER = 1, RUN_ORDER = 7, MIN_RUN = 3 };

/* A distance of 0, like one that reaches before the start, gives zeros. */
HW_HOT uint8_t byte_before(const uint8_t *raw, uint32_t at, uint32_t distance)
{
    return distance && distance <= at ? raw[at - distance] : 0;
}

static uint32_t run_at(const uint8_t *raw, uint32_t size, uint32_t at, uint32_t distance)
{
    uint32_t end = at;
    while (end < size && raw[end] == byte_before(raw, end, distance))
        end++;
    return end - at;
}

/* 0 if it does not fit. */
static uint32_t write_runs(const uint8_t *raw, uint32_t size, uint32_t distance, uint8_t *out, uint32_t room)
{
    hw_bits bits = hw_bits_writer(out, room);
    hw_bits_number(&bits, distance, DISTANCE_ORDER, size);
    for (uint32_t at = 0; at < size && !bits.failed;) {
        uint32_t end = at, run = 0;
        while (end < size && (run = run_at(raw, size, end, distance)) < MIN_RUN)
            if (++end - at > room)
                return 0;
        for (hw_bits_number(&bits, end - at, LITERAL_ORDER, size); at < end; at++)
            hw_bits_fixed(&bits, raw[at], 8);
        if (at < size) {
            hw_bits_number(&bits, at + run < size ? run : 0, RUN_ORDER, size); /* 0 is all the rest */
            at += run;
        }
    }
    uint32_t used = hw_bits_align(&bits, 1);
    return bits.failed ? 0 : used;
}

/* The least distance at which the first `room` bytes recur, or 0. A longer period would not fit. */
static uint32_t period_of(const hw_plan *plan, const uint8_t *raw, uint32_t room)
{
    const uint32_t size = (uint32_t)plan->raw_size;
    for (uint32_t period = plan->element_size; period < HW_MIN(room, size); period += plan->element_size)
        if (memcmp(raw, raw + period, HW_MIN(room, size - period)) == 0)
            return period;
    return 0;
}

uint32_t hw_encode_runs(const hw_plan *plan, const uint8_t *raw, uint8_t *out, uint32_t room)
{
    if (plan->raw_size > HW_MAX_RUNS_BYTES)
        return 0;
    const uint32_t size = (uint32_t)plan->raw_size, row = plan->params.layout.shape[3] * plan->element_size;
    const uint32_t distances[] = {0, plan->element_size, row % size, period_of(plan, raw, room)};
    uint32_t best = 0, least = 0;
    for (size_t i = 0; i < sizeof distances / sizeof *distances; i++) {
        uint32_t used =
            i && !distances[i] ? 0 : write_runs(raw, size, distances[i], out, least ? least : room);
        best = used ? distances[i] : best;
        least = used ? used : least;
    }
    return least ? write_runs(raw, size, best, out, least) : 0;
}

bool hw_decode_runs(const hw_plan *plan, const uint8_t *in, size_t in_size, uint8_t *raw)
{
    const uint32_t size = (uint32_t)plan->raw_size;
    hw_bits bits = hw_bits_reader(in, in_size);
    hw_bits_require(&bits, plan->raw_size <= HW_MAX_RUNS_BYTES);
    const uint32_t distance = hw_bits_number(&bits, 0, DISTANCE_ORDER, size);
    for (uint32_t at = 0; at < size && !bits.failed;) {
        for (uint32_t end = at + hw_bits_number(&bits, 0, LITERAL_ORDER, size - at); at < end; at++)
            raw[at] = (uint8_t)hw_bits_fixed(&bits, 0, 8);
        if (at == size)
            break;
        const uint32_t start = at, run = hw_bits_number(&bits, 0, RUN_ORDER, size - at),
                       end = run ? at + run : size;
        at = distance ? HW_CLAMP(distance, start, end) : end;
        memset(raw + start, 0, at - start);
        /* Each copy doubles the stretch that repeats. */
        for (const uint32_t from = at - distance; at < end; at += HW_MIN(at - from, end - at))
            memcpy(raw + at, raw + from, HW_MIN(at - from, end - at));
    }
    return hw_bits_align(&bits, 1) == in_size && !bits.failed;
}
