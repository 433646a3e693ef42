add_library(h5warp_cpu STATIC
  checksum.c instruction_set.c probe.c workspace.c
  transforms/mix.c transforms/recent.c transforms/runs.c transforms/scale.c transforms/transforms.c
  fast/decode_chunk.c fast/decoder_scalar.c fast/encode_chunk.c fast/encoder_scalar.c fast/tasks.c
  v1/context.c v1/interpolate.c
  v1/decode_chunk.c v1/decode_bitmap.c v1/decode_plane.c v1/decode_unit.c v1/restore.c v1/loops/decoder_scalar.c
  v1/encode_chunk.c v1/encode_bitmap.c v1/encode_plane.c v1/encode_unit.c v1/ranks.c v1/loops/encoder_scalar.c)
target_link_libraries(h5warp_cpu PUBLIC h5warp_base)

# Each floating-point step must round as it does on the GPU, whatever flags the user adds.
target_compile_options(h5warp_cpu PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_sources fast/decoder_avx2.c fast/encoder_avx2.c v1/loops/decoder_avx2.c v1/loops/encoder_avx2.c)
  string(REPLACE avx2 avx512 avx512_sources "${avx2_sources}")
  target_sources(h5warp_cpu PRIVATE ${avx2_sources} ${avx512_sources})
  set(avx2 -O3 -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt)
  set(avx512 ${avx2} -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2 -mgfni
             -mprefer-vector-width=512)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS "${avx512}")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(neon_sources fast/decoder_neon.c fast/encoder_neon.c v1/loops/decoder_neon.c v1/loops/encoder_neon.c)
  target_sources(h5warp_cpu PRIVATE ${neon_sources})
  set_source_files_properties(${neon_sources} PROPERTIES COMPILE_OPTIONS -O3)
endif()
