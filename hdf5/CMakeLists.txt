# The library takes HDF5's types from its headers, and finds its functions at run time.
add_library(h5warp_hdf5_headers INTERFACE)
target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
if(HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
  target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
endif()

# The part that needs no codec, which the launcher's shim uses too.
add_library(h5warp_hdf5_binding STATIC binding.c calls.c coordinate_names.c)
target_link_libraries(h5warp_hdf5_binding PUBLIC h5warp_hdf5_headers h5warp_base)

add_library(h5warp_hdf5 OBJECT cd_values.c datatype.c)
target_link_libraries(h5warp_hdf5 PUBLIC h5warp_hdf5_binding)
target_link_libraries(h5warp PRIVATE h5warp_hdf5)
