// `tputop profile`, and `tputop compare` of two traces.
#include "commands.h"

#include "advisor/profile.h"
#include "dashboard.h"
#include "export/profile.h"
#include "live/signals.h"
#include "profile/profile.h"
#include "ui/terminal.h"

bool command_analyse(const Settings *settings, const char *path, Profile *profile, Error *error) {
    if (!profile_open(path, settings->accelerator, profile, error))
        return false;
    advisor_judge_profile(profile, settings->ignored);
    return true;
}

// Shows the profile in the dashboard, with no run behind it, and frees it.
static int show_on_screen(const Options *options, const Theme *theme, const Profile *profile) {
    Shared shared;
    Error error;
    Playback playback = {.scene = {.speed = 1, .only_profile = true}};
    Profiling profiling = {.options = options, .profile = *profile};
    shared_init(&shared, &options->settings);
    shared_set_stage(&shared, STAGE_RUNNING);
    signals_catch(shared.front_fd, shared.worker_fd, true);
    terminal_prepare_process();
    bool ok = dashboard_run(options, theme, &shared, &playback, NULL, &profiling, &error);
    profiling_finish(&profiling);
    shared_free(&shared);
    return ok ? EXIT_OK : command_fail(&error);
}

static int analyse_and_show(const Options *options, const Theme *theme, const char *path) {
    Profile profile;
    Error error;
    if (!command_analyse(&options->settings, path, &profile, &error))
        return command_fail(&error);
    if (!options->format && profile.device_count > 0 && dashboard_possible())
        return show_on_screen(options, theme, &profile);
    Buf text = {0};
    profile_write(options->format, &profile, &text);
    profile_free(&profile);
    return command_finish(&text);
}

int command_profile(const Options *options, const Theme *theme) {
    if (options->argument_count > 0)
        return analyse_and_show(options, theme, options->arguments[0]);
    if (options->duration_ms > CAPTURE_LONGEST_MS) {
        error_print("--duration: a capture lasts a minute at most, and a few steps are enough");
        return EXIT_USAGE;
    }
    if (remote_is_chosen(&options->sources.remote))
        return command_remote_profile(options);
    if (options->dry_run)
        return command_plan_capture(options);
    CaptureResult captured;
    int status = command_capture(options, &captured);
    if (status != EXIT_OK)
        return status;
    return analyse_and_show(options, theme, captured.path);
}

int command_compare_profiles(const Options *options) {
    bool asks_for_part = options->from.kind || options->to.kind || options->split.kind;
    if (options->argument_count != 2 || asks_for_part) {
        error_print("a trace is compared whole with another: tputop compare PROFILE PROFILE");
        return EXIT_USAGE;
    }
    Profile before = {0};
    Profile after = {0};
    Error error;
    Buf text = {0};
    bool ok = command_analyse(&options->settings, options->arguments[0], &before, &error) &&
              command_analyse(&options->settings, options->arguments[1], &after, &error);
    if (ok)
        profile_write_comparison(options->format, &before, &after, &text);
    profile_free(&before);
    profile_free(&after);
    return ok ? command_finish(&text) : command_fail(&error);
}
