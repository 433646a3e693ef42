# The one shared object. It is libh5warp and also the plugin, or without HDF5 it is libh5warp_codec.
add_library(h5warp SHARED)
add_library(h5warp::h5warp ALIAS h5warp)
target_link_libraries(h5warp PRIVATE h5warp_codec)
set_target_properties(h5warp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${H5WARP_EXPORTS})
target_link_options(h5warp PRIVATE ${H5WARP_LIBRARY_LINK_OPTIONS})

if(H5WARP_CODEC_ONLY)
  set_target_properties(h5warp PROPERTIES OUTPUT_NAME h5warp_codec)
endif()
