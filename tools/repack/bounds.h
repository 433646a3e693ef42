/* Decides which bound, if any, repack puts on a dataset. */
#ifndef H5WARP_TOOLS_REPACK_BOUNDS_H
#define H5WARP_TOOLS_REPACK_BOUNDS_H

#include "tools/repack/plan.h"
#include "tools/repack/roles.h"

/* What rules out every bound without --integers, in words that follow "is"; or NULL. */
const char *hw_find_obstacle(const hw_dataset *dataset, hw_role role);

/* Whether the dataset can take the bound that `rule` gives. If not, it sets the plan's note, and warns if the
 * rule names this very dataset. A rule with no name spares every dataset that has a role. */
bool hw_bound_applies(const hw_rule *rule, const hw_dataset *dataset, hw_role role, hw_storage_plan *plan);

/* Sets the plan's setting from a rule that applies. For --range, that reads all the written values. */
void hw_set_bound(const hw_rule *rule, const hw_dataset *dataset, hw_storage_plan *plan);

/* For a dataset that is lossy already, drops a setting that repeats its own, and dies of any other unless
 * `force` is set. Sets `already_lossy` if no loss is added. */
void hw_heed_earlier_loss(const hw_dataset *dataset, bool force, hw_storage_plan *plan);

#endif
