# What the launcher and the shim share.
add_library(h5warp_run_options STATIC options.c)

# The shim that `h5warp run` preloads. It links neither HDF5 nor libh5warp.
add_library(h5warp_run MODULE cache.c chunk_hooks.c create.c disguise.c hooks.c ledger.c library.c storage.c summary.c
                              transfer.c)
target_link_libraries(h5warp_run PRIVATE h5warp_run_options h5warp_hdf5_binding h5warp_base)
target_compile_definitions(h5warp_run PRIVATE HW_LIBRARY_NAME="$<TARGET_SONAME_FILE_NAME:h5warp>")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(h5warp_run PRIVATE LINKER:--version-script=${exports})
set_target_properties(h5warp_run PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/h5warp
                                            LINK_DEPENDS ${exports})
