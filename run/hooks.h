/* How the shim defines one of HDF5's functions in front of the real one. */
#ifndef H5WARP_RUN_HOOKS_H
#define H5WARP_RUN_HOOKS_H

#include "run/library.h"

/* The C name differs from the symbol, since hdf5.h declares these names too, or makes macros of them. */
#define HOOK(result, name, parameters)                                                                       \
    H5WARP_API result hook_##name parameters __asm__(#name);                                                 \
    result hook_##name parameters

/* Opens a hook: sets `h5` to the caller's copy of HDF5, or fails the call if that has no such `function`. */
#define FIND_HDF5(function)                                                                                  \
    hw_hdf5 *h5 = hw_hdf5_of(__builtin_return_address(0));                                                   \
    if (!h5 || !h5->function)                                                                                \
    return -1

#endif
