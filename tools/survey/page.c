/* A survey's findings as one web page. It has no script, and its policy lets it load nothing from elsewhere.
 * All text that may come from a file goes through put_text(), and none of it into an attribute. */
#include "tools/survey/report.h"

#include "tools/cli/message.h"
#include "tools/survey/wording.h"

#include <stdlib.h>

/* The chart, in its own units. */
#define CHART_WIDTH 440.0
#define CHART_HEIGHT 190.0
#define BAR_BASE 152.0
#define TALLEST_BAR 132.0
#define LINE_HEIGHT 14.0

/* A longer or taller slice is stretched to these proportions. */
#define WIDEST_PICTURE 3.0
#define NARROWEST_PICTURE 1.0

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:#1d2530;background:#fff;max-width:62rem;margin:2.5rem "
    "auto;"
    "padding:0 1.2rem;overflow-wrap:anywhere;print-color-adjust:exact}\n"
    "h1{font-size:1.8rem;margin:0} h2{font-size:1.25rem;margin:0} a{color:#1f5aa6;text-decoration:none}\n"
    "p{margin:.3rem 0} .quiet,figcaption,th,dd{color:#5b6675}\n"
    "section{border-top:1px solid #d9dee5;margin-top:2.2rem;padding-top:1.4rem;break-inside:avoid}\n"
    ".row{display:flex;flex-wrap:wrap;gap:1rem 2rem;margin:1.1rem 0} .row>*{flex:1 1 "
    "22rem;min-width:0;margin:0}\n"
    ".row>.card{flex-basis:10rem;background:#f3f5f8;border-radius:8px;padding:.8rem 1.1rem}\n"
    ".card b{display:block;font-size:1.6rem} .row>.card:last-child,tr.cautious{background:#e2f3ee}\n"
    ".wide{overflow-x:auto}\n"
    "table{border-collapse:collapse;width:100%;font-size:.88rem;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:.25rem .5rem;border-bottom:1px solid #e8ebf0;white-space:nowrap}\n"
    "th{font-weight:500} td:first-child,th:first-child,.text{text-align:left}\n"
    ".text{white-space:normal;min-width:7rem;overflow-wrap:normal}\n"
    ".remark{background:#fdf3dc;border-left:3px solid #d9961a;padding:.4rem .8rem;margin:.6rem 0}\n"
    "svg{width:100%;display:block} svg text{font-size:11px;text-anchor:middle;fill:#3c4654}\n"
    "rect{fill:#8db8de} rect.exact{fill:#b9c1cc} rect.cautious{fill:#1b8a70}\n"
    "img{display:block;width:100%;image-rendering:pixelated;background:#d5d8dd}\n"
    "img.graph{background:#f3f5f8;image-rendering:auto}\n"
    "figcaption,.ends{font-size:.85rem} figcaption{margin-bottom:.3rem}\n"
    ".scale{height:9px;margin-top:6px} .ends{display:flex;justify-content:space-between}\n"
    "pre{background:#f3f5f8;border-radius:8px;padding:1rem;white-space:pre-wrap;font-size:.82rem}\n"
    "dt{font-weight:600;margin-top:.5rem} dd{margin:0}\n"
    "</style>\n";

static const char glossary[] =
    "<section><h2>How to read this</h2><dl>\n"
    "<dt>Bound<dd>With <code>--abs E</code> no value moves by more than E, in the data's units. With "
    "<code>--rel E</code> none moves by more than E times itself. Declared missing values stay exact.\n"
    "<dt>Size and ratio<dd>Of the values alone, found by compressing them, or a sample if they are many. "
    "Headers "
    "and indexes come on top. The ratio is to the uncompressed size.\n"
    "<dt>Noise<dd>The standard deviation of what varies at random from one point to the next. Detail at the "
    "scale "
    "of the grid counts too, so the true noise may be less.\n"
    "<dt>Mean error and bias<dd>The mean of the errors, without and with their signs.\n"
    "<dt>Flattened<dd>The share of nonzero values that become zero, or equal to a neighbour that they "
    "differed "
    "from.\n"
    "<dt>Cautious<dd>A place to start, judged from the values alone. Only someone who knows how the data is "
    "used "
    "can say what may be lost.\n"
    "<dt>Pictures<dd>One slice, compressed by itself. Grey is missing.\n"
    "</dl></section>\n";

static void put_markup_as_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

/* Writes `text` between two pieces of markup, as a terminal would be shown it. */
static void put_text(FILE *out, const char *before, const char *text, const char *after)
{
    char *printable = hw_printable(text);
    fputs(before, out);
    put_markup_as_text(out, printable);
    fputs(after, out);
    free(printable);
}

static void put_cell(FILE *out, hw_words words)
{
    put_text(out, "<td>", words.text, "");
}

static void put_remark(FILE *out, char *remark)
{
    if (remark)
        put_text(out, "<p class=remark>", remark, "</p>\n");
    free(remark);
}

/* ---- The summary ---- */

static void put_card(FILE *out, const char *title, double bytes, double now)
{
    fprintf(out, "<div class=card>%s<b>%s</b><span class=quiet>%s%% of the present size</span></div>\n",
            title, hw_size_words(bytes).text, now > 0 ? hw_figure_words(100 * bytes / now, 2).text : "-");
}

static void put_summary(FILE *out, const hw_findings *findings)
{
    hw_totals totals = hw_add_up(findings);
    char *title = hw_title_of(findings->path);
    put_text(out, "<title>Compression survey of ", title, "</title>\n");
    put_text(out, "<h1>Compression survey of ", title, "</h1>\n");
    free(title);
    fprintf(out,
            "<p class=quiet>%zu dataset%s in %zu file%s, surveyed by h5warp %s. No file was changed.</p>\n",
            findings->variable_count, findings->variable_count == 1 ? "" : "s", findings->file_count,
            findings->file_count == 1 ? "" : "s", h5warp_version());
    fprintf(out,
            "<div class=row><div class=card>Now<b>%s</b><span class=quiet>%s uncompressed</span></div>\n",
            hw_size_words(totals.stored).text, hw_size_words(totals.bytes).text);
    put_card(out, "Without loss", totals.lossless, totals.stored);
    put_card(out, "With cautious bounds", totals.cautious, totals.stored);
    fputs("</div>\n", out);
    for (size_t i = 0; i < findings->failure_count; i++) {
        put_text(out, "<p class=remark>", findings->failures[i].name, " failed: ");
        put_text(out, "", findings->failures[i].message, "</p>\n");
    }
}

static void put_overview(FILE *out, const hw_findings *findings)
{
    fputs("<div class=wide><table><tr><th>Dataset<th class=text>Range<th>Now<th>Lossless<th>Cautious<th>Bound"
          "<th class=text>Why\n",
          out);
    for (size_t i = 0; i < findings->variable_count; i++) {
        const hw_variable *variable = findings->variables[i];
        hw_advice advice = hw_advise(variable);
        hw_estimate cautious = hw_estimate_of(variable, advice.setting);
        bool has_section = variable->settings.count > 1 || variable->profile.strays.count > 0;
        fputs("<tr><td class=text>", out);
        if (has_section)
            fprintf(out, "<a href=#d%zu>", i);
        put_text(out, "", variable->name, has_section ? "</a>" : "");
        put_text(out, "<td class=text>", hw_range_words(variable).text, "");
        put_cell(out, hw_size_words(variable->profile.stored));
        put_cell(out, hw_estimated_size_words(hw_estimate_of(variable, 0).bytes));
        put_cell(out, hw_estimated_size_words(cautious.bytes));
        put_cell(out, hw_option_words(cautious.setting));
        put_text(out, "<td class='text quiet'>", advice.reason, "\n");
    }
    fputs("</table></div>\n", out);
}

/* ---- One variable ---- */

static void put_chart(FILE *out, const hw_variable *variable)
{
    double largest = 1, pitch = CHART_WIDTH / (double)variable->settings.count;
    for (size_t s = 0; s < variable->settings.count; s++)
        largest = fmax(largest, hw_estimate_of(variable, s).bytes);
    fprintf(out,
            "<figure><figcaption>Size against bound</figcaption><svg role=img aria-label='Size against "
            "bound' viewBox='0 0 %g %g'>\n",
            CHART_WIDTH, CHART_HEIGHT);
    for (size_t s = 0; s < variable->settings.count; s++) {
        hw_estimate estimate = hw_estimate_of(variable, s);
        double middle = pitch * ((double)s + 0.5), height = fmax(1, TALLEST_BAR * estimate.bytes / largest);
        const char *kind = s == hw_advise(variable).setting ? "cautious" : s == 0 ? "exact" : "lossy";
        const char *mode = s == 0 ? "lossless" : estimate.setting.mode == H5WARP_RELATIVE ? "rel" : "abs";
        fprintf(out, "<rect class=%s x=%.1f y=%.1f width=%.1f height=%.1f rx=2 />", kind, middle - pitch / 3,
                BAR_BASE - height, 2 * pitch / 3, height);
        fprintf(out, "<text x=%.1f y=%.1f>%s</text>", middle, BAR_BASE - height - LINE_HEIGHT / 2,
                hw_estimated_size_words(estimate.bytes).text);
        fprintf(out, "<text x=%.1f y=%.1f>%s</text>", middle, BAR_BASE + LINE_HEIGHT, mode);
        if (s > 0)
            fprintf(out, "<text x=%.1f y=%.1f>%g</text>\n", middle, BAR_BASE + 2 * LINE_HEIGHT,
                    estimate.setting.bound);
    }
    fputs("</svg></figure>\n", out);
}

static void put_estimates(FILE *out, const hw_variable *variable)
{
    hw_advice advice = hw_advise(variable);
    fputs("<div class=wide><table><tr><th>Bound<th>Ratio<th>Mean error<th>Bias<th>Flattened\n", out);
    for (size_t s = 0; s < variable->settings.count; s++) {
        hw_estimate estimate = hw_estimate_of(variable, s);
        fputs(s == advice.setting ? "<tr class=cautious>" : "<tr>", out);
        put_cell(out, hw_option_words(estimate.setting));
        put_cell(out, hw_ratio_words(variable->profile.bytes, estimate.bytes));
        put_cell(out, hw_figure_words(estimate.mean_error, 2));
        put_cell(out, hw_figure_words(estimate.bias, 1));
        put_cell(out, hw_share_words(estimate.flattened));
    }
    put_text(out, "</table><p class=quiet><small>Green is the cautious choice: ", advice.reason,
             ".</small></p></div>\n");
}

/* Ends a figure whose caption has been written. */
static void put_image(FILE *out, const hw_picture *picture, const char *png, const uint32_t *colours,
                      h5warp_range scale, const char *units)
{
    fprintf(out,
            "</figcaption><img alt='%s' class=%s style='aspect-ratio:%.3f' src='data:image/png;base64,%s'>\n",
            colours == hw_value_colours ? "The values" : "The errors", picture->is_graph ? "graph" : "map",
            fmin(fmax(picture->proportion, NARROWEST_PICTURE), WIDEST_PICTURE), png);
    hw_words least = hw_figure_words(scale.least, 4), greatest = hw_figure_words(scale.greatest, 4);
    if (picture->is_graph) {
        fprintf(out, "<div class='ends quiet'>From %s at the bottom to %s at the top", least.text,
                greatest.text);
        put_text(out, *units ? ", " : "", units, "</div></figure>\n");
        return;
    }
    fputs("<div class=scale style='background:linear-gradient(to right", out);
    for (size_t i = 0; i < HW_SCALE_COLOURS; i++)
        fprintf(out, ",#%06x", colours[i]);
    fprintf(out, ")'></div><div class=ends><span>%s</span>", least.text);
    put_text(out, "<span class=quiet>", units, "</span>");
    fprintf(out, "<span>%s</span></div></figure>\n", greatest.text);
}

static void put_pictures(FILE *out, const hw_findings *findings, const hw_variable *variable)
{
    const hw_picture *picture = &variable->picture;
    const char *units = variable->profile.units;
    double bound = picture->setting.bound;
    put_text(out, "<div class=row><figure><figcaption>Slice [", picture->slice.text, "]");
    if (findings->is_folder)
        put_text(out, " in ", variable->picture_file, "");
    put_image(out, picture, picture->values, hw_value_colours, picture->scale,
              picture->logarithmic ? "magnitude, on a log scale" : units);
    put_text(out, "<figure><figcaption>Its error with ", hw_option_words(picture->setting).text, "");
    put_image(out, picture, picture->errors, hw_error_colours, (h5warp_range){-bound, bound},
              picture->setting.mode == H5WARP_RELATIVE ? "as a fraction of the value" : units);
    fputs("</div>\n", out);
}

static void put_section(FILE *out, const hw_findings *findings, size_t index)
{
    const hw_variable *variable = findings->variables[index];
    fprintf(out, "<section id=d%zu>", index);
    put_text(out, "<h2>", variable->name, "</h2>\n");
    put_text(out, "<p class=quiet>", hw_kind_words(variable).text, "; ");
    put_text(out, "", hw_values_words(variable).text, "</p>\n");
    put_remark(out, hw_stray_remark(findings, variable));
    put_remark(out, hw_decades_remark(variable));
    if (variable->settings.count > 1) {
        fputs("<div class=row>", out);
        put_chart(out, variable);
        put_estimates(out, variable);
        fputs("</div>\n", out);
    }
    if (variable->picture.values)
        put_pictures(out, findings, variable);
    fputs("</section>\n", out);
}

static void put_rules(FILE *out, const hw_findings *findings)
{
    char *rules = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&rules, &size);
    if (!text)
        hw_die("out of memory");
    hw_write_rules(text, findings);
    if (fclose(text) != 0)
        hw_die("out of memory");
    fputs("<section><h2>The cautious bounds as a rules file</h2>\n<p class=quiet>Save this as rules.txt, for "
          "<code>h5warp repack --rules rules.txt IN OUT</code>.</p><pre>",
          out);
    put_markup_as_text(out, rules);
    fputs("</pre></section>\n", out);
    free(rules);
}

void hw_write_page(FILE *out, const hw_findings *findings)
{
    fputs(head, out);
    put_summary(out, findings);
    put_overview(out, findings);
    for (size_t i = 0; i < findings->variable_count; i++)
        if (findings->variables[i]->settings.count > 1 || findings->variables[i]->profile.strays.count > 0)
            put_section(out, findings, i);
    put_rules(out, findings);
    fputs(glossary, out);
    fputs("</html>\n", out);
}
