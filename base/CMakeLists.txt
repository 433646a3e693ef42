find_package(Threads REQUIRED)

add_library(h5warp_base STATIC block.c error.c log.c settings.c threads.c ../gpu/runtime/tuning.c)
target_link_libraries(h5warp_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
