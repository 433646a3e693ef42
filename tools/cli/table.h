/* A table on stdout, with columns as wide as their contents. */
#ifndef H5WARP_TOOLS_CLI_TABLE_H
#define H5WARP_TOOLS_CLI_TABLE_H

#include "tools/cli/message.h"

typedef struct hw_table {
    const char *alignment; /* a letter for each column: l or r */
    char **cells;
    size_t cell_count;
} hw_table;

/* Adds a row, with one text for each column. The first row is the heading. */
void hw_table_add(hw_table *table, const char *const *row);

/* Prints the table and frees it. */
void hw_table_print(hw_table *table);
void hw_table_free(hw_table *table);

#endif
