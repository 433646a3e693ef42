/* Reads an attribute as text or as numbers, whatever type its writer gave it, and writes one as text. */
#ifndef H5WARP_TOOLS_FILE_ATTRIBUTE_VALUES_H
#define H5WARP_TOOLS_FILE_ATTRIBUTE_VALUES_H

#include <hdf5.h>
#include <stdbool.h>

/* The attribute's strings, joined by spaces and to be freed; NULL if it is absent or is not text. */
char *hw_attribute_text(hid_t object, const char *name);

/* The attribute's numbers, to be freed. Text such as "1e20" or "0, 100" counts too. `count` is 0 if the
 * attribute is absent or holds no numbers. */
double *hw_attribute_numbers(hid_t object, const char *name, size_t *count);

/* The first of them, or `otherwise`. */
double hw_attribute_number(hid_t object, const char *name, double otherwise);

/* Whether the name of any attribute of the object matches, as in hw_matches(). */
bool hw_has_attribute_like(hid_t object, const char *pattern);

/* Matches a ksh pattern, such as "@(lat|lon)*", without regard to case. */
bool hw_matches(const char *pattern, const char *text);

/* Creates or replaces an attribute, in the form that netCDF takes for text. */
void hw_set_attribute_text(hid_t object, const char *name, const char *text);

#endif
