/* Decodes a rules file, and splits each of its lines into an option and a value. */
#include "tools/cli/rules_file.h"

#include "tools/cli/message.h"
#include "tools/cli/request.h"
#include "tools/cli/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

/* Room for tens of thousands of rules. A larger file is most likely data, given by mistake. */
#define MOST_BYTES HW_MIB

/* Rules files may name one another, and this ends a circle of them. */
#define DEEPEST_NESTING 8

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\uFEFF"

/* ---- From bytes to text ---- */

/* Windows saves "Unicode" text so. */
static char *from_utf16(char *bytes, size_t *size)
{
    size_t capacity = 2 * *size, room = capacity;
    char *text = hw_allocate(capacity + 1, 1), *end = text, *next = bytes;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1 || iconv(converter, &next, size, &end, &room) == (size_t)-1)
        hw_die_of_usage("cannot read it as UTF-16 (%s); save it as UTF-8", strerror(errno));
    iconv_close(converter);
    free(bytes);
    *size = capacity - room;
    return text;
}

static char *read_text(const char *path)
{
    char *text = hw_allocate(MOST_BYTES + 2, 1);
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        hw_die_of_usage("cannot read the rules: %s", strerror(errno));
    fclose(file);
    if (size > MOST_BYTES)
        hw_die_of_usage("it is over 1 MiB, the limit for a rules file");
    if (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0)
        text = from_utf16(text, &size);
    if (strlen(text) != size)
        hw_die_of_usage("it is not plain text, as a rules file must be; save it as UTF-8");
    return text;
}

/* Undoes what word processors and web pages make of quotes, dashes and blanks. */
static void simplify_typography(char *line)
{
    static const struct {
        const char *fancy, *plain;
    } forms[] = {{"\u2018", "'"}, {"\u2019", "'"},  {"\u201C", "\""}, {"\u201D", "\""},     {"\u201E", "\""},
                 {"\u00A0", " "}, {"\u2013", "--"}, {"\u2014", "--"}, {BYTE_ORDER_MARK, ""}};
    char *end = line, quote = '\0'; /* what plain quotes enclose stays as it is */
    for (const char *next = line; *next;) {
        size_t form = 0, count = sizeof forms / sizeof *forms;
        while (form < count && (quote || strncmp(next, forms[form].fancy, strlen(forms[form].fancy)) != 0))
            form++;
        if (form < count) {
            next += strlen(forms[form].fancy);
            end = mempcpy(end, forms[form].plain, strlen(forms[form].plain));
            continue;
        }
        if (quote ? *next == quote : *next == '\'' || *next == '"')
            quote = (char)(quote ? '\0' : *next);
        *end++ = *next++;
    }
    *end = '\0';
}

/* ---- One line ---- */

static bool is_blank(char character)
{
    return character && strchr(BLANKS, character);
}

/* Copies the text between a pair of quotes, and returns what follows them. */
static const char *copy_quoted(const char *quote, char **end)
{
    const char *closing = strchr(quote + 1, *quote);
    if (!closing)
        hw_die_of_usage("the quote %c is not closed", *quote);
    *end = mempcpy(*end, quote + 1, (size_t)(closing - quote - 1));
    return closing + 1;
}

/* The value, to be freed, or NULL. Unlike in a shell, a name needs no quotes for its blanks, and a quote or a
 * # within a word is part of it. Blanks around = do not count. */
static char *read_value(const char *next)
{
    char *value = hw_allocate(strlen(next) + 1, 1), *end = value;
    for (bool starts_word = true; *next;) {
        size_t blanks = strspn(next, BLANKS);
        const char *after = next + blanks;
        if (!*after || (*after == '#' && (blanks || end == value)))
            break;
        if (blanks && strncmp(after, "--", 2) == 0)
            hw_die_of_usage("give one option to a line");
        if (blanks) {
            if (*after != '=' && end > value && end[-1] != '=')
                end = mempcpy(end, next, blanks);
            next = after;
        } else if (starts_word && (*next == '\'' || *next == '"')) {
            next = copy_quoted(next, &end);
        } else if (starts_word && next[0] == '\\' && next[1] == '\'') { /* as in 'it'\''s' */
            *end++ = '\'';
            next += 2;
        } else {
            starts_word = *next == '=';
            *end++ = *next++;
        }
    }
    if (end > value)
        return value;
    free(value);
    return NULL;
}

/* A comment may be in any encoding, but a name in another one would quietly match nothing. */
static void require_utf8(const char *text)
{
    char *valid = hw_valid_utf8(text);
    if (strcmp(valid, text) != 0)
        hw_die_of_usage("'%s' is not UTF-8; save the file as UTF-8", text);
    free(valid);
}

/* Returns whether it holds an option. */
static bool read_line(char *line, hw_option_taker *take, void *context)
{
    simplify_typography(line);
    line += strspn(line, BLANKS "\f\x1A"); /* and the marks of a page's end and of a DOS file's */
    if (!*line || *line == '#')
        return false;
    line += strspn(line, "-");
    size_t length = strcspn(line, BLANKS "=#");
    const char *rest = line + length;
    while (is_blank(*rest) && (is_blank(rest[1]) || rest[1] == '='))
        rest++;
    char *name = hw_format("%.*s", (int)length, line), *value = read_value(rest + (*rest == '='));
    require_utf8(name);
    if (value)
        require_utf8(value);
    take(context, name, value);
    free(name);
    free(value);
    return true;
}

void hw_read_rules_file(const char *path, hw_option_taker *take, void *context)
{
    static int depth;
    if (++depth > DEEPEST_NESTING)
        hw_die_of_usage("the rules files name one another in a circle");
    const char *outer = hw_set_message_place(path);
    char *text = read_text(path), *line = text;
    bool any = false;
    for (size_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        char *place = hw_format("%s, line %zu", path, number);
        *end = '\0';
        hw_set_message_place(place);
        any |= read_line(line, take, context);
        hw_set_message_place(path);
        free(place);
        line = next;
    }
    if (!any)
        hw_warn("this rules file holds no option");
    free(text);
    hw_set_message_place(outer);
    depth--;
}
