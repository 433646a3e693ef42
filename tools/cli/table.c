/* Collects the rows of a table, and prints them in aligned columns. */
#include "tools/cli/table.h"

#include "tools/cli/progress.h"
#include "tools/cli/text.h"

#include <stdlib.h>
#include <string.h>

/* A longer cell shifts the rest of its own row, rather than widen the column in every row. */
#define WIDEST_COLUMN 72
#define GAP 2

void hw_table_add(hw_table *table, const char *const *row)
{
    for (size_t column = 0; table->alignment[column]; column++) {
        table->cells = hw_grow(table->cells, table->cell_count, sizeof *table->cells);
        table->cells[table->cell_count++] = hw_format("%s", row[column]);
    }
}

static void print_row(char **cells, const char *alignment, const size_t *widths)
{
    int spaces = 0; /* printed only if more text follows, so that no line ends in blanks */
    for (size_t column = 0; alignment[column]; column++) {
        size_t width = hw_print_text(NULL, cells[column]);
        int padding = width < widths[column] ? (int)(widths[column] - width) : 0;
        if (width == 0) {
            spaces += padding + GAP;
            continue;
        }
        printf("%*s", spaces + (alignment[column] == 'r' ? padding : 0), "");
        hw_print_text(stdout, cells[column]);
        spaces = GAP + (alignment[column] == 'r' ? 0 : padding);
    }
    putchar('\n');
}

void hw_table_print(hw_table *table)
{
    size_t columns = strlen(table->alignment);
    size_t *widths = hw_allocate(columns, sizeof *widths);
    for (size_t cell = 0; cell < table->cell_count; cell++) {
        size_t width = hw_print_text(NULL, table->cells[cell]);
        if (width > widths[cell % columns] && width <= WIDEST_COLUMN)
            widths[cell % columns] = width;
    }
    hw_progress_clear();
    for (size_t cell = 0; cell < table->cell_count; cell += columns)
        print_row(table->cells + cell, table->alignment, widths);
    free(widths);
    hw_table_free(table);
}

void hw_table_free(hw_table *table)
{
    for (size_t cell = 0; cell < table->cell_count; cell++)
        free(table->cells[cell]);
    free(table->cells);
}
