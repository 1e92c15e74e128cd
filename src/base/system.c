#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

nanos_t system_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (nanos_t)now.tv_sec * SECOND + (nanos_t)now.tv_nsec;
}

comm_status_t system_random(void *bytes, size_t length)
{
    return getentropy(bytes, length) == 0 ? COMM_OK : error_from_errno(errno, "getentropy");
}

uint64_t system_boot_id(void)
{
    char boot[HOST_NAME_MAX + 1] = "";
    const int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (fd < 0 || read(fd, boot, sizeof boot - 1) <= 0)
        gethostname(boot, sizeof boot - 1);
    if (fd >= 0)
        close(fd);
    return hash_text(0, boot);
}

int system_start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void system_cond_init(pthread_cond_t *cond)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool system_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, nanos_t deadline)
{
    const struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};

    return pthread_cond_timedwait(cond, lock, &until) == 0;
}

bool system_cpus_of_other_threads(cpu_set_t *cpus)
{
    const long self = syscall(SYS_gettid);
    DIR *threads = opendir("/proc/self/task");

    CPU_ZERO(cpus);
    if (!threads)
        return false;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        const long thread = strtol(entry->d_name, NULL, 10);
        cpu_set_t theirs;

        if (thread && thread != self && sched_getaffinity((pid_t)thread, sizeof theirs, &theirs) == 0)
            CPU_OR(cpus, cpus, &theirs);
    }
    closedir(threads);
    return CPU_COUNT(cpus) != 0;
}

/* The first letter of a field, such as "State:\t", in a process's status file; 0 if that cannot be read. */
static char read_status(const char *path, const char *field)
{
    FILE *file = fopen(path, "re");
    char line[128], letter = 0;

    if (!file)
        return 0;
    while (!letter && fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            letter = line[strlen(field)];
    fclose(file);
    return letter;
}

bool system_is_traced(void)
{
    return read_status("/proc/self/status", "TracerPid:\t") > '0';
}

bool system_is_held(pid_t pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    return read_status(path, "State:\t") == 't';
}
