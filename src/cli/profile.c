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

// It is the dashboard with no run behind it, and it frees the profile.
static int show(const Options *options, const Theme *theme, const Profile *profile) {
    Shared shared;
    Error error;
    Playback playback = {.scene = {.speed = 1, .only_profile = true}};
    Profiling profiling = {.options = options, .profile = *profile};
    shared_init(&shared, &options->settings);
    shared_set_stage(&shared, STAGE_RUNNING);
    signals_catch(shared.front_fd, shared.worker_fd, true);
    terminal_settle_process();
    bool ok = dashboard_run(options, theme, &shared, &playback, NULL, &profiling, &error);
    profiling_finish(&profiling);
    shared_free(&shared);
    return ok ? EXIT_OK : command_fail(&error);
}

int command_profile(const Options *options, const Theme *theme) {
    Profile profile;
    Error error;
    Buf text = {0};
    CaptureResult captured;
    int status = options->argument_count ? EXIT_OK : command_capture(options, &captured);
    if (status != EXIT_OK)
        return status;
    if (!command_analyse(&options->settings, options->argument_count ? options->arguments[0] : captured.path, &profile,
                         &error))
        return command_fail(&error);
    if (!options->format && profile.device_count && dashboard_possible())
        return show(options, theme, &profile);
    profile_write(options->format, &profile, &text);
    profile_free(&profile);
    return command_finish(&text);
}

int command_compare_profiles(const Options *options) {
    if (options->argument_count != 2 || options->from.kind || options->to.kind || options->split.kind) {
        error_print("a trace is compared whole with another: tputop compare PROFILE PROFILE");
        return EXIT_USAGE;
    }
    Profile before = {0}, after = {0};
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
