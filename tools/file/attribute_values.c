/* Reads and writes the attributes by which conventions describe a dataset. */
#include "tools/file/attribute_values.h"

#include "tools/cli/message.h"
#include "tools/file/attributes.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *hw_attribute_text(hid_t object, const char *name)
{
    if (!hw_must(H5Aexists(object, name)))
        return NULL;
    HW_SCOPED_ATTRIBUTE attribute = hw_read_attribute(object, name);
    if (H5Tget_class(attribute.type) != H5T_STRING || attribute.count == 0)
        return NULL;
    size_t size = H5Tget_size(attribute.type), length;
    bool variable = H5Tis_variable_str(attribute.type) > 0;
    char *text = NULL;
    FILE *joined = open_memstream(&text, &length);
    for (size_t i = 0; joined && i < attribute.count; i++) {
        const char *string = variable ? ((char **)attribute.values)[i] : (char *)attribute.values + i * size;
        fprintf(joined, "%s%.*s", i ? " " : "", variable ? -1 : (int)size, string ? string : "");
    }
    if (!joined || fclose(joined) != 0)
        hw_die_doing("out of memory");
    while (length > 0 && text[length - 1] == ' ') /* as Fortran pads */
        text[--length] = '\0';
    return text;
}

/* Stops at the first word that does not start with a number. CDL's suffixes, as in -999.f, are passed over.
 */
static double *parse_numbers(char *text, size_t *count)
{
    double *numbers = NULL;
    for (char *word, *end; (word = strtok_r(text, " \t\r\n,;[]()", &text));) {
        double number = strtod(word, &end);
        if (end == word)
            break;
        numbers = hw_grow(numbers, *count, sizeof *numbers);
        numbers[(*count)++] = number;
    }
    return numbers;
}

double *hw_attribute_numbers(hid_t object, const char *name, size_t *count)
{
    *count = 0;
    if (!hw_must(H5Aexists(object, name)))
        return NULL;
    char *text = hw_attribute_text(object, name);
    if (text) {
        double *numbers = parse_numbers(text, count);
        free(text);
        return numbers;
    }
    HW_SCOPED attribute = hw_must(H5Aopen(object, name, H5P_DEFAULT));
    HW_SCOPED space = hw_must(H5Aget_space(attribute));
    size_t stored = (size_t)hw_must(H5Sget_simple_extent_npoints(space));
    double *numbers = hw_allocate(stored, sizeof *numbers);
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0) /* fails on a type that is not a number */
        *count = stored;
    return numbers;
}

double hw_attribute_number(hid_t object, const char *name, double otherwise)
{
    size_t count;
    double *numbers = hw_attribute_numbers(object, name, &count);
    double first = count ? numbers[0] : otherwise;
    free(numbers);
    return first;
}

bool hw_matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static herr_t stop_at_match(hid_t object, const char *name, const H5A_info_t *info, void *pattern)
{
    (void)object, (void)info;
    return hw_matches(pattern, name);
}

bool hw_has_attribute_like(hid_t object, const char *pattern)
{
    return hw_must(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_match, (void *)pattern)) >
           0;
}

void hw_set_attribute_text(hid_t object, const char *name, const char *text)
{
    if (hw_must(H5Aexists(object, name)))
        hw_must(H5Adelete(object, name));
    HW_SCOPED type = hw_must(H5Tcopy(H5T_C_S1));
    hw_must(H5Tset_size(type, strlen(text)));
    HW_SCOPED space = hw_must(H5Screate(H5S_SCALAR));
    HW_SCOPED attribute = hw_must(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    hw_must(H5Awrite(attribute, type, text));
}
