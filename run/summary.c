/* Words the summary. It is sent in one write, so that those of several ranks do not mingle. */
#include "run/summary.h"

#include "base/inline.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define PREFIX "h5warp run: "

enum {
    /* Edge chunks and appends encode somewhat more than is written. This many times more is worth a word. */
    WASTEFUL_RECODING = 4,
    LEAST_WASTED_BYTES = 64 << 20,
    LISTED_UNMATCHED_RULES = 8
};

static const char *const headings[HW_OUTCOMES] = {
    [HW_LOSSY_OTHERS] = "lossy, other bounds",
    [HW_SPARED_ONE_AXIS] = "lossless, one-dimensional",
    [HW_SPARED_COORDINATE] = "lossless, coordinates, indexes or flags by name",
    [HW_SPARED_UNNAMED] = "lossless, no name at creation (in h5py, use create_dataset)",
    [HW_SPARED_TYPE] = "lossless, the bound does not apply to the type",
    [HW_LEFT_SMALL] = "left alone, small or in tiny chunks",
    [HW_LEFT_TYPE] = "left alone, not numeric",
    [HW_LEFT_FILTERED] = "left alone, filters of their own (see --replace)",
    [HW_LEFT_EXCLUDED] = "left alone, excluded",
    [HW_LEFT_MPI] = "left alone, in an MPI file",
    [HW_LEFT_SWMR] = "left alone, SWMR is on or may be turned on",
    [HW_LEFT_EARLY] = "left alone, early allocation",
    [HW_LEFT_STORAGE] = "left alone, external, virtual or other special storage",
    [HW_LEFT_REFUSED] = "left alone, HDF5 refused to create them with the filter",
    [HW_ADDRESS_ASKED] = ("warning: the program asked where compressed data lies in the file; if it reads "
                          "there itself, --exclude these")};

typedef struct text {
    char bytes[PIPE_BUF];
    size_t length;
} text;

__attribute__((format(printf, 2, 3))) static void add(text *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(t->bytes + t->length, sizeof t->bytes - t->length, format, arguments);
    va_end(arguments);
    t->length = HW_MIN(t->length + (size_t)HW_MAX(length, 0), sizeof t->bytes - 1);
}

/* The length of a character that a terminal only shows, or 0. That takes in the letters of UTF-8, but not its
 * controls (U+0080 to U+009F) or its invisible marks (U+2000 to U+207F). */
static int printable_length(const unsigned char *c)
{
    if (c[0] < 0x80)
        return c[0] >= ' ' && c[0] <= '~';
    if ((c[1] & 0xC0) != 0x80 || c[0] < 0xC2 || c[0] > 0xEF)
        return 0;
    if (c[0] < 0xE0)
        return c[0] == 0xC2 && c[1] < 0xA0 ? 0 : 2;
    bool hidden = (c[0] == 0xE0 && c[1] < 0xA0) || (c[0] == 0xE2 && c[1] < 0x82);
    return (c[2] & 0xC0) == 0x80 && !hidden ? 3 : 0;
}

static void add_name(text *t, const char *name)
{
    for (const unsigned char *c = (const unsigned char *)name; *c;) {
        int length = printable_length(c);
        if (length)
            add(t, "%.*s", length, c);
        else
            add(t, "\\x%02x", *c);
        c += HW_MAX(length, 1);
    }
}

static void add_size(text *t, uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = (hw_bit_length(bytes) - 1) / 10;
    if (unit == 0)
        add(t, "%" PRIu64 " B", bytes);
    else
        add(t, "%.1f %s", ldexp((double)bytes, -10 * unit), units[unit - 1]);
}

static void add_list(text *t, const hw_name_list *list)
{
    uint64_t count = list->count, named = HW_MIN(list->names_taken, (uint64_t)HW_LISTED_NAMES);
    for (uint64_t i = 0; i < named; i++) {
        add(t, "%s", i ? ", " : ": ");
        add_name(t, list->names[i]);
    }
    if (count > named)
        add(t, named ? " (%" PRIu64 " in all)" : ": %" PRIu64, count);
    add(t, "\n");
}

static void add_totals(text *t, const hw_ledger *ledger)
{
    uint64_t written = ledger->written, raw = ledger->encoded[0], stored = ledger->encoded[1];
    uint64_t created = ledger->lists[HW_COMPRESSED].count;
    bool recoded = raw / WASTEFUL_RECODING > written && raw > LEAST_WASTED_BYTES && written > 0;
    add(t, PREFIX "wrote ");
    add_size(t, written ? written : ledger->passed);
    /* `stored` also counts the chunks that were later replaced. */
    if (written && stored && !recoded && (stored <= written || raw <= written)) {
        add(t, " as ");
        add_size(t, stored);
        add(t, ", ratio %.2f", (double)written / (double)stored);
    }
    if (written && ledger->passed) {
        add(t, ", and ");
        add_size(t, ledger->passed);
    }
    add(t, "%s", ledger->passed ? " through HDF5 alone" : "");
    if (created)
        add(t, "; compressed %" PRIu64 " new dataset%s", created, created == 1 ? "" : "s");
    if (ledger->batch_read) {
        add(t, "; read ");
        add_size(t, ledger->batch_read);
        add(t, " in batches");
    }
    add(t, "\n");
    if (recoded)
        add(t,
            PREFIX "warning: small writes had each chunk compressed %" PRIu64 " times; keep datasets open "
                   "between writes, flush less often, or --exclude them\n",
            raw / written);
}

static void add_outcomes(text *t, const hw_ledger *ledger)
{
    for (int outcome = HW_LOSSY; outcome < HW_OUTCOMES; outcome++) {
        if (ledger->lists[outcome].count == 0)
            continue;
        if (outcome < HW_LOSSY_OTHERS) {
            const hw_run_rule *rule = &hw_run.rules[ledger->bound_rules[outcome - HW_LOSSY] - 1];
            add(t, PREFIX "lossy, %s %g", rule->mode == H5WARP_ABSOLUTE ? "abs" : "rel", rule->bound);
        } else {
            add(t, PREFIX "%s", headings[outcome]);
        }
        add_list(t, &ledger->lists[outcome]);
    }
}

static void add_unmatched_rules(text *t, const hw_ledger *ledger)
{
    int listed = 0;
    for (size_t i = 0; i < hw_run.rule_count && listed < LISTED_UNMATCHED_RULES; i++) {
        if (ledger->matched[i] || !*hw_run.rules[i].name)
            continue;
        add(t, "%s", listed++ ? ", '" : PREFIX "warning: no dataset's path matched '");
        add_name(t, hw_run.rules[i].name);
        add(t, "'");
    }
    add(t, "%s", listed ? "\n" : "");
}

void hw_print_summary(int descriptor, const hw_ledger *ledger)
{
    text t = {.length = 0};
    if (ledger->hdf5_seen) {
        add_totals(&t, ledger);
        add_outcomes(&t, ledger);
        add_unmatched_rules(&t, ledger);
    } else {
        add(&t, PREFIX "no HDF5 call was seen, so nothing was compressed. If the program has HDF5 linked in "
                       "statically, link it with the shared library instead (h5cc -shlib)\n");
    }
    /* If the reader has gone, SIGPIPE would change the program's exit status. */
    signal(SIGPIPE, SIG_IGN);
    ssize_t ignored = write(descriptor, t.bytes, t.length);
    (void)ignored;
}
