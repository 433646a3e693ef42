# What a wheel holds beside the Python source. It must run where neither HDF5 nor zstd is installed.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)

# A wheel cannot hold links, so the library goes in once, as the plugin.
install(PROGRAMS $<TARGET_FILE:h5warp> DESTINATION h5warp/plugins RENAME ${H5WARP_PLUGIN_NAME} ${in_wheel})
install(TARGETS h5warp_run LIBRARY DESTINATION h5warp/lib/h5warp ${in_wheel})

# The command gets a private copy of HDF5 and of what that needs, which never enters a Python process. An
# old-style RPATH also serves the libraries' own dependencies.
set_target_properties(h5warp_tool PROPERTIES INSTALL_RPATH "$ORIGIN/../bundled")
target_link_options(h5warp_tool PRIVATE LINKER:--disable-new-dtags)
install(TARGETS h5warp_tool RUNTIME DESTINATION h5warp/bin ${in_wheel})
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:h5warp_tool> RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+|h5warp)\\.so")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} real)
    file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/h5warp/bundled RENAME ${name})
  endforeach()
]] ${in_wheel})
