/* Tables of shuffles, for instruction sets that cannot compress or expand a vector by a mask. Each has a
 * row for every mask of WIDTH lanes. The first two shuffle bytes, to move 16-bit words from and to a
 * stream; in them an index of 0x80 gives zero. */
#include <pthread.h>

static _Alignas(32) uint8_t expand_words[1 << WIDTH][4 * WIDTH]; /* the next word goes to each chosen lane */
static _Alignas(16) uint8_t
    compact_words[1 << WIDTH][2 * WIDTH];       /* the chosen lanes' words move to the end */
static uint8_t chosen_lanes[1 << WIDTH][WIDTH]; /* the numbers of the chosen lanes */

static void make_shuffles(void)
{
    memset(expand_words, 0x80, sizeof expand_words);
    for (int mask = 0; mask < (1 << WIDTH); mask++)
        for (int byte = 0, taken = 0; byte < 2 * WIDTH; byte++)
            if ((mask >> byte / 2) & 1) {
                expand_words[mask][byte / 2 * 4 + byte % 2] = (uint8_t)taken;
                chosen_lanes[mask][taken / 2] = (uint8_t)(byte / 2);
                compact_words[mask][2 * (WIDTH - __builtin_popcount((unsigned)mask)) + taken++] =
                    (uint8_t)byte;
            }
}

static void prepare_shuffles(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_shuffles);
}
