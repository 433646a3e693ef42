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

# Zarr and numcodecs find the codecs through entry points, so the copy gets those of pyproject.toml.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../pyproject.toml)
file(READ ../pyproject.toml project_file)
string(REGEX MATCHALL "\\[project\\.entry-points\\.[^]]+\\][^[]*" tables "${project_file}")
string(REGEX REPLACE "project\\.entry-points\\.|[\";]" "" entry_points "${tables}")
file(CONFIGURE OUTPUT ${staged}.dist-info/entry_points.txt CONTENT "${entry_points}")
file(CONFIGURE OUTPUT ${staged}.dist-info/METADATA
     CONTENT "Metadata-Version: 2.1\nName: h5warp\nVersion: ${PROJECT_VERSION}\n")
