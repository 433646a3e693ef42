add_library(h5warp_filter OBJECT chunk.c configure.c filter.c)
target_link_libraries(h5warp_filter PUBLIC h5warp_hdf5_headers)

target_link_libraries(h5warp PRIVATE h5warp_filter)
target_sources(h5warp PRIVATE entry.c)
target_compile_definitions(h5warp PRIVATE HW_LIBRARY_NAME="${H5WARP_LOADED_NAME}")

# The plugin is a hard link to the library. A process then loads the two as one, and either works alone.
set(plugin ${PROJECT_BINARY_DIR}/plugins/${H5WARP_PLUGIN_NAME})
add_custom_command(OUTPUT ${plugin} DEPENDS h5warp
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/plugins
  COMMAND ${CMAKE_COMMAND} -E create_hardlink $<TARGET_FILE:h5warp> ${plugin} ||
          ${CMAKE_COMMAND} -E copy $<TARGET_FILE:h5warp> ${plugin})
add_custom_target(h5warp_plugin ALL DEPENDS ${plugin})
