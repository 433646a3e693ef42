find_package(Threads REQUIRED)

add_library(h5warp_base STATIC buffer.c copy.c environment.c error.c fletcher32.c log.c os_linux.c shuffle.c
                               sized.c threads.c)
target_link_libraries(h5warp_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
