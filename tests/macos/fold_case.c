/* With LD_PRELOAD, makes a Linux disk ignore the case of ASCII letters in names, as macOS's do.
 *
 * Each name that is not there as spelt stands for one that differs only in case. Absolute paths outside the
 * tests' temporary folders are left alone, so that programs start at their usual speed.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FOLD(folder, path) fold(folder, path, (char[PATH_MAX]){""})

static int exists(int folder, const char *path) {
    struct stat status;
    return syscall(SYS_newfstatat, folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

/* `name` is the end of `path`. */
static void respell(int folder, char *path, char *name) {
    char first = *name;
    *name = 0;
    int above = syscall(SYS_openat, folder, *path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *name = first;
    DIR *listing = above < 0 ? NULL : fdopendir(above);
    if (!listing) return;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (strcasecmp(entry->d_name, name) == 0) strcpy(name, entry->d_name);
    closedir(listing);
}

static const char *fold(int folder, const char *path, char *out) {
    if (!path || !*path || strlen(path) >= PATH_MAX) return path;
    if (*path == '/' && !strstr(path, "/turnd-test-") && !strstr(path, "/pytest-of-")) return path;
    int before = errno;
    strcpy(out, path);
    for (char *name = exists(folder, path) ? NULL : out, *end; name; name = end ? end + 1 : NULL) {
        if ((end = strchr(name, '/'))) *end = 0;
        if (*name && !exists(folder, out)) respell(folder, out, name);
        if (end) *end = '/';
    }
    errno = before;
    return out;
}

#define MODE(flags) \
    va_list more; \
    va_start(more, flags); \
    int mode = va_arg(more, int); \
    va_end(more)
#define OPEN(name) \
    int name(const char *path, int flags, ...) { \
        MODE(flags); \
        return REAL(name)(FOLD(AT_FDCWD, path), flags, mode); \
    }
#define OPEN_AT(name) \
    int name(int folder, const char *path, int flags, ...) { \
        MODE(flags); \
        return REAL(name)(folder, FOLD(folder, path), flags, mode); \
    }
#define STAT(name, type) \
    int name(const char *path, struct type *status) { return REAL(name)(FOLD(AT_FDCWD, path), status); }
#define STAT_AT(name, type) \
    int name(int folder, const char *path, struct type *status, int flags) { \
        return REAL(name)(folder, FOLD(folder, path), status, flags); \
    }

OPEN(open) OPEN(open64) OPEN_AT(openat) OPEN_AT(openat64)
STAT(stat, stat) STAT(stat64, stat64) STAT(lstat, stat) STAT(lstat64, stat64)
STAT_AT(fstatat, stat) STAT_AT(fstatat64, stat64)

int __open64_2(const char *path, int flags) { return open64(path, flags, 0); } /* A fortified program's. */
DIR *opendir(const char *path) { return REAL(opendir)(FOLD(AT_FDCWD, path)); }
int access(const char *path, int mode) { return REAL(access)(FOLD(AT_FDCWD, path), mode); }
int chmod(const char *path, mode_t mode) { return REAL(chmod)(FOLD(AT_FDCWD, path), mode); }
int unlinkat(int folder, const char *path, int flags) { return REAL(unlinkat)(folder, FOLD(folder, path), flags); }
int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }
int rmdir(const char *path) { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
int mkdirat(int folder, const char *path, mode_t mode) { return REAL(mkdirat)(folder, FOLD(folder, path), mode); }
int mkdir(const char *path, mode_t mode) { return mkdirat(AT_FDCWD, path, mode); }
int symlinkat(const char *to, int folder, const char *path) { return REAL(symlinkat)(to, folder, FOLD(folder, path)); }
int symlink(const char *to, const char *path) { return symlinkat(to, AT_FDCWD, path); }
ssize_t readlinkat(int folder, const char *path, char *out, size_t size) {
    return REAL(readlinkat)(folder, FOLD(folder, path), out, size);
}
ssize_t readlink(const char *path, char *out, size_t size) { return readlinkat(AT_FDCWD, path, out, size); }

/* A rename over another file keeps that file's spelling. A rename onto itself takes the new one. */
int renameat(int from, const char *old, int to, const char *new) {
    char source[PATH_MAX], target[PATH_MAX];
    struct stat one, other;
    old = fold(from, old, source);
    const char *folded = fold(to, new, target);
    if (folded == target && !fstatat(from, old, &one, AT_SYMLINK_NOFOLLOW) &&
        !fstatat(to, target, &other, AT_SYMLINK_NOFOLLOW) && one.st_ino == other.st_ino) {
        size_t name = strrchr(new, '/') ? strrchr(new, '/') - new : 0;
        strcpy(target + name, new + name);
    }
    return REAL(renameat)(from, old, to, folded);
}
int rename(const char *old, const char *new) { return renameat(AT_FDCWD, old, AT_FDCWD, new); }
