find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

add_executable(h5warp_tool
  args.c chunk_writer.c chunking.c comparison.c coordinates.c dataset.c doctor.c geometry.c info.c inventory.c
  main.c message.c neighbours.c numbers.c output.c plan.c progress.c properties.c readers.c references.c
  repack.c request.c stored.c structure.c table.c text.c verify.c
  # libh5warp does not export these.
  ../cpu/threads.c ../plugin/cd_values.c ../plugin/datatype.c)
target_include_directories(h5warp_tool SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(h5warp_tool PRIVATE h5warp h5warp_hdf5_headers ${HDF5_C_LIBRARIES} ${JANSSON_LIBRARY}
                                          ZLIB::ZLIB Threads::Threads m)

target_compile_definitions(h5warp_tool PRIVATE HW_PLUGIN_NAME="$<TARGET_FILE_NAME:h5warp_plugin>")
set_target_properties(h5warp_tool PROPERTIES
  OUTPUT_NAME h5warp RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON)
