/* The lines that tell the user what the launcher did. */
#ifndef H5WARP_RUN_SUMMARY_H
#define H5WARP_RUN_SUMMARY_H

#include "run/ledger.h"

/* It allocates nothing and takes no lock, since a signal handler may call _exit(). */
void hw_print_summary(int descriptor, const hw_ledger *ledger);

#endif
