// Gives the machine the name in SHIM_HOST, and a nearly full disk while the file in SHIM_FULL_WHILE exists.
// With SHIM_ROOT_HOME the program believes that it is root, and that this is root's home.
#include <dlfcn.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

int gethostname(char *name, size_t length) {
    int (*real)(char *, size_t) = dlsym(RTLD_NEXT, "gethostname");
    const char *given = getenv("SHIM_HOST");
    return given ? snprintf(name, length, "%s", given) < 0 : real(name, length);
}

int statvfs(const char *restrict file, struct statvfs *restrict buf) {
    int (*real)(const char *, struct statvfs *) = dlsym(RTLD_NEXT, "statvfs");
    const char *flag = getenv("SHIM_FULL_WHILE");
    int failure = real(file, buf);
    if (!failure && flag && access(flag, F_OK) == 0)
        buf->f_bavail = 100;
    return failure;
}

uid_t geteuid(void) {
    uid_t (*real)(void) = dlsym(RTLD_NEXT, "geteuid");
    return getenv("SHIM_ROOT_HOME") ? 0 : real();
}

int getpwuid_r(uid_t uid, struct passwd *restrict resultbuf, char *restrict buffer, size_t buflen,
               struct passwd **restrict result) {
    int (*real)(uid_t, struct passwd *, char *, size_t, struct passwd **) = dlsym(RTLD_NEXT, "getpwuid_r");
    int failure = real(uid, resultbuf, buffer, buflen, result);
    if (!uid && *result && getenv("SHIM_ROOT_HOME"))
        resultbuf->pw_dir = getenv("SHIM_ROOT_HOME");
    return failure;
}
