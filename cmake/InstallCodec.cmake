# What a build without HDF5 installs: libh5warp_codec, its header and a pkg-config file.
include(GNUInstallDirs)

install(TARGETS h5warp)
install(FILES ${PROJECT_SOURCE_DIR}/include/h5warp_codec.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/h5warp_codec.pc.in h5warp_codec.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/h5warp_codec.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
