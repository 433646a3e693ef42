# The one shared object. It is libh5warp and also the plugin, or without HDF5 it is libh5warp_codec.
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
add_library(h5warp SHARED)
add_library(h5warp::h5warp ALIAS h5warp)
target_link_libraries(h5warp PRIVATE h5warp_codec)
set_target_properties(h5warp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})

# It is never unloaded, because it owns threads; and any direct use of an HDF5 symbol fails to link.
target_link_options(h5warp PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # a sanitizer's symbols come from the program
  target_link_options(h5warp PRIVATE LINKER:--no-undefined)
endif()

if(H5WARP_CODEC_ONLY)
  set_target_properties(h5warp PROPERTIES OUTPUT_NAME h5warp_codec)
endif()
