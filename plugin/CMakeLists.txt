add_library(h5warp_filter OBJECT chunk.c configure.c filter.c)
target_link_libraries(h5warp_filter PUBLIC h5warp_hdf5_headers)

# HDF5 loads every library in a plugin folder, so this one needs no other of ours beside it.
add_library(h5warp_plugin MODULE entry.c)
h5warp_embed_filter(h5warp_plugin ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(h5warp_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
