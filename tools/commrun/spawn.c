#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int error;
    int in_exec;
} failure_t;

static struct {
    pid_t pid;
    sigset_t mask;
    struct rlimit files;
} origin;

void spawn_remember_origin(void)
{
    origin.pid = getpid();
    sigprocmask(SIG_SETMASK, NULL, &origin.mask);
    getrlimit(RLIMIT_NOFILE, &origin.files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){origin.files.rlim_max, origin.files.rlim_max});
}

/* The parent-death signal reaches only our child, which may be a shell around the real rank. So commrun also holds a
 * pipe, each end of which has the kernel send the group SIGKILL when the other closes. The rank keeps neither. */
static bool tie_to_parent(const int tether[2])
{
    for (int i = 0; i < 2; i++)
        if (fcntl(tether[i], F_SETOWN, -getpid()) < 0 || fcntl(tether[i], F_SETSIG, SIGKILL) < 0 ||
            fcntl(tether[i], F_SETFL, O_ASYNC) < 0)
            return false;
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == origin.pid;
}

static bool redirect(const spawn_params_t *params)
{
    if (!params->reads_input && (close(STDIN_FILENO) < 0 || open("/dev/null", O_RDONLY) != STDIN_FILENO))
        return false;
    return dup2(params->output[0], STDOUT_FILENO) >= 0 && dup2(params->output[1], STDERR_FILENO) >= 0;
}

/* A stop that reached us while we were still in commrun's group would hold us before exec, and commrun with us. It has
 * had the same signal, and passes it on. Ignoring a signal discards it. */
static void discard_stops(void)
{
    static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};

    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
        signal(stops[i], signal(stops[i], SIG_IGN));
}

/* The parent has threads, so only async-signal-safe calls may be made here. */
_Noreturn static void become_rank(const spawn_params_t *params, const int tether[2], int report)
{
    failure_t failure = {.in_exec = setpgid(0, 0) == 0 && tie_to_parent(tether) && redirect(params) &&
                                    (!params->directory || chdir(params->directory) == 0)};

    if (failure.in_exec) {
        if (params->cpus)
            sched_setaffinity(0, params->cpus_size, params->cpus);
        setrlimit(RLIMIT_NOFILE, &origin.files);
        discard_stops();
        sigprocmask(SIG_SETMASK, &origin.mask, NULL);
        environ = params->environment; /* so that the rank's own PATH is searched */
        execvp(params->command[0], params->command);
    }
    failure.error = errno;
    _exit(write(report, &failure, sizeof failure) == sizeof failure ? EXIT_FAILURE : EXIT_FAILURE + 1);
}

/* The pipe refers to the group itself, so unlike kill it cannot hit another that has since got the same number. */
void spawn_release(child_t *process, bool kill_group)
{
    for (int i = 0; i < 2 && process->tied && !kill_group; i++)
        fcntl(process->tether[i], F_SETFL, 0);
    for (int i = 0; i < 2 && process->tied; i++)
        close(process->tether[i]);
    process->tied = false;
}

int spawn_start(const spawn_params_t *params, child_t *process, bool *exec_failed)
{
    failure_t failure = {0};
    int report[2]; /* closes unwritten when exec succeeds */

    if (pipe2(process->tether, O_CLOEXEC) < 0)
        return errno;
    process->tied = true;
    if (pipe2(report, O_CLOEXEC) < 0) {
        failure.error = errno;
        goto out;
    }
    const pid_t pid = fork();
    if (pid == 0)
        become_rank(params, process->tether, report[1]);
    if (pid < 0)
        failure.error = errno;
    close(report[1]);
    if (read(report[0], &failure, sizeof failure) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    if (failure.error == 0) {
        process->pid = pid;
        return 0;
    }
out:
    spawn_release(process, false);
    *exec_failed = failure.in_exec;
    return failure.error;
}

void spawn_signal(const child_t *process, int number)
{
    if (process->pid == 0)
        return;
    kill(-process->pid, number);
    if (getpgid(process->pid) != process->pid)
        kill(process->pid, number);
}
