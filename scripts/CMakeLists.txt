add_executable(h5warp_sample EXCLUDE_FROM_ALL sample.c)
target_link_libraries(h5warp_sample PRIVATE HDF5::HDF5 m)
set_target_properties(h5warp_sample PROPERTIES OUTPUT_NAME sample)
