/* What the process's environment says: the H5WARP_ variables, and the cores that are ours. It is read once.
 */
#ifndef H5WARP_BASE_ENVIRONMENT_H
#define H5WARP_BASE_ENVIRONMENT_H

#include "h5warp_codec.h"

#include <stdbool.h>

typedef struct hw_environment {
    h5warp_backend backend; /* never H5WARP_BACKEND_DEFAULT */
    int device;             /* -1 to choose by local rank */
    int local_rank;         /* among the ranks that a launcher has started on this node */
    int cores;              /* this process's share */
    int threads;
    bool log;
    char problem[200]; /* empty unless a variable has a bad value */
} hw_environment;

const hw_environment *hw_get_environment(void);

const char *hw_backend_name(h5warp_backend backend);

/* Words the complaint about a variable's bad value. */
void hw_describe_bad_variable(const char *name, const char *expected, char *problem, size_t size);

#endif
