// Reads the config file, whose lines have the form "name = value".
#include "option_parsing.h"

#include "base/file.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

// Turns "--No_Color " into "no-color", in place.
static char *normalise_name(char *typed) {
    char *name = text_trim(typed + strspn(typed, "-"));
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return name;
}

// Takes the comment, the spaces and the quotes off a value, in place. A # starts a comment only after a space or a tab.
static char *clean_value(char *value) {
    for (char *at = value; *at; at++)
        if (isblank((unsigned char)at[0]) && at[1] == '#')
            at[1] = '\0';
    return text_unquote(text_trim(value));
}

static bool apply_line(Options *options, char *line, Error *error) {
    char *value = line;
    const char *name = normalise_name(strsep(&value, "="));
    const OptionInfo *option = options_find(name, strlen(name));
    bool is_flag = option && !option->value;
    if (!value && !is_flag)
        return FAIL(error, "\"%s\" is not a line of the form name = value", text_safe_to_quote(name).text);
    if (!option)
        return FAIL(error, "there is no setting \"%s\"", text_safe_to_quote(name).text);
    if (!option->in_config)
        return FAIL(error, "%s cannot be set here; give --%s on the command line", name, name);
    Error cause;
    if (!option->apply(options, value ? clean_value(value) : NULL, &cause))
        return FAIL(error, "%s: %s", name, cause.text);
    return true;
}

static bool apply_lines(Options *options, char *text, const char *path, Error *error) {
    for (int number = 1; text; number++) {
        char *line = text_trim(strsep(&text, "\n"));
        bool is_comment = *line == '#' || *line == ';';
        if (*line == '\0' || is_comment)
            continue;
        Error cause;
        if (!apply_line(options, line, &cause))
            return FAIL(error, "%s:%d: %s", path, number, cause.text);
    }
    return true;
}

bool options_read_config(Options *options, char *text, const char *path, Error *error) {
    options->reading_config = true;
    bool ok = apply_lines(options, text, path, error);
    options->reading_config = false;
    return ok;
}

static bool read_if_present(Options *options, const char *path, Error *error) {
    if (access(path, F_OK) != 0)
        return true;
    if (!file_read_text(path, &options->config_text, error))
        return false;
    return options_read_config(options, buf_string(&options->config_text), path, error);
}

bool options_read_config_file(Options *options, Error *error) {
    Buf path = {0};
    bool ok = true;
    if (file_config_folder(&path)) {
        buf_text(&path, "tputop/config");
        ok = read_if_present(options, path.data, error);
    }
    buf_free(&path);
    return ok;
}
