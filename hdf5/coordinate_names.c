/* Splits a dataset's name into words, and looks for those by which models and instruments call coordinates.
 * Whole words are compared, so that latent_heat and longwave are data. In doubt a name counts as a
 * coordinate, since that costs only some space. */
#include "hdf5/coordinate_names.h"

#include <stddef.h>
#include <string.h>

/* A name that has one of these words anywhere. Those with a prefix are WRF's, POP's, ICON's, MOM's, NEMO's
 * and CLM's, and those of rotated grids. */
static const char position_words[] =
    "lat lats latitude latitudes lon lons longitude longitudes latlon lonlat "
    "xlat xlon xlong tlat tlon tlong ulat ulon ulong clat clon clong vlat vlon "
    "elat elon rlat rlon glat glon geolat geolon latixy longxy "
    "glamt glamu glamv glamf gphit gphiu gphiv gphif "
    "latcell loncell latedge lonedge latvertex lonvertex "
    "latu lonu latv lonv latt lont latc lonc latb lonb";

/* A name that ends in one of these: the bounds of any coordinate. */
static const char bounds_words[] = "bnds bounds";

/* A name of two words, one from each list: MPAS's xCell. */
static const char axis_words[] = "x y z", mesh_words[] = "cell edge vertex";

/* A name that is one of these, alone or with a qualifier. A travel_time or a time_mean is data. */
static const char time_words[] = "time times xtime timestamp timestamps";
static const char time_qualifiers[] = "counter centered instant offset ocean valid";

/* Integers with one of these words, or with one of the parts anywhere, as in landmask. */
static const char label_words[] = "index indexes indices indptr idx label labels code codes id ids";
static const char *const label_parts[] = {"flag", "mask", "qc", "quality", "status"};

typedef struct word {
    const char *start;
    size_t length;
} word;

/* These ignore the locale, unlike <ctype.h>. */
static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

/* The first word of `text`: a run of letters, which also ends where the case changes as in lonCell or
 * GPSLatitude. Its length is 0 if there is none. */
static word first_word(const char *text)
{
    while (*text && !is_upper(*text) && !is_lower(*text))
        text++;
    size_t length = 0;
    while (is_upper(text[length]))
        length++;
    if (length > 1 && is_lower(text[length]))
        return (word){text, length - 1};
    while (is_lower(text[length]))
        length++;
    return (word){text, length};
}

static word next_word(word previous)
{
    return first_word(previous.start + previous.length);
}

/* `list` is in lower case. */
static bool is_among(word wanted, const char *list)
{
    for (word each = first_word(list); each.length; each = next_word(each)) {
        bool same = each.length == wanted.length;
        for (size_t i = 0; same && i < each.length; i++)
            same =
                each.start[i] == (is_upper(wanted.start[i]) ? wanted.start[i] - 'A' + 'a' : wanted.start[i]);
        if (same)
            return true;
    }
    return false;
}

bool hw_is_coordinate_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    word first = first_word(slash ? slash + 1 : path), last = first;
    int count = 0;
    for (word each = first; each.length; each = next_word(each), count++) {
        if (is_among(each, position_words))
            return true;
        last = each;
    }
    if (count == 1)
        return is_among(first, time_words) || is_among(first, "long");
    if (count == 2 && ((is_among(first, axis_words) && is_among(last, mesh_words)) ||
                       (is_among(first, time_words) && is_among(last, time_qualifiers)) ||
                       (is_among(first, time_qualifiers) && is_among(last, time_words))))
        return true;
    return is_among(last, bounds_words);
}

bool hw_is_label_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    for (word each = first_word(slash ? slash + 1 : path); each.length; each = next_word(each)) {
        if (is_among(each, label_words))
            return true;
        for (size_t i = 0; i < sizeof label_parts / sizeof *label_parts; i++)
            for (size_t at = 0, length = strlen(label_parts[i]); at + length <= each.length; at++)
                if (is_among((word){each.start + at, length}, label_parts[i]))
                    return true;
    }
    return false;
}
