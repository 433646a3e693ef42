/* Decides how repack stores each dataset, before anything is written. */
#ifndef H5WARP_TOOLS_REPACK_PLAN_H
#define H5WARP_TOOLS_REPACK_PLAN_H

#include "tools/cli/request.h"
#include "tools/file/dataset.h"

typedef enum hw_route {
    HW_ROUTE_PLAIN,       /* in its old layout, with no filter */
    HW_ROUTE_H5WARP,      /* coded anew */
    HW_ROUTE_GZIP,        /* shuffled and deflated; under a bound, rounded first */
    HW_ROUTE_KEEP_CHUNKS, /* with its old filters: the stored chunks are checked and copied */
    HW_ROUTE_KEEP_OBJECT  /* lossy by another filter, whose parameters only H5Ocopy carries over intact */
} hw_route;

typedef struct hw_storage_plan {
    hw_route route;
    hw_setting setting; /* of the copy's h5warp filter, or of the rounding for gzip */
    h5warp_level level;
    bool already_lossy; /* and it gets no further loss, so no value may change, whatever the setting */
    char *loss_record;  /* the new text of HW_LOSS_ATTRIBUTE, or NULL to leave that as it is */
    hw_region written;  /* in the input */
    hw_shape chunk;     /* in the output; ones, if that is not chunked */
    double bytes;       /* of the values written */
    const char *note;   /* why it is not stored as the options might suggest; or "" */
} hw_storage_plan;

/* Whether each lossy dataset gets HW_LOSS_ATTRIBUTE, and the file a line of history. */
bool hw_keeps_record(const hw_command_line *request, const hw_inventory *inventory);

/* A plan for each dataset, by its index among the objects. Dies if the command line cannot be met. */
hw_storage_plan *hw_make_plans(const hw_command_line *request, const hw_inventory *inventory);
void hw_free_plans(hw_storage_plan *plans, size_t count);

#endif
