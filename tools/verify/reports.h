/* The checks that verify makes. Each gives a report, in the form that --json prints, from which the tables
 * are made too. A report's "ok" says whether the check passed, and its "result" says so in words. */
#ifndef H5WARP_TOOLS_VERIFY_REPORTS_H
#define H5WARP_TOOLS_VERIFY_REPORTS_H

#include "tools/cli/json.h"
#include "tools/cli/table.h"
#include "tools/file/inventory.h"

/* `mirrored` is as for hw_warn_of_lost_neighbours(). */
json_t *hw_compare_files(const char *original_path, const char *copy_path, const char *mirrored);
void hw_print_comparison(const json_t *report);

/* The rows of that table. Each starts with one more cell if `file` is not NULL. */
void hw_add_dataset_row(hw_table *table, const char *file, const json_t *dataset);
void hw_add_difference_row(hw_table *table, const char *file, const json_t *difference);

/* With `name_damaged`, it prints each damaged chunk at once, in case worse damage ends the check. */
json_t *hw_check_checksums(const char *path, bool name_damaged);
void hw_print_checksums(const json_t *report);

/* With no `copies`, it checks the checksums of each file in `folder`. */
json_t *hw_verify_folder(const char *folder, const char *copies);
void hw_print_folder_report(const json_t *report);

/* Starts the progress bar for reading a whole file. */
void hw_start_verifying(const hw_inventory *inventory);

#endif
