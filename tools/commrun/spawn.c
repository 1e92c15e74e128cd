#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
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

/* The parent-death signal reaches only our child, which may be a shell around the real rank. So the group also
 * holds a pipe whose only writer is commrun, and on which the kernel announces end-of-file with SIGKILL. */
static bool tie_to_parent(int tether)
{
    return setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == origin.pid &&
           fcntl(tether, F_SETOWN, -getpid()) == 0 && fcntl(tether, F_SETSIG, SIGKILL) == 0 &&
           fcntl(tether, F_SETFL, O_ASYNC) == 0 && fcntl(tether, F_SETFD, 0) == 0;
}

static bool redirect(const spawn_params_t *params)
{
    if (params->reads_input)
        /* Outside the foreground group, a process may read a terminal only if that does not control it. */
        ioctl(STDIN_FILENO, TIOCNOTTY);
    else if (close(STDIN_FILENO) < 0 || open("/dev/null", O_RDONLY) != STDIN_FILENO)
        return false;
    return dup2(params->output[0], STDOUT_FILENO) >= 0 && dup2(params->output[1], STDERR_FILENO) >= 0;
}

/* The parent has threads, so only async-signal-safe calls may be made here. */
_Noreturn static void become_rank(const spawn_params_t *params, int tether, int report)
{
    failure_t failure = {.in_exec = tie_to_parent(tether) && redirect(params)};

    if (failure.in_exec) {
        if (params->cpus)
            sched_setaffinity(0, params->cpus_size, params->cpus);
        setrlimit(RLIMIT_NOFILE, &origin.files);
        sigprocmask(SIG_SETMASK, &origin.mask, NULL);
        execvpe(params->command[0], params->command, params->environment);
    }
    failure.error = errno;
    _exit(write(report, &failure, sizeof failure) == sizeof failure ? EXIT_FAILURE : EXIT_FAILURE + 1);
}

static void untie(const process_t *process)
{
    fcntl(process->tether[0], F_SETFL, 0);
    close(process->tether[0]);
    close(process->tether[1]);
}

int spawn_start(const spawn_params_t *params, process_t *process, bool *exec_failed)
{
    failure_t failure = {0};
    int report[2]; /* closes unwritten when exec succeeds */

    if (pipe2(process->tether, O_CLOEXEC) < 0)
        return errno;
    if (pipe2(report, O_CLOEXEC) < 0) {
        failure.error = errno;
        goto out;
    }
    const pid_t pid = fork();
    if (pid == 0)
        become_rank(params, process->tether[0], report[1]);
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
    untie(process);
    *exec_failed = failure.in_exec;
    return failure.error;
}

void spawn_signal(const process_t *process, int number)
{
    if (process->pid == 0)
        return;
    kill(-process->pid, number);
    if (getpgid(process->pid) != process->pid)
        kill(process->pid, number);
}

void spawn_forget(process_t *process, bool kill_descendants)
{
    if (kill_descendants)
        spawn_signal(process, SIGKILL);
    untie(process);
    process->pid = 0;
}
