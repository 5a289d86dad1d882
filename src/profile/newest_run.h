// Finds the newest run under a folder. XProf writes plugins/profile/RUN/HOST.xplane.pb, and HOST.trace.json.gz beside
// it.
#pragma once

// Lists the files of the newest run, one for each host. The caller frees each path, and the list.
char **newest_run_files(const char *folder, int *count);
// The length of a trace's path without its ending, or -1 if it does not end as a trace's does.
int trace_stem_length(const char *path);
