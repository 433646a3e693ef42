# What a wheel holds beside the Python source. One that pip builds uses the libraries that it was built against.
# scripts/wheel makes those that carry their own.
set(H5WARP_WHEEL_LIBRARIES "" CACHE PATH "A folder of shared libraries that go beside the plugin")
set(H5WARP_WHEEL_LICENSES "" CACHE PATH "A folder with the licences of the libraries that the wheel carries")
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)

# A wheel cannot hold links, so the library goes in once, as the plugin.
install(PROGRAMS $<TARGET_FILE:h5warp> DESTINATION h5warp/plugins RENAME ${H5WARP_PLUGIN_NAME} ${in_wheel})

if(H5WARP_TOOL)
  set_target_properties(h5warp_tool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS h5warp_tool RUNTIME DESTINATION h5warp/bin ${in_wheel})
  install(TARGETS h5warp_run LIBRARY DESTINATION h5warp/lib/h5warp ${in_wheel})
endif()
if(H5WARP_WHEEL_LIBRARIES)
  install(DIRECTORY ${H5WARP_WHEEL_LIBRARIES}/ DESTINATION h5warp/plugins ${in_wheel})
endif()
if(H5WARP_WHEEL_LICENSES)
  install(DIRECTORY ${H5WARP_WHEEL_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled ${in_wheel})
endif()
