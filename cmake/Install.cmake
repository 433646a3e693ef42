include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(H5WARP_INSTALL_PLUGINDIR ${CMAKE_INSTALL_LIBDIR}/hdf5/plugin
    CACHE STRING "Where the plugin is installed, relative to the prefix or absolute")
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/h5warp)

# For programs that only set the filter, and so link nothing of ours.
add_library(h5warp_headers INTERFACE)
set_target_properties(h5warp_headers PROPERTIES EXPORT_NAME headers)

install(TARGETS h5warp h5warp_headers EXPORT h5warp INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# The prefix is known only at the time of installing. The plugin is a hard link where the file system allows.
install(CODE "
  set(library \"${CMAKE_INSTALL_${H5WARP_LIBRARY_FOLDER}}/$<TARGET_FILE_NAME:h5warp>\")
  set(folder \"${H5WARP_INSTALL_PLUGINDIR}\")
  set(name ${H5WARP_PLUGIN_NAME})")
install(CODE [[
  cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${folder}")
  file(CREATE_LINK "$ENV{DESTDIR}${library}" "$ENV{DESTDIR}${folder}/${name}" COPY_ON_ERROR)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${folder}/${name}")]])
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

install(EXPORT h5warp NAMESPACE h5warp:: FILE h5warpTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/h5warpConfig.cmake.in h5warpConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS H5WARP_INSTALL_PLUGINDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(h5warpConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/h5warpConfig.cmake ${PROJECT_BINARY_DIR}/h5warpConfigVersion.cmake
        DESTINATION ${package_dir})

# The paths are relative to the file itself, so that the tree can be installed under any prefix, or moved.
cmake_path(ABSOLUTE_PATH H5WARP_INSTALL_PLUGINDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE full_plugin_dir)
file(RELATIVE_PATH lib_to_plugin ${CMAKE_INSTALL_FULL_LIBDIR} ${full_plugin_dir})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/h5warp.pc.in h5warp.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/h5warp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(H5WARP_TOOL)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(h5warp_tool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(SOURCE tools/cli/locations.c TARGET_DIRECTORY h5warp_tool PROPERTY COMPILE_DEFINITIONS
               HW_INSTALLED_PLUGINS="${bin_to_lib}/${lib_to_plugin}" HW_INSTALLED_SHIM="${bin_to_lib}/h5warp")
  install(TARGETS h5warp_run LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/h5warp)
  install(TARGETS h5warp_tool)
  install(FILES ${PROJECT_SOURCE_DIR}/tools/h5warp.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
