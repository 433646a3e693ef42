# The library takes HDF5's types from its headers, and finds its functions at run time.
add_library(h5warp_hdf5_headers INTERFACE)
target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
if(HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
  target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
endif()

add_library(h5warp_hdf5 OBJECT binding.c calls.c cd_values.c coordinate_names.c datatype.c)
target_link_libraries(h5warp_hdf5 PUBLIC h5warp_hdf5_headers)
target_link_libraries(h5warp PRIVATE h5warp_hdf5)
