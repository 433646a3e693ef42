/* Tracks a dataset's extremes and samples its values as slabs go by, and tells strays from a long tail. */
#include "tools/file/spread.h"

#include "base/threads.h"
#include "tools/cli/message.h"

#include <stdlib.h>

/* A value is a stray if the gap between it and the rest is this many times as wide as the rest. The longest
 * tails in nature, such as rain's, seldom leave a gap of more than two or three. Less proof is needed of a
 * value that recurs exactly, and less still of one that people choose for "missing". */
#define GAP_OF_ANY_VALUE 10.0
#define GAP_OF_REPEATED_VALUE 3.0
#define GAP_OF_USUAL_SENTINEL 0.25
#define LEAST_REPEATS 3

/* Sentinels such as 1e20 and 9.99e33 come in too many spellings to list. */
#define LEAST_HUGE_SENTINEL 1e19

/* Enough draws to fill a sample from data that is nearly all zeros or missing. */
#define MOST_DRAWS (16.0 * HW_SAMPLE_CAPACITY)

/* ---- Extremes ---- */

static double tail_threshold(const hw_tail *tail)
{
    return tail->length < HW_TAIL_LENGTH ? -INFINITY : tail->values[HW_TAIL_LENGTH - 1];
}

static void add_to_tail(hw_tail *tail, double value, double count)
{
    size_t place = 0;
    while (place < tail->length && tail->values[place] > value)
        place++;
    if (place < tail->length && tail->values[place] == value) {
        tail->counts[place] += count;
    } else if (place < HW_TAIL_LENGTH) {
        tail->length += tail->length < HW_TAIL_LENGTH;
        for (size_t i = tail->length - 1; i > place; i--) {
            tail->values[i] = tail->values[i - 1];
            tail->counts[i] = tail->counts[i - 1];
        }
        tail->values[place] = value;
        tail->counts[place] = count;
    }
}

static void merge_tails(hw_tail *tail, const hw_tail *other)
{
    for (size_t i = 0; i < other->length; i++)
        add_to_tail(tail, other->values[i], other->counts[i]);
}

typedef struct extremes_search {
    const h5warp_field *number;
    const hw_validity *validity;
    const void *numbers;
    size_t count;
    const hw_extremes *known;
    hw_extremes *found; /* by each task */
} extremes_search;

static void search_for_extremes(void *context, size_t task)
{
    const extremes_search *self = context;
    hw_extremes found = {0};
    double low = tail_threshold(&self->known->low), high = tail_threshold(&self->known->high);
    size_t end = hw_least(self->count, (task + 1) * HW_NUMBERS_PER_TASK);
    for (size_t first = task * HW_NUMBERS_PER_TASK; first < end; first += HW_NUMBERS_PER_LOAD) {
        double values[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, end - first);
        hw_load_numbers(self->number, self->numbers, first, count, values);
        for (size_t i = 0; i < count; i++) {
            double value = values[i];
            if (!(value >= high || -value >= low))
                continue;
            size_t start = i; /* zeros and markers come in long runs */
            while (i + 1 < count && values[i + 1] == value)
                i++;
            if (!hw_is_data(self->validity, value))
                continue;
            if (value >= high)
                add_to_tail(&found.high, value, (double)(i + 1 - start));
            if (-value >= low)
                add_to_tail(&found.low, -value, (double)(i + 1 - start));
            high = fmax(high, tail_threshold(&found.high));
            low = fmax(low, tail_threshold(&found.low));
        }
    }
    self->found[task] = found;
}

void hw_add_extremes(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                     size_t count, hw_extremes *extremes)
{
    count *= dataset->number.count;
    size_t tasks = hw_divide_up(count, HW_NUMBERS_PER_TASK);
    extremes_search search = {
        &dataset->number, validity, elements, count, extremes, hw_allocate(tasks, sizeof *extremes)};
    hw_parallel(tasks, search_for_extremes, &search);
    for (size_t task = 0; task < tasks; task++) {
        merge_tails(&extremes->low, &search.found[task].low);
        merge_tails(&extremes->high, &search.found[task].high);
    }
    free(search.found);
}

/* ---- Strays ---- */

/* All nines, as in 9999 and 99.9; huge; or an end of a 16-bit integer's range. */
static bool is_usual_sentinel(double magnitude)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.6e", magnitude);
    size_t nines = strspn(digits, "9.");
    bool all_nines = nines > strlen("9.") && digits[nines + strspn(digits + nines, "0")] == 'e';
    return (all_nines && magnitude > 9) || magnitude >= LEAST_HUGE_SENTINEL || magnitude == INT16_MAX ||
           magnitude == -INT16_MIN || magnitude == UINT16_MAX;
}

/* How many of a tail's first `depth` values are strays. The rest of the data reaches down to `bottom`. */
static size_t count_strays(const hw_tail *tail, size_t depth, double bottom)
{
    for (size_t count = depth - 1; count > 0; count--) {
        double value = tail->values[count - 1], top = tail->values[count];
        /* Where there are only a few distinct values, every one recurs. */
        bool repeated = tail->counts[count - 1] >= LEAST_REPEATS && depth == HW_TAIL_LENGTH;
        double gap = is_usual_sentinel(fabs(value)) ? GAP_OF_USUAL_SENTINEL
                     : repeated                     ? GAP_OF_REPEATED_VALUE
                                                    : GAP_OF_ANY_VALUE;
        if (value - top > gap * (top - bottom))
            return count;
    }
    return 0;
}

hw_strays hw_find_strays(const hw_extremes *extremes)
{
    const hw_tail *low = &extremes->low, *high = &extremes->high;
    if (high->length == 0)
        return (hw_strays){.whole = HW_EMPTY_RANGE, .rest = HW_EMPTY_RANGE};
    /* If the tails meet, the middle half of the distinct values stands for the data. */
    size_t depth = high->length;
    if (high->values[depth - 1] <= -low->values[depth - 1])
        depth = depth / 4 + 1;
    size_t below = count_strays(low, depth, -high->values[depth - 1]);
    size_t above = count_strays(high, depth, -low->values[depth - 1]);
    hw_strays strays = {.whole = {-low->values[0], high->values[0]},
                        .rest = {-low->values[below], high->values[above]}};
    for (size_t i = 0; i < depth; i++)
        strays.count += (i < below ? low->counts[i] : 0) + (i < above ? high->counts[i] : 0);
    bool lowest = strays.rest.least - strays.whole.least > strays.whole.greatest - strays.rest.greatest;
    strays.farthest = lowest ? strays.whole.least : strays.whole.greatest;
    return strays;
}

/* ---- A sample ---- */

double hw_jitter(uint64_t index)
{
    const uint64_t golden = 0x9E3779B97F4A7C15; /* 2^64 over the golden ratio, as in multiplicative hashing */
    uint64_t bits = (index + 1) * golden;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * golden;
    return (double)(bits >> 32) * 0x1p-32;
}

hw_sample *hw_new_sample(double expected)
{
    hw_sample *sample = hw_allocate(1, sizeof *sample);
    sample->stride = (size_t)fmax(1, expected / MOST_DRAWS);
    return sample;
}

/* Makes room by dropping one of each pair, and draws half as often from then on. */
static void thin(hw_sample *sample)
{
    sample->count /= 2;
    for (size_t i = 0; i < sample->count; i++)
        sample->values[i] = sample->values[2 * i + (size_t)(2 * hw_jitter(i + sample->stride))];
    sample->stride *= 2;
}

void hw_add_to_sample(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                      size_t count, hw_sample *sample)
{
    count *= dataset->number.count;
    for (; sample->next < count; sample->next += sample->stride) {
        if (sample->count == HW_SAMPLE_CAPACITY)
            thin(sample);
        double stride = (double)sample->stride, value;
        double span = fmin(stride, (double)(count - sample->next));
        size_t index = sample->next + (size_t)(span * hw_jitter((uint64_t)sample->total));
        hw_load_numbers(&dataset->number, elements, index, 1, &value);
        sample->total += stride;
        if (!hw_is_data(validity, value))
            sample->missing += stride;
        else if (value == 0)
            sample->zeros += stride;
        else
            sample->values[sample->count++] = value;
    }
    sample->next -= count;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double hw_quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    return values[(size_t)(fraction * (double)(count - 1))];
}
