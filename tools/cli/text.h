/* Names and numbers as text. The tool takes all names as UTF-8. */
#ifndef H5WARP_TOOLS_CLI_TEXT_H
#define H5WARP_TOOLS_CLI_TEXT_H

#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>

/* Short text, returned by value so that the call can stand among a printf's arguments. It has room for 32
 * extents of 20 digits each. */
typedef struct hw_words {
    char text[768];
} hw_words;

/* Call once, before the rest. */
void hw_use_utf8(void);

/* Prints `text` with \xNN for each byte that a terminal might obey or hide, and returns the columns
 * taken. With a NULL stream it only measures. */
size_t hw_print_text(FILE *stream, const char *text);

/* What hw_print_text() would print, to be freed. */
char *hw_printable(const char *text);

/* A copy, to be freed, with \xNN for each byte that is not UTF-8. */
char *hw_valid_utf8(const char *text);

/* A copy, to be freed, that is printable, and in quotes if a shell or a rules file would need them. */
char *hw_shell_word(const char *text);

/* FNV-1a. It carries on from `hash`, which starts as HW_EMPTY_HASH. */
#define HW_EMPTY_HASH 0xcbf29ce484222325
uint64_t hw_hash(uint64_t hash, const void *bytes, size_t size);

/* The fewest digits that read back as the same double. */
hw_words hw_exact_number(double value);
hw_words hw_size_words(double bytes);
hw_words hw_ratio_words(double raw, double stored);
hw_words hw_join(int rank, const hsize_t *values, const char *separator);

#endif
