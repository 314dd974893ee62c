/* Puts a page together. Users' text enters only as the escaped title or as JSON. */
#include "cli/page.h"

#include <stdlib.h>
#include <string.h>

extern const char pages_common_css[], pages_common_js[], pages_chart_js[];

static void print_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

/* Only "<" can end a script element, and JSON has it only inside strings. */
static int print_json(const char *text, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(text[i], out);
    }
    return 0;
}

static void print_page(FILE *out, const char *title, const json_t *data, const char *script)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
          out);
    print_text(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<main>\n<h1>", pages_common_css);
    print_text(out, title);
    fputs("</h1>\n<noscript>This report needs JavaScript.</noscript>\n</main>\n"
          "<script type=\"application/json\" id=\"data\">",
          out);
    json_dump_callback(data, print_json, out, JSON_COMPACT | JSON_REAL_PRECISION(9));
    fprintf(out, "</script>\n<script>\n%s\n</script>\n<script>\n%s\n%s</script>\n", pages_chart_js,
            pages_common_js, script);
    fputs("</body>\n</html>\n", out);
}

bool page_write(const char *path, bool force, const char *title, const json_t *data,
                const char *script, struct error *error)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out)
        print_page(out, title, data, script);
    bool is_written = out && fclose(out) == 0 ? document_write(path, force, text, error)
                                              : error_set_errno(error, "cannot make %.300s", path);
    free(text);
    return is_written;
}
