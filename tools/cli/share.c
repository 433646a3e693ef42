/* Remembers whether this process has all of the tool's memory or one share. */
#include "tools/cli/share.h"

#include "tools/cli/message.h"

static bool has_one_share, has_company;

void hw_take_one_share(bool beside_others)
{
    has_one_share = true;
    has_company = beside_others;
}

bool hw_runs_beside_others(void)
{
    return has_company;
}

size_t hw_share_of(size_t budget)
{
    return has_one_share ? budget / HW_SHARES : budget;
}

void hw_require_share(size_t bytes, size_t budget)
{
    if (has_one_share && bytes > hw_share_of(budget))
        hw_die_with(HW_EXIT_OVER_SHARE, "its chunks need more than one share of memory");
}
