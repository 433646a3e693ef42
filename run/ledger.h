/* The record from which the summary is written. It lies in shared memory, so the program and all its
 * descendants add to the same one, and only the launched process prints. */
#ifndef H5WARP_RUN_LEDGER_H
#define H5WARP_RUN_LEDGER_H

#include "run/options.h"

#include <stdatomic.h>

/* What became of a dataset. It may be listed under several of these. */
typedef enum hw_outcome {
    HW_COMPRESSED,
    /* The first few different bounds each have a list, and the rest share the last. */
    HW_LOSSY,
    HW_LOSSY_OTHERS = HW_LOSSY + 4,
    HW_SPARED_ONE_AXIS,
    HW_SPARED_COORDINATE,
    HW_SPARED_UNNAMED,
    HW_SPARED_TYPE,
    HW_LEFT_SMALL,
    HW_LEFT_TYPE,
    HW_LEFT_FILTERED,
    HW_LEFT_EXCLUDED,
    HW_LEFT_MPI,
    HW_LEFT_SWMR,
    HW_LEFT_EARLY,
    HW_LEFT_STORAGE,
    HW_LEFT_REFUSED,
    HW_ADDRESS_ASKED,
    HW_OUTCOMES
} hw_outcome;

enum { HW_LISTED_NAMES = 4, HW_LISTED_NAME_SIZE = 64 };

typedef struct hw_name_list {
    _Atomic uint64_t count;
    _Atomic uint64_t names_taken;
    char names[HW_LISTED_NAMES][HW_LISTED_NAME_SIZE];
} hw_name_list;

typedef struct hw_ledger {
    atomic_bool hdf5_seen;
    _Atomic uint64_t written;    /* bytes that the program wrote, and that h5warp was to compress */
    _Atomic uint64_t passed;     /* and the other bytes that it wrote */
    _Atomic uint64_t batch_read; /* bytes that it read on the batched path */
    _Atomic uint64_t encoded[2]; /* the raw and the stored bytes of every chunk that the library encoded */
    _Atomic uint64_t bound_rules[HW_LOSSY_OTHERS - HW_LOSSY]; /* each list's rule, counted from 1 */
    hw_name_list lists[HW_OUTCOMES];
    uint8_t matched[HW_MAX_RUN_RULES];
} hw_ledger;

/* The launcher's options. With no `library`, the process was not started by it, and the shim does nothing. */
extern hw_run_options hw_run;

/* Never NULL. A process that cannot reach the shared ledger gets one of its own. */
hw_ledger *hw_get_ledger(void);

/* `path` is NULL for a dataset that has no name yet. */
void hw_note(hw_outcome outcome, const char *path);
void hw_note_lossy(const hw_run_rule *rule, const char *path);

#endif
