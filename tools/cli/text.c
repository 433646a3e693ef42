/* Makes names safe to print, and spells numbers, sizes and shapes. */
#include "tools/cli/text.h"

#include "tools/cli/message.h"

#include <float.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define ESCAPE_LENGTH 4 /* \xNN */
#define LONGEST_UTF8 4
#define LAST_CODE_POINT 0x10FFFF

void hw_use_utf8(void)
{
    /* Only the character type: numbers keep their decimal point in every locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
}

/* The bytes in the character at `text`, or 0 if there is none. */
static size_t decode(const char *text, wchar_t *character)
{
    mbstate_t state = {0};
    size_t length = mbrtowc(character, text, strnlen(text, LONGEST_UTF8), &state);
    return length <= LONGEST_UTF8 && *character <= LAST_CODE_POINT ? length : 0;
}

/* Unicode's marks of direction, with which one name can be made to look like another. */
static bool reorders_text(wchar_t character)
{
    return character == 0x200E || character == 0x200F || (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

size_t hw_print_text(FILE *stream, const char *text)
{
    size_t columns = 0;
    while (*text) {
        wchar_t character = 0;
        size_t length = decode(text, &character);
        int width = length && !reorders_text(character) ? wcwidth(character) : -1;
        if (stream && width < 0)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        else if (stream)
            fwrite(text, 1, length, stream);
        columns += width < 0 ? ESCAPE_LENGTH : (size_t)width;
        text += width < 0 ? 1 : length;
    }
    return columns;
}

char *hw_printable(const char *text)
{
    char *copy = NULL;
    size_t length;
    FILE *stream = open_memstream(&copy, &length);
    if (stream)
        hw_print_text(stream, text);
    if (!stream || fclose(stream) != 0)
        hw_die_doing("out of memory");
    return copy;
}

char *hw_valid_utf8(const char *text)
{
    char *copy = hw_allocate(strlen(text) + 1, ESCAPE_LENGTH);
    for (char *end = copy; *text;) {
        wchar_t character = 0;
        size_t length = decode(text, &character);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    return copy;
}

char *hw_shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/.+-";
    const char *quote = text[strspn(text, plain)] ? "'" : "";
    char *word = NULL, *copy = hw_format("%s", text), *rest = copy;
    size_t length;
    FILE *stream = open_memstream(&word, &length);
    for (const char *piece; stream && (piece = strsep(&rest, "'"));) {
        fputs(quote, stream);
        hw_print_text(stream, piece);
        fprintf(stream, "%s%s", quote, rest ? "\\'" : "");
    }
    if (!stream || fclose(stream) != 0)
        hw_die_doing("out of memory");
    free(copy);
    return word;
}

uint64_t hw_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

hw_words hw_exact_number(double value)
{
    hw_words words;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(words.text, sizeof words.text, "%.*g", digits, value);
        if (strtod(words.text, NULL) == value)
            break;
    }
    return words;
}

hw_words hw_size_words(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    hw_words words;
    snprintf(words.text, sizeof words.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return words;
}

hw_words hw_ratio_words(double raw, double stored)
{
    hw_words words = {"-"};
    if (raw > 0 && stored > 0)
        snprintf(words.text, sizeof words.text, "%.2f", raw / stored);
    return words;
}

hw_words hw_join(int rank, const hsize_t *values, const char *separator)
{
    hw_words words = {""};
    size_t length = 0;
    for (int axis = 0; axis < rank && length < sizeof words.text; axis++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length, "%s%llu",
                                   axis ? separator : "", (unsigned long long)values[axis]);
    return words;
}
