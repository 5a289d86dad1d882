#include "command.h"

#include "base/mem.h"
#include "procfs.h"

#include <string.h>

// A program whose path or module contains `program` is the server called `name`.
static const struct {
    const char *program, *name;
} SERVERS[] = {{"vllm.entrypoints", "vllm"}, {"vllm/entrypoints", "vllm"},      {"VLLM::", "vllm"},
               {"jetstream.", "jetstream"},  {"maxengine_server", "jetstream"}, {"jetstream_pt", "jetstream"},
               {"sglang.launch", "sglang"},  {"sgl_jax.launch", "sglang"},      {"sglang::", "sglang"}};
// These commands have several uses, and are servers only where "serve" follows, as in `vllm serve`.
static const struct {
    const char *command, *name;
} SERVE_COMMANDS[] = {{"vllm", "vllm"}, {"jpt", "jetstream"}, {"sglang", "sglang"}};

static const char *const SHELLS[] = {"sh", "bash", "dash", "ash", "busybox", "zsh", "fish", "ksh", "csh", "tcsh"};
// The titles that frameworks give their processes begin like this. The rest can be the user's, so it is not shown.
static const char *const FRAMEWORK_TITLES[] = {"VLLM::EngineCore", "VLLM::Worker", "VLLM::APIServer",
                                               "sglang::scheduler"};
// These are the names of such processes, which end before any colon.
static const char *const FRAMEWORK_NAMES[] = {"VLLM", "sglang", "ray", "pt_main_thread", "pt_data_worker"};

typedef enum { PROGRAM_EXECUTABLE, PROGRAM_SCRIPT, PROGRAM_MODULE, PROGRAM_CODE } ProgramKind;

typedef struct {
    ProgramKind kind;
    const char *text; // It points into the words.
} Program;

// After the last word it gives `end`, which is an empty string.
static const char *next_word(const char *word, const char *end) {
    return MIN(word + strlen(word) + 1, end);
}

bool command_is_shell(const char *name) {
    return text_find(SHELLS, COUNT_OF(SHELLS), name) >= 0;
}

bool command_is_python(const char *name) {
    if (!text_starts(name, "python"))
        return false;
    const char *version = name + strlen("python");
    return !version[strspn(version, "0123456789.dmt")];
}

// Finds in a word of Python's options the first letter that takes a value, or gives NULL.
static const char *option_with_value(const char *word) {
    bool has_short_options = word[0] == '-' && word[1] != '-';
    return has_short_options ? strpbrk(word, "cmWX") : NULL;
}

// Reads Python's arguments, from `word` on, up to what it runs. Its options can be joined, and a value can follow its
// letter directly: -uX dev, -mtrain.
static Program python_program(const char *word, const char *end) {
    for (; *word == '-'; word = next_word(word, end)) {
        if (text_equal(word, "-"))
            return (Program){PROGRAM_CODE, word};
        if (text_equal(word, "--"))
            return (Program){PROGRAM_SCRIPT, next_word(word, end)};
        // This is the only long option that takes a value.
        if (text_equal(word, "--check-hash-based-pycs"))
            word = next_word(word, end);
        const char *letter = option_with_value(word);
        if (!letter)
            continue;
        const char *value = letter[1] ? letter + 1 : next_word(word, end);
        if (*letter == 'c')
            return (Program){PROGRAM_CODE, value};
        if (*letter == 'm')
            return (Program){PROGRAM_MODULE, value};
        word = value;
    }
    return (Program){PROGRAM_SCRIPT, word};
}

static Program program_of(const Buf *words) {
    if (!words->length)
        return (Program){PROGRAM_EXECUTABLE, ""};
    const char *first = words->data, *end = first + words->length;
    if (command_is_python(basename(first)))
        return python_program(next_word(first, end), end);
    return (Program){PROGRAM_EXECUTABLE, first};
}

const char *command_program(const Buf *words) {
    return program_of(words).text;
}

const char *command_server(const Buf *words) {
    const char *program = command_program(words);
    if (!*program)
        return NULL;
    bool told_to_serve = text_equal(next_word(program, words->data + words->length), "serve");
    // vLLM's one command also chats and benchmarks.
    if (strstr(program, "vllm.entrypoints.cli") && !told_to_serve)
        return NULL;
    for (int i = 0; i < COUNT_OF(SERVERS); i++)
        if (strstr(program, SERVERS[i].program))
            return SERVERS[i].name;
    if (!told_to_serve)
        return NULL;
    for (int i = 0; i < COUNT_OF(SERVE_COMMANDS); i++)
        if (text_equal(basename(program), SERVE_COMMANDS[i].command))
            return SERVE_COMMANDS[i].name;
    return NULL;
}

// A title, as setproctitle writes it, is one word followed by empty ones, and so counts as one.
static int count_words(const Buf *words) {
    int count = 0;
    for (size_t at = 0; at < words->length; at += strlen(words->data + at) + 1)
        if (words->data[at])
            count++;
    return count;
}

// The last part of a path, or "" for what may be a URL or an assignment.
static const char *file_name(const char *path) {
    const char *name = basename(path);
    bool is_plain = !strpbrk(path, ":=") && procfs_name_length(name) == strlen(name);
    return is_plain ? name : "";
}

// The name of the script or module that an interpreter is given. For any other program the text is empty, as none of
// its arguments is known to be one.
static Program script_of(const Buf *words) {
    Program program = program_of(words);
    if (program.kind == PROGRAM_EXECUTABLE && command_is_shell(basename(program.text))) {
        const char *second = next_word(words->data, words->data + words->length);
        bool is_option = *second == '-' || *second == '+';
        if (!is_option)
            program = (Program){PROGRAM_SCRIPT, second};
    }
    bool has_name = program.kind == PROGRAM_SCRIPT || program.kind == PROGRAM_MODULE;
    return (Program){program.kind, has_name ? file_name(program.text) : ""};
}

const char *command_script(const Buf *words) {
    if (count_words(words) < 2)
        return "";
    // The value of an option that Python does not know can stand where a script would, and may be a secret.
    Program script = script_of(words);
    const char *suffix = strrchr(script.text, '.');
    return script.kind == PROGRAM_MODULE || text_equal(suffix, ".py") ? script.text : "";
}

static const char *framework_title(const char *title) {
    for (int i = 0; i < COUNT_OF(FRAMEWORK_TITLES); i++)
        if (text_starts(title, FRAMEWORK_TITLES[i]))
            return FRAMEWORK_TITLES[i];
    return NULL;
}

// The kernel names a process after the file that was run, cut to 15 bytes: the program, or a script with a #! line.
static bool is_named_by_kernel(const char *name, const Buf *words) {
    if (!words || count_words(words) < 2)
        return false;
    return text_starts(basename(words->data), name) || text_starts(script_of(words).text, name);
}

ShortText command_safe_name(const char *root, int pid, const char *name, const Buf *words) {
    if (text_find(FRAMEWORK_NAMES, COUNT_OF(FRAMEWORK_NAMES), name) >= 0 || is_named_by_kernel(name, words))
        return text_short("%s", name);
    ShortText file = procfs_executable(root, pid);
    bool is_named_after_file = *name && text_starts(file.text, name);
    if (is_named_after_file || !*file.text)
        return text_short("%s", name);
    return text_short("%.*s", (int)procfs_name_length(file.text), file.text);
}

void command_safe_form(const Buf *words, const char *safe_name, char *out, size_t size) {
    int count = count_words(words);
    if (count < 2) {
        const char *title = count ? framework_title(words->data) : NULL;
        text_copy(out, size, title ? title : safe_name);
        return;
    }
    const char *executable = file_name(words->data);
    text_copy(out, size, *executable ? executable : safe_name);
    int words_shown = 1;
    Program script = script_of(words);
    if (*script.text) {
        bool is_module = script.kind == PROGRAM_MODULE;
        text_append(out, size, " %s%s", is_module ? "-m " : "", script.text);
        // "-m train" is two words, and "-mtrain" is one.
        bool starts_word = script.text[-1] == '\0';
        words_shown += is_module && starts_word ? 2 : 1;
    }
    if (count > words_shown)
        text_append(out, size, " ...");
}

const char *command_from_words(Buf *words) {
    for (size_t i = 0; i < words->length; i++)
        if (!words->data[i])
            words->data[i] = ' ';
    return text_trim(buf_string(words));
}
