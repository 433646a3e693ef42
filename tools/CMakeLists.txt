find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(LZF_INCLUDE_DIR liblzf/lzf.h REQUIRED)
find_library(LZF_LIBRARY lzf REQUIRED)

add_executable(h5warp_tool doctor.c info.c
  cli/address_limit.c cli/args.c cli/json.c cli/locations.c cli/main.c cli/message.c cli/options.c
  cli/progress.c cli/request.c cli/rules_file.c cli/share.c cli/plugin_path.c cli/table.c cli/text.c
  file/array_conversion.c file/attribute_values.c file/attributes.c file/dataset.c file/geometry.c
  file/history.c file/inventory.c file/loss.c file/lzf.c file/neighbours.c file/numbers.c file/readers.c
  file/references.c file/signature.c file/spread.c file/stored.c file/validity.c
  folder/listing.c folder/workers.c
  netcdf3/layout.c netcdf3/length.c netcdf3/library.c netcdf3/metadata.c netcdf3/netcdf3.c
  repack/bounds.c repack/cautions.c repack/chunk_writer.c repack/chunking.c repack/folders.c repack/output.c
  repack/plan.c repack/properties.c repack/repack.c repack/roles.c repack/rounding.c repack/structure.c
  run/run.c
  survey/examine.c survey/page.c survey/picture.c survey/png.c survey/profile.c survey/report.c
  survey/roughness.c survey/rules.c survey/sampling.c survey/survey.c survey/trial.c survey/variable.c
  survey/wording.c
  verify/checksums.c verify/comparison.c verify/files.c verify/folders.c verify/pairing.c verify/verify.c)
target_include_directories(h5warp_tool SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR} ${LZF_INCLUDE_DIR} ${DEFLATE_INCLUDE_DIR})
target_link_libraries(h5warp_tool PRIVATE h5warp_dataset h5warp_filter h5warp_hdf5 h5warp_codec h5warp_run_options
                                          ${HDF5_C_LIBRARIES} ${JANSSON_LIBRARY} ${LZF_LIBRARY} ${CMAKE_DL_LIBS})

target_compile_definitions(h5warp_tool PRIVATE HW_PLUGIN_NAME="${H5WARP_PLUGIN_NAME}"
                                               HW_SHIM_NAME="$<TARGET_FILE_NAME:h5warp_run>")
set_target_properties(h5warp_tool PROPERTIES
  OUTPUT_NAME h5warp RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON)
