add_library(h5warp_hdf5 OBJECT binding.c calls.c cd_values.c coordinate_names.c datatype.c fletcher32.c shuffle.c)
target_link_libraries(h5warp_hdf5 PUBLIC h5warp_hdf5_headers)
