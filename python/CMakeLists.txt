if(SKBUILD)
  include(Wheel.cmake)
  return()
endif()

# A copy of the package that imports from the build tree, with PYTHONPATH=build/python.
set(staged ${PROJECT_BINARY_DIR}/python/h5warp)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/h5warp CONFIGURE_DEPENDS h5warp/*.py h5warp/py.typed)
list(REMOVE_ITEM sources _location.py)
foreach(source IN LISTS sources)
  configure_file(h5warp/${source} ${staged}/${source} COPYONLY)
endforeach()
file(CONFIGURE OUTPUT ${staged}/_location.py CONTENT "NATIVE = \"../..\"\n")
