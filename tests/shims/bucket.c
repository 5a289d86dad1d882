// Preloaded, it makes every file seem to lie on a FUSE mount, and stores one as gcsfuse does: $BUCKET_FILE is copied to
// $BUCKET_OBJECT when it is closed, and at no other time.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FUSE_MOUNT_MAGIC 0x65735546

int fstatfs(int fd, struct statfs *mount) {
    int (*real)(int, struct statfs *) = dlsym(RTLD_NEXT, "fstatfs");
    int result = real(fd, mount);
    mount->f_type = FUSE_MOUNT_MAGIC;
    return result;
}

static void store(int fd, int (*real_close)(int)) {
    char chunk[4096];
    int copy = open("upload", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        if (write(copy, chunk, (size_t)got) != got)
            abort();
    real_close(copy);
    rename("upload", getenv("BUCKET_OBJECT"));
}

int close(int fd) {
    int (*real)(int) = dlsym(RTLD_NEXT, "close");
    struct stat closed, watched;
    const char *path = getenv("BUCKET_FILE");
    if (path && fstat(fd, &closed) == 0 && stat(path, &watched) == 0 && closed.st_ino == watched.st_ino &&
        closed.st_dev == watched.st_dev)
        store(fd, real);
    return real(fd);
}
