#include "traceback.h"

#include "base/text.h"
#include "model/python_path.h"
#include "scan.h"

#include <stdlib.h>

#define FRAME_START "  file \""
#define FRAME_MIDDLE "\", line "
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define LOCAL_SCOPE "<locals>."
#define MOST_STRAY_LINES 20
#define PATH_SIZE 512

typedef struct {
    size_t margin;
    char path[PATH_SIZE];
    const char *name; // of the file, within the line
    size_t name_length;
    long number;
    const char *rest; // of the line
} TracedFrame;

static bool read_frame(const Line *line, TracedFrame *frame) {
    const char *start = strstr(line->text, FRAME_START);
    const char *middle = start ? strstr(start + strlen(FRAME_START), FRAME_MIDDLE) : NULL;
    if (!middle || !is_digit(middle[strlen(FRAME_MIDDLE)]))
        return false;
    const char *path = start + strlen(FRAME_START);
    const char *slash = memrchr(path, '/', (size_t)(middle - path));
    char *rest;
    frame->margin = (size_t)(start - line->text);
    TEXT_FORMAT(frame->path, "%.*s", (int)(middle - path), path);
    frame->name = slash ? slash + 1 : path;
    frame->name_length = (size_t)(middle - frame->name);
    frame->number = strtol(middle + strlen(FRAME_MIDDLE), &rest, 10);
    frame->rest = rest;
    return true;
}

// The place travels in recordings, so it is given only where it is nothing but a file's name and a number.
static bool spell_place(const Line *line, const TracedFrame *frame, char where[WHERE_SIZE]) {
    char name[WHERE_SIZE - sizeof ":9999999"];
    bool is_plain_name = strspn(frame->name, NAME_CHARACTERS ".-") == frame->name_length;
    bool fits = frame->name_length && frame->name_length < sizeof name && frame->number <= 9999999;
    if (!is_plain_name || !fits || python_path_is_framework(frame->path))
        return false;
    line_copy_as_written(line, frame->name, frame->name_length, name);
    text_format(where, WHERE_SIZE, "%s:%ld", name, frame->number);
    return true;
}

static void take_frame(Traceback *traceback, const Line *line, const TracedFrame *frame) {
    bool is_installed = python_path_is_installed(frame->path);
    // The top of a package is only being imported, so a traceback that begins there was caught there.
    bool is_top_of_script = starts(frame->rest, ", in <module>") && !is_installed;
    if (!traceback->frames)
        traceback->uncaught = is_top_of_script || starts(frame->rest, ", in _run_module_as_main");
    traceback->frames++;
    traceback->margin = frame->margin;
    bool has_better_place = is_installed && *traceback->where && !traceback->where_is_installed;
    if (!has_better_place && spell_place(line, frame, traceback->where))
        traceback->where_is_installed = is_installed;
}

static bool is_named_like_an_error(const char *type) {
    static const char *const ENDINGS[] = {"Error", "Exception", "Interrupt", "Exit", "Iteration"};
    for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++)
        if (text_ends(type, ENDINGS[i]))
            return true;
    return false;
}

// Reads "package.Type: message" or a type alone. A type starts with a capital and is not all capitals, as "INFO" is.
static bool read_type(const Line *line, size_t margin, char type[ERROR_TYPE_SIZE]) {
    const char *start = line->text + margin;
    const char *end = start + strspn(start, NAME_CHARACTERS ".");
    while (starts(end, LOCAL_SCOPE))
        end += strlen(LOCAL_SCOPE) + strspn(end + strlen(LOCAL_SCOPE), NAME_CHARACTERS ".");
    const char *dot = memrchr(start, '.', (size_t)(end - start));
    const char *name = dot ? dot + 1 : start;
    const char *initial = dot && *name == '_' ? name + 1 : name;
    bool stands_alone = !*end || (end[0] == ':' && (end[1] == ' ' || !end[1]));
    if (!stands_alone || !is_letter(*initial) || end - name >= ERROR_TYPE_SIZE)
        return false;
    line_copy_as_written(line, name, (size_t)(end - name), type);
    bool has_small_letter = strpbrk(type, "abcdefghijklmnopqrstuvwxyz");
    return has_small_letter && (dot || !is_letter(*type));
}

bool traceback_read(Traceback *traceback, const Line *line, char error[ERROR_TYPE_SIZE]) {
    TracedFrame frame;
    bool is_frame = read_frame(line, &frame);
    if (is_frame)
        take_frame(traceback, line, &frame);
    bool reaches_margin = line->length > traceback->margin;
    // Rich draws a box around the frames, in characters beyond ASCII.
    unsigned char first = reaches_margin ? (unsigned char)line->text[traceback->margin] : ' ';
    bool was_after_indented = traceback->after_indented;
    traceback->after_indented = is_frame || first == ' ' || first >= 0x80;
    if (traceback->after_indented) {
        traceback->stray_lines = 0;
        return false;
    }
    char type[ERROR_TYPE_SIZE];
    if (read_type(line, traceback->margin, type) && (was_after_indented || is_named_like_an_error(type))) {
        text_copy(error, ERROR_TYPE_SIZE, type);
        traceback->open = false;
        return true;
    }
    traceback->stray_lines++;
    traceback->open = traceback->stray_lines < MOST_STRAY_LINES;
    return false;
}

bool traceback_read_lone_error(const Line *line, char error[ERROR_TYPE_SIZE]) {
    char type[ERROR_TYPE_SIZE];
    if (!read_type(line, 0, type) || !is_named_like_an_error(type))
        return false;
    text_copy(error, ERROR_TYPE_SIZE, type);
    return true;
}

bool traceback_read_dumped_frame(const Line *line, char where[WHERE_SIZE]) {
    TracedFrame frame;
    if (!read_frame(line, &frame))
        return false;
    if (!python_path_is_installed(frame.path))
        spell_place(line, &frame, where);
    return true;
}
