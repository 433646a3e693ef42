/* The transform for categories, such as labels, whose values repeat but whose differences mean nothing. Each
 * value becomes a small code that says which neighbour or which recent value it repeats. The values that are
 * new go to a second part. */
#include "cpu/transforms/transforms.h"

#include "encoder/v1/sampling.h"

/* The codes. After the two guesses come the places in the list, and then the one for a new value. */
enum { GUESSES = 2, NEW_VALUE = GUESSES + HW_RECENT_VALUES };

/* The neighbours that value i most likely repeats. Where the row above has no edge, that is the one to the
 * left, and where the column to the left has none, the one above. */
HW_HOT void guess(const hw_array *array, uint32_t i, uint64_t guesses[GUESSES])
{
    const uint32_t row = array->shape[3];
    uint64_t left = i ? hw_array_word(array, i - 1) : 0;
    guesses[0] = guesses[1] = left;
    if (i <= row || row == 1)
        return;
    uint64_t above = hw_array_word(array, i - row);
    guesses[0] = hw_array_word(array, i - row - 1) == left ? above : left;
    guesses[1] = above == left ? hw_array_word(array, i - row + 1) : above ^ left ^ guesses[0];
}

/* The recent values, latest first. They slide down a longer array, so that adding one moves none. */
enum { SLIDE = 448 };

typedef struct recent_list {
    uint64_t *values;
    uint64_t track[SLIDE + HW_RECENT_VALUES];
} recent_list;

static void clear(recent_list *list)
{
    list->values = memset(list->track + SLIDE, 0, HW_RECENT_VALUES * sizeof *list->track);
}

HW_HOT void add_to_front(recent_list *list, uint64_t word)
{
    if (list->values == list->track)
        list->values = memcpy(list->track + SLIDE, list->track, HW_RECENT_VALUES * sizeof *list->track);
    *--list->values = word;
}

HW_HOT void move_to_front(recent_list *list, uint32_t place)
{
    const uint64_t word = list->values[place];
    memmove(list->values + 1, list->values, place * sizeof word);
    list->values[0] = word;
}

/* The encoder counts the listed values by their hashes, which spares most new values a search. */
enum { BUCKET_BITS = 12 };

HW_HOT uint32_t bucket_of(uint64_t word)
{
    return hw_hash(word) >> (32 - BUCKET_BITS);
}

/* The argument is the number of new values. */
bool hw_apply_recent(const hw_array *array, hw_transformed *t)
{
    recent_list recent;
    clear(&recent);
    uint8_t listed[1 << BUCKET_BITS] = {0};
    listed[bucket_of(0)] = HW_RECENT_VALUES;
    const hw_array values = *array, fresh = t->parts[1]; /* copies, which a store of a code cannot change */
    uint8_t *codes = t->parts[0].raw;
    uint32_t count = 0;
    for (uint32_t i = 0; i < values.count && count <= values.count / 2; i++) {
        uint64_t word = hw_array_word(&values, i), guesses[GUESSES];
        guess(&values, i, guesses);
        uint32_t code = word != guesses[0];
        if (code && word != guesses[1]) {
            uint32_t place = listed[bucket_of(word)] ? 0 : HW_RECENT_VALUES;
            while (place < HW_RECENT_VALUES && recent.values[place] != word)
                place++;
            if (place < HW_RECENT_VALUES) {
                move_to_front(&recent, place);
            } else {
                hw_set_array_word(&fresh, count++, word);
                listed[bucket_of(recent.values[HW_RECENT_VALUES - 1])]--;
                listed[bucket_of(word)]++;
                add_to_front(&recent, word);
            }
            code = GUESSES + place;
        }
        codes[i] = (uint8_t)code;
    }
    t->argument = t->parts[1].shape[3] = t->parts[1].count = count;
    return count && count <= values.count / 2;
}

bool hw_undo_recent(const hw_array *array, const hw_transformed *t)
{
    recent_list recent;
    clear(&recent);
    const hw_array values = *array, fresh = t->parts[1];
    const uint8_t *codes = t->parts[0].raw;
    uint32_t count = 0;
    for (uint32_t i = 0; i < values.count; i++) {
        const uint32_t code = codes[i];
        if (code < GUESSES) {
            uint64_t guesses[GUESSES];
            guess(&values, i, guesses);
            hw_set_array_word(&values, i, code ? guesses[1] : guesses[0]);
            continue;
        }
        if (code < NEW_VALUE)
            move_to_front(&recent, code - GUESSES);
        else if (code == NEW_VALUE && count < t->argument)
            add_to_front(&recent, hw_array_word(&fresh, count++));
        else
            return false;
        hw_set_array_word(&values, i, recent.values[0]);
    }
    return count == t->argument;
}
