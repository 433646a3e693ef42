/* The four forms in which a survey's findings are given. */
#ifndef H5WARP_TOOLS_SURVEY_REPORT_H
#define H5WARP_TOOLS_SURVEY_REPORT_H

#include "tools/survey/variable.h"

void hw_print_survey(const hw_findings *findings);
void hw_print_survey_json(const hw_findings *findings);
void hw_write_rules(FILE *out, const hw_findings *findings);
void hw_write_page(FILE *out, const hw_findings *findings);

#endif
