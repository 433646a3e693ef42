find_package(Threads REQUIRED)

add_library(h5warp_base STATIC buffer.c copy.c environment.c error.c fletcher32.c log.c shuffle.c
                               sized.c threads.c)
target_link_libraries(h5warp_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

if(WIN32)
  target_sources(h5warp_base PRIVATE os_windows.c)
  target_link_libraries(h5warp_base PUBLIC ntdll)
elseif(APPLE)
  target_sources(h5warp_base PRIVATE os_posix.c os_macos.c)
else()
  target_sources(h5warp_base PRIVATE os_posix.c os_linux.c)
endif()
