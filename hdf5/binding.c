/* Fills tables of HDF5's functions, by name or from the list that a static program has given. */
#include "hdf5/binding.h"

#include "base/error.h"
#include "base/os.h"

#include <stdatomic.h>

static const h5warp_function *_Atomic linked_functions;

void h5warp_link_hdf5(const h5warp_function *functions)
{
    linked_functions = functions;
}

void *h5warp_find_hdf5_function(const void *code, const char *name)
{
    void *library = code && name ? hw_library_at(code) : NULL;
    return library ? hw_find_symbol(library, name) : NULL;
}

static void *find_linked(const h5warp_function *function, const char *name)
{
    while (function->name && strcmp(function->name, name) != 0)
        function++;
    return function->name ? (void *)function->address : NULL;
}

h5warp_status hw_bind(const void *address, const hw_symbol *symbols, size_t count, void *table)
{
    void *library = hw_library_at(address); /* never closed, so that the table stays valid */
    if (!library)
        return hw_fail(H5WARP_ERROR_HDF5, "no loaded copy of HDF5 lies at address %p", address);
    /* The list may describe another copy of HDF5. One function shows which, and each look is slow. */
    const h5warp_function *linked = linked_functions;
    bool is_linked = linked && linked->name && hw_in_same_library((void *)linked->address, address);
    for (size_t i = 0; i < count; i++) {
        void *function = is_linked ? find_linked(linked, symbols[i].name) : NULL;
        if (!function)
            function = hw_find_symbol(library, symbols[i].name);
        if (!function && !symbols[i].optional)
            return hw_fail(H5WARP_ERROR_HDF5,
                           "cannot find HDF5's function %s. Link the shared HDF5 library (h5cc -shlib), or "
                           "link libh5warp and call h5warp_register()",
                           symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return H5WARP_OK;
}

h5warp_status hw_bind_filter(const void *address, hw_filter_hdf5 *hdf5)
{
#define SYMBOL(name) {#name, offsetof(hw_filter_hdf5, name), false},
    static const hw_symbol symbols[] = {
        {"H5Tget_precision", offsetof(hw_filter_hdf5, H5Tget_precision), true},
        H5WARP_HDF5_FUNCTIONS(SYMBOL)};
    return hw_bind(address, symbols, sizeof symbols / sizeof *symbols, hdf5);
}
