# The plugin and libh5warp take HDF5's types from its headers, and find its functions at run time.
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
add_library(h5warp_hdf5_headers INTERFACE)
target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
if(HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
  target_include_directories(h5warp_hdf5_headers SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
endif()

# Links the codec and the filter into a shared object that exports only what `exports` lists. It is never
# unloaded, because it owns threads; and any direct use of an HDF5 symbol fails to link.
function(h5warp_embed_filter target exports)
  target_link_libraries(${target} PRIVATE h5warp_codec h5warp_hdf5 h5warp_filter h5warp_hdf5_headers)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete
                      LINKER:-Bsymbolic-functions)
  if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # a sanitizer's symbols come from the program
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
endfunction()

add_library(h5warp SHARED)
add_library(h5warp::h5warp ALIAS h5warp)
h5warp_embed_filter(h5warp ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(h5warp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
