/* A survey's advice as a rules file. Every rule names one dataset, so that any other stays lossless. */
#include "tools/survey/report.h"

#include "tools/cli/message.h"
#include "tools/survey/wording.h"

#include <stdlib.h>

static void put_comment(FILE *out, const char *lead, char *text)
{
    if (!text)
        return;
    fputs(lead, out);
    hw_print_text(out, text);
    fputc('\n', out);
    free(text);
}

/* Within single quotes. A wildcard goes in brackets, or it would match others in a file that lacks this name.
 */
static void put_name(FILE *out, const char *name)
{
    for (; *name; name++) {
        if (*name == '\'')
            fputs("'\"'\"'", out);
        else if (*name == '\\')
            fputs("[\\\\]", out);
        else
            fprintf(out, strchr("*?[", *name) ? "[%c]" : "%c", *name);
    }
}

static void put_rule(FILE *out, const hw_findings *findings, const hw_variable *variable)
{
    hw_advice advice = hw_advise(variable);
    hw_estimate estimate = hw_estimate_of(variable, advice.setting);
    put_comment(out, "\n# ", hw_format("%s: %s", variable->name, hw_values_words(variable).text));
    put_comment(out, "# ", hw_stray_remark(findings, variable));
    put_comment(out, "# ",
                hw_format("%s -> %s; %s", hw_size_words(variable->profile.stored).text,
                          hw_estimated_size_words(estimate.bytes).text, advice.reason));
    if (!hw_rule_can_name(variable))
        return;
    fputs(advice.setting == 0                        ? "--lossless '"
          : estimate.setting.mode == H5WARP_RELATIVE ? "--rel '"
                                                     : "--abs '",
          out);
    put_name(out, variable->name);
    if (advice.setting > 0)
        fprintf(out, "=%s", hw_exact_number(estimate.setting.bound).text);
    fputs("'\n", out);
}

void hw_write_rules(FILE *out, const hw_findings *findings)
{
    put_comment(out, "# Cautious bounds, from h5warp survey of ", hw_title_of(findings->path));
    fputs("# Check each against how the data is used. A dataset with no rule stays lossless.\n", out);
    for (size_t i = 0; i < findings->variable_count; i++)
        if (findings->variables[i]->profile.boundable)
            put_rule(out, findings, findings->variables[i]);
}
