/* The args command: prints a setting in the form that each client takes. */
#include "h5warp.h"
#include "tools/cli/commands.h"
#include "tools/cli/table.h"
#include "tools/cli/text.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

typedef struct cd_values {
    int count;
    hsize_t values[3];
} cd_values;

/* Writes the bound as digits and decimals, which people can read. If those cannot give exactly the same
 * double, it writes the double's two 32-bit halves. */
static cd_values spell_bound(bool absolute, double bound)
{
    for (int decimals = 0; decimals <= DBL_DIG - DBL_MIN_10_EXP; decimals++) {
        char *text = hw_format("%.*f", decimals, bound), *point = strchr(text, '.');
        bool exact = strtod(text, NULL) == bound;
        if (point)
            memmove(point, point + 1, strlen(point));
        hsize_t digits = strtoull(text, NULL, 10);
        free(text);
        if (digits > INT_MAX)
            break;
        if (exact)
            return (cd_values){3,
                               {absolute ? H5WARP_CD_ABSOLUTE_DECIMAL : H5WARP_CD_RELATIVE_DECIMAL, digits,
                                (hsize_t)decimals}};
    }
    uint64_t bits;
    memcpy(&bits, &bound, sizeof bits);
    return (cd_values){
        3, {absolute ? H5WARP_CD_ABSOLUTE_DOUBLE : H5WARP_CD_RELATIVE_DOUBLE, bits & UINT32_MAX, bits >> 32}};
}

static void add_row(hw_table *table, const char *client, char *text)
{
    hw_table_add(table, (const char *[]){client, text});
    free(text);
}

int hw_args(const hw_command_line *request)
{
    const hw_rule *rule = request->bounds.count ? request->bounds.items : NULL;
    for (size_t i = 0; i < request->bounds.count; i++)
        if (request->bounds.items[i].name)
            hw_die_of_usage("args takes one bound, with no dataset's name");
    if (rule && rule->kind == HW_RULE_RANGE)
        hw_die_of_usage("--range depends on the data, so only repack takes it; multiply the fraction by the "
                        "dataset's range, and give that to --abs");
    bool absolute = rule && rule->kind == HW_RULE_ABS;
    cd_values setting = rule ? spell_bound(absolute, rule->bound) : (cd_values){1, {H5WARP_CD_LOSSLESS}};
    bool integers = rule && rule->integers;
    setting.values[0] += integers ? H5WARP_CD_INTEGERS : 0;
    bool fast = request->level == H5WARP_LEVEL_FAST;
    setting.values[0] += fast ? H5WARP_CD_FAST : 0;
    hw_words packed = hw_join(setting.count, setting.values, ",");
    hw_words bound = hw_exact_number(rule ? rule->bound : 0);

    hw_table table = {.alignment = "ll"};
    add_row(&table, "h5repack", hw_format("-f UD=%d,0,%d,%s", H5WARP_FILTER_ID, setting.count, packed.text));
    add_row(&table, "nccopy", hw_format("-F 'VARIABLE,%d,%s'", H5WARP_FILTER_ID, packed.text));
    add_row(&table, "h5py",
            hw_format("compression=%d, compression_opts=(%s%s)", H5WARP_FILTER_ID,
                      hw_join(setting.count, setting.values, ", ").text, rule ? "" : ","));
    add_row(&table, "Python",
            rule ? hw_format("**h5warp.Filter(%s=%s%s%s)", absolute ? "abs" : "rel", bound.text,
                             integers ? ", integers=True" : "", fast ? ", level=\"fast\"" : "")
                 : hw_format("**h5warp.Filter(%s)", fast ? "level=\"fast\"" : ""));
    const char *level = fast ? " h5warp_set_level(dcpl, H5WARP_LEVEL_FAST);" : "";
    add_row(&table, "C",
            rule ? hw_format("h5warp_set_%s(dcpl, %s);%s%s", absolute ? "absolute" : "relative", bound.text,
                             integers ? " h5warp_set_integers(dcpl, 1);" : "", level)
                 : hw_format("h5warp_set_lossless(dcpl);%s", level));
    hw_table_print(&table);
    return HW_EXIT_SUCCESS;
}
