#include "report/web/document.h"

#include "report/base/memstream.h"
#include "report/base/text.h"
#include "report/output/file.h"
#include "report/profile/functions.h"

#include <zlib.h>

enum { PLAIN_FUNCTIONS = 15, SLOW_TO_COMPRESS = 32 << 20 };

/* mk/web.mk makes these from app/. */
static const uint8_t MARKUP[] = {
#include "web/page.html.bytes"
};
static const uint8_t STYLE[] = {
#include "web/page.css.bytes"
};
static const uint8_t STYLE_HASH[] = {
#include "web/page.css.sha256"
};
static const uint8_t SCRIPT[] = {
#include "web/page.js.bytes"
};
static const uint8_t SCRIPT_HASH[] = {
#include "web/page.js.sha256"
};

static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static void write_element(FILE *out, const char *tag, const char *text)
{
    char *printable = text_printable(text);
    fprintf(out, "<%s>", tag);
    for (const char *at = printable; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            putc(*at, out);
    }
    fprintf(out, "</%s>", tag);
    free(printable);
}

static void write_head(FILE *out, bool is_served)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<!-- " OUTPUT_SIGNATURE " " HEAPPROF_VERSION " -->\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
          "img-src data:; script-src 'sha256-",
          out);
    write_base64(out, SCRIPT_HASH, sizeof SCRIPT_HASH);
    fputs("'; style-src 'sha256-", out);
    write_base64(out, STYLE_HASH, sizeof STYLE_HASH);
    fputs(is_served ? "'; connect-src 'self" : "", out);
    fputs("'\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>heapprof</title>\n<style>",
          out);
    fwrite(STYLE, 1, sizeof STYLE, out);
    fputs("</style>\n</head>\n", out);
}

static void write_plain_functions(FILE *out, const struct view *view)
{
    struct estimate *estimates = view_estimates(view);
    struct function_table table = function_table_of(view, estimates);
    fprintf(out, "<table>\n<tr><th>Function</th><th>Self (%s)</th><th>Total</th></tr>\n",
            metric_name(view->metric));
    for (size_t i = 0; i < table.rows.count && i < PLAIN_FUNCTIONS; i++) {
        const struct function_row *row = &table.rows.items[i];
        fputs("<tr>", out);
        write_element(out, "td", view->names.items[row->name].label);
        write_element(out, "td", format_figure(row->self.value, view_unit(view)).text);
        write_element(out, "td", format_figure(row->total.value, view_unit(view)).text);
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
    array_free(&table.rows);
    free(estimates);
}

static void write_fallback(FILE *out, const struct findings *findings, const struct view *view)
{
    fputs(
        "<div id=\"fallback\">\n<h1>heapprof</h1>\n<p class=\"notice\">This is a summary. For "
        "the timeline and the flame graph, save this file and open it in a current browser.</p>\n",
        out);
    array_each(finding, &findings->list) {
        write_element(out, "h2", finding->bottleneck);
        write_element(out, "p", finding->cause);
        write_element(out, "p", finding->fix);
        putc('\n', out);
    }
    if (findings->list.count == 0) {
        array_each(remark, &findings->remarks)
            write_element(out, "p", *remark);
    }
    if (view)
        write_plain_functions(out, view);
    fputs("</div>\n", out);
}

bool page_data_make(struct page_data *data, const struct packer *packed,
                    const struct findings *findings, const struct view *view, struct error *error)
{
    int level = packed->count < SLOW_TO_COMPRESS ? Z_DEFAULT_COMPRESSION : Z_BEST_SPEED;
    uLongf size = compressBound(packed->count);
    array_reserve(&data->deflated, size);
    if (compress2(data->deflated.items, &size, packed->items, packed->count, level) != Z_OK)
        return fail(error, "out of memory while compressing the page");
    data->deflated.count = size;
    size_t fallback_size;
    FILE *out = xopen_memstream(&data->fallback, &fallback_size);
    write_fallback(out, findings, view);
    fclose(out);
    return true;
}

void page_data_free(struct page_data *data)
{
    array_free(&data->deflated);
    free(data->fallback);
    data->fallback = NULL;
}

void document_write(FILE *out, const struct page_data *data, const char *edition)
{
    write_head(out, edition);
    fprintf(out, "<body>\n%s", data->fallback);
    fwrite(MARKUP, 1, sizeof MARKUP, out);
    fputs("<script id=\"data\" type=\"application/octet-stream\"", out);
    if (edition)
        fprintf(out, " data-edition='%s'", edition);
    putc('>', out);
    write_base64(out, data->deflated.items, data->deflated.count);
    fputs("</script>\n<script type=\"module\">", out);
    fwrite(SCRIPT, 1, sizeof SCRIPT, out);
    fputs("</script>\n</body>\n</html>\n", out);
}
