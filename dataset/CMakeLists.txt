add_library(h5warp_dataset OBJECT box.c budget.c chunk_io.c convert.c dataset.c direct.c filters.c indirect.c
                                  pipeline.c plan.c selection.c types.c)
target_link_libraries(h5warp_dataset PUBLIC h5warp_hdf5_headers)
target_link_libraries(h5warp PRIVATE h5warp_dataset)
