#include "offload/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "offload/error.h"
#include "offload/wire.h"

enum {
    INTERMEDIATE_STACK = 256 * 1024
};

typedef struct {
    const spawn_t *spawn;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    char **environment;
    pid_t pid;
    int error;
} launch_t;

static bool is_launcher_variable(const char *variable)
{
    static const char *const prefixes[] = {"PMIX_", "PMI_", "OMPI_", "OPAL_", "PRTE_", "SLURM_"};

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **copy_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!is_launcher_variable(environ[i]))
            copy[kept++] = environ[i];
    return copy;
}

static int describe_child(launch_t *launch, int socket)
{
    static const int broadcast[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;

    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&launch->attributes, &signals);
    sigemptyset(&signals);
    for (size_t i = 0; launch->spawn->blocks_signals && i < sizeof broadcast / sizeof *broadcast; i++)
        sigaddset(&signals, broadcast[i]);
    posix_spawnattr_setsigmask(&launch->attributes, &signals);
    posix_spawnattr_setflags(&launch->attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawn_file_actions_adddup2(&launch->actions, socket, WIRE_PARENT_FD);
    if (!error)
        error = posix_spawn_file_actions_addopen(&launch->actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    return error;
}

/* It does no harm to name a descriptor that is closed by the time of the spawn, as the listing's own is. */
static void close_others_in_child(posix_spawn_file_actions_t *actions)
{
    DIR *open_now = opendir("/proc/self/fd");

    if (!open_now)
        return;
    for (const struct dirent *entry; (entry = readdir(open_now));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > WIRE_PARENT_FD)
            posix_spawn_file_actions_addclose(actions, fd);
    }
    closedir(open_now);
}

static int start_child(void *arg)
{
    launch_t *launch = arg;

    close_others_in_child(&launch->actions);
    launch->error = posix_spawn(&launch->pid, launch->spawn->path, &launch->actions, &launch->attributes,
                                launch->spawn->arguments, launch->environment);
    return 0;
}

/* A child that has no exit signal is hidden from SIGCHLD and from wait, but only until it calls exec. So such a child
 * starts the real one and ends. It shares our memory while this thread is suspended, as with vfork. */
static void start_grandchild(launch_t *launch)
{
    char *stack = malloc(INTERMEDIATE_STACK);
    sigset_t all, before;

    launch->error = ENOMEM;
    if (!stack)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t intermediate = clone(start_child, stack + INTERMEDIATE_STACK, CLONE_VM | CLONE_VFORK, launch);
    if (intermediate < 0)
        launch->error = errno;
    else
        waitpid(intermediate, NULL, (int)__WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
}

comm_status_t spawn_start(const spawn_t *spawn, int *socket, pid_t *pid)
{
    launch_t launch = {.spawn = spawn};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return offload_fail(COMM_ERR_LIMIT, "cannot open a socket: %s (see ulimit -n)", strerror(errno));
    posix_spawn_file_actions_init(&launch.actions);
    posix_spawnattr_init(&launch.attributes);
    launch.environment = copy_environment();
    launch.error = launch.environment ? describe_child(&launch, ends[1]) : ENOMEM;
    if (!launch.error && spawn->detached)
        start_grandchild(&launch);
    else if (!launch.error)
        start_child(&launch);
    free(launch.environment);
    posix_spawnattr_destroy(&launch.attributes);
    posix_spawn_file_actions_destroy(&launch.actions);
    close(ends[1]);
    if (launch.error) {
        close(ends[0]);
        return offload_fail(launch.error == ENOMEM ? COMM_ERR_NO_MEMORY : COMM_ERR_IO, "cannot run %s: %s", spawn->path,
                            strerror(launch.error));
    }
    *socket = ends[0];
    if (pid)
        *pid = launch.pid;
    return COMM_OK;
}

bool spawn_await(int socket, int timeout_ms)
{
    const double deadline = comm_time() + timeout_ms / 1e3;

    for (int left = timeout_ms; left > 0; left = (int)((deadline - comm_time()) * 1e3))
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, left) > 0)
            return true;
    return false;
}
