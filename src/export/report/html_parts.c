#include "html_parts.h"

#include <string.h>

// Every rule is inside one class, so that a notebook can show the report inline without changing its own look. A
// quantity has the colour that it has on the screen.
const char HTML_STYLE[] =
    ".tputop{--bg:#fff;--ink:#1f2933;--dim:#616e7c;--line:#e4e7eb;--card:#f2f5f8;--busy:#00a37a;--mxu:#875fff;"
    "--hbm:#0087d7;--waiting:#d7af00;--stopped:#e5484d;--starting:#5f87af;--unused:#d7871f;--unknown:#9aa5b1}"
    "@media(prefers-color-scheme:dark){body.page{background:#14181d}"
    ".page .tputop{--bg:#14181d;--ink:#e4e7eb;--dim:#9aa5b1;--line:#2c343d;--card:#1e242b;--unknown:#52606d}}"
    ".tputop{font:15px/1.5 system-ui,sans-serif;max-width:920px;margin:0 auto;padding:16px;color:var(--ink);"
    "background:var(--bg);overflow-wrap:anywhere}"
    ".tputop h1{font-size:24px;margin:0}.tputop h2{font-size:17px;margin:28px 0 8px}"
    ".tputop .dim{color:var(--dim)}"
    ".tputop .flag{background:#b44d12;color:#fff;padding:2px 8px;border-radius:4px;font-size:14px}"
    ".tputop .tiles{display:grid;grid-template-columns:repeat(auto-fill,minmax(140px,1fr));gap:8px}"
    ".tputop .tiles div{background:var(--card);border-radius:8px;padding:8px 12px}"
    ".tputop .tiles b{display:block;font-size:21px}"
    ".tputop svg{width:100%;height:auto;overflow:visible}.tputop text{font-size:12px;fill:var(--dim)}"
    ".tputop .grid{stroke:var(--line)}"
    ".tputop .wide{overflow-x:auto}"
    ".tputop table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}"
    ".tputop th{color:var(--dim);font-weight:400}"
    ".tputop td,.tputop th{padding:3px 8px;text-align:right;border-bottom:1px solid var(--line);white-space:nowrap}"
    ".tputop td.words,.tputop th.words{text-align:left}"
    ".tputop td:first-child,.tputop th:first-child{text-align:left;padding-left:0}"
    ".tputop .bar{width:30%;min-width:90px}"
    ".tputop .uses{display:flex;height:24px;border-radius:6px;overflow:hidden}"
    ".tputop td .uses{height:10px;border-radius:3px}"
    ".tputop .key{display:flex;flex-wrap:wrap;gap:4px 20px;margin-top:8px}"
    ".tputop .key i{display:inline-block;width:10px;height:10px;border-radius:2px;margin-right:6px}"
    ".tputop .event{display:flex;flex-wrap:wrap;gap:0 12px;padding:3px 0;border-bottom:1px solid var(--line)}"
    ".tputop .event time{color:var(--dim);font-variant-numeric:tabular-nums}"
    ".tputop .event .what{flex:1 1 200px}"
    ".tputop article{border-left:4px solid var(--hbm);background:var(--card);border-radius:0 8px 8px 0;"
    "padding:2px 14px;margin:12px 0}"
    ".tputop article p{margin:8px 0}.tputop .answers{font-size:16px}.tputop .answers p:first-child{font-weight:600}"
    ".tputop .good{border-color:var(--busy)}.tputop .warning{border-color:var(--unused)}"
    ".tputop .critical{border-color:var(--stopped)}"
    ".tputop .heat{display:grid;grid-template-columns:fit-content(40%) 1fr;gap:1px 8px;font-size:12px;line-height:13px}"
    ".tputop .heat span{color:var(--dim);overflow:hidden;white-space:nowrap;text-overflow:ellipsis}"
    ".tputop .heat div{display:flex}.tputop .heat .ticks{justify-content:space-between;margin-top:4px}"
    ".tputop .lanes{margin-top:16px;gap:4px 12px;font-size:13px;line-height:20px}"
    ".tputop .lanes .lane{position:relative;background:var(--card)}.tputop .lane i{position:absolute;height:100%}"
    ".tputop .workers td:last-child{white-space:normal;width:60%}"
    "@media(max-width:600px){.tputop{padding:8px}.tputop text{font-size:24px}.tputop .minor{display:none}}";

void html_text(Buf *out, const char *text) {
    while (*text) {
        uint32_t character = text_next(&text);
        bool is_plain = character < 0x80 && !strchr("<>&\"'", (int)character);
        if (is_plain)
            buf_char(out, (char)character);
        else
            buf_format(out, "&#%u;", character);
    }
}

void html_element(Buf *out, const char *tag, const char *attributes, const char *text) {
    buf_format(out, "<%s%s>", tag, attributes);
    html_text(out, text);
    buf_format(out, "</%s>", tag);
}

void html_begin_page(Buf *out, const char *title, bool simulated) {
    buf_text(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
                  "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">");
    html_element(out, "title", "", title);
    buf_format(out, "<style>%s</style></head>\n<body class=\"page\"><div class=\"tputop\">", HTML_STYLE);
    html_element(out, "h1", "", title);
    if (simulated)
        buf_text(out, "<span class=\"flag\">SIMULATED</span> ");
}

void html_end_page(Buf *out) {
    buf_text(out, "</div></body></html>\n");
}
