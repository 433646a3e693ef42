/* The transform for categories, such as labels, whose values repeat but whose differences mean nothing. Each
 * value becomes a small code that says which neighbour or which recent value it repeats. The values that are
 * new go to a second part. */
#include "cpu/transforms/transforms.h"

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

/* Moves the entry at `place` to the front, and gives it this value. */
HW_HOT void move_to_front(uint64_t *recent, uint32_t place, uint64_t word)
{
    memmove(recent + 1, recent, HW_MIN(place, HW_RECENT_VALUES - 1U) * sizeof *recent);
    recent[0] = word;
}

/* The argument is the number of new values. */
bool hw_apply_recent(const hw_array *array, hw_transformed *t)
{
    uint64_t recent[HW_RECENT_VALUES] = {0}, guesses[GUESSES];
    hw_array *fresh = &t->parts[1];
    uint32_t count = 0;
    for (uint32_t i = 0; i < array->count; i++) {
        uint64_t word = hw_array_word(array, i);
        guess(array, i, guesses);
        uint32_t code = word != guesses[0];
        if (code && word != guesses[1]) {
            uint32_t place = 0;
            while (place < HW_RECENT_VALUES && recent[place] != word)
                place++;
            if (place == HW_RECENT_VALUES)
                hw_set_array_word(fresh, count++, word);
            move_to_front(recent, place, word);
            code = GUESSES + place;
        }
        t->parts[0].raw[i] = (uint8_t)code;
    }
    t->argument = fresh->shape[3] = fresh->count = count;
    return count && count <= array->count / 2;
}

bool hw_undo_recent(const hw_array *array, const hw_transformed *t)
{
    uint64_t recent[HW_RECENT_VALUES] = {0}, guesses[GUESSES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < array->count; i++) {
        uint32_t code = t->parts[0].raw[i];
        if (code > NEW_VALUE || (code == NEW_VALUE && count == t->argument))
            return false;
        if (code < GUESSES) {
            guess(array, i, guesses);
            hw_set_array_word(array, i, guesses[code]);
        } else {
            uint32_t place = code - GUESSES;
            move_to_front(recent, place,
                          code == NEW_VALUE ? hw_array_word(&t->parts[1], count++) : recent[place]);
            hw_set_array_word(array, i, recent[0]);
        }
    }
    return count == t->argument;
}
