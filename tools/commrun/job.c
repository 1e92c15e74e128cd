#include "job.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "binding.h"
#include "output.h"
#include "server.h"
#include "spawn.h"

enum {
    GRACE_SECONDS = 2, /* from asking the ranks to end until killing them */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128
};

typedef struct {
    const job_options_t *options;
    process_t *ranks;
    int running;
    int signals;     /* a signalfd */
    bool ending;     /* the ranks were told to end, so their deaths are no news */
    int status;      /* of the first failure */
    int lost_status; /* of the first loss, which counts only if no rank succeeds */
    bool succeeded;  /* some rank did */
    bool interrupted;
} job_t;

static void signal_ranks(const job_t *job, int number)
{
    for (int rank = 0; rank < job->options->ranks; rank++)
        spawn_signal(&job->ranks[rank], number);
}

static void job_end(job_t *job, int number, int status)
{
    if (!job->status)
        job->status = status;
    if (!job->ending)
        alarm(GRACE_SECONDS);
    job->ending = true;
    signal_ranks(job, number);
    signal_ranks(job, SIGCONT);
}

static void take_abort(job_t *job)
{
    int rank, code;

    if (!server_take_abort(&rank, &code) || job->ending)
        return;
    output_note("rank %d aborted the job with code %d", rank, code);
    job_end(job, SIGTERM, code & 0xff ? code & 0xff : EXIT_FAILURE);
}

static void judge(job_t *job, int rank, const siginfo_t *end)
{
    const int code = end->si_status;
    const char *sequel = job->running == 0 ? "" : job->options->keep_going ? "; the others go on" : "; ending the job";
    int status = EXIT_FAILURE;
    bool lost = true;

    if (end->si_code != CLD_EXITED) {
        output_note("rank %d (pid %d) was killed by signal %d (%s)%s", rank, end->si_pid, code, strsignal(code),
                    sequel);
        status = STATUS_SIGNAL + code;
        lost = code == SIGKILL || code == SIGTERM;
    } else if (code != 0) {
        output_note("rank %d (pid %d) exited with status %d%s", rank, end->si_pid, code, sequel);
        status = code;
        lost = false;
    } else if (server_left_open(rank)) {
        output_note("rank %d (pid %d) exited without calling comm_finalize%s", rank, end->si_pid, sequel);
    } else {
        job->succeeded = true;
        if (job->running > 0)
            server_announce(rank, false);
        return;
    }
    if (!job->options->keep_going) {
        job_end(job, SIGTERM, status);
        return;
    }
    server_announce(rank, true);
    int *first = lost ? &job->lost_status : &job->status;
    if (!*first)
        *first = status;
}

/* `first` is the child that the signal named. Signals merge, and those who died of its death must not be blamed. */
static void reap(job_t *job, pid_t first)
{
    for (;; first = 0) {
        siginfo_t end = {0};

        if (waitid(first ? P_PID : P_ALL, (id_t)first, &end, WEXITED | WNOHANG | WNOWAIT) < 0 || !end.si_pid) {
            if (first)
                continue;
            return;
        }
        /* An abort is recorded before its rank exits. */
        take_abort(job);
        for (int rank = 0; rank < job->options->ranks; rank++) {
            if (job->ranks[rank].pid != end.si_pid)
                continue;
            job->running--;
            if (!job->ending)
                judge(job, rank, &end);
            /* While it is a zombie, its number cannot name another group. */
            spawn_forget(&job->ranks[rank], job->ending || end.si_code != CLD_EXITED);
        }
        waitpid(end.si_pid, NULL, 0);
    }
}

static bool is_fatal(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static void take_signal(job_t *job)
{
    struct signalfd_siginfo info;
    if (read(job->signals, &info, sizeof info) != sizeof info)
        return;

    const int number = (int)info.ssi_signo;
    if (number == SIGCHLD) {
        reap(job, (pid_t)info.ssi_pid);
    } else if (number == SIGALRM) {
        job_end(job, SIGKILL, STATUS_SIGNAL + number);
    } else if (is_fatal(number)) {
        if (!job->ending)
            output_note("received signal %d (%s); ending the job", number, strsignal(number));
        job->interrupted = true;
        job_end(job, number, STATUS_SIGNAL + number);
    } else {
        signal_ranks(job, number);
        if (number == SIGTSTP)
            raise(SIGSTOP);
    }
}

/* Before any thread starts, so that all inherit the mask. A signal that was ignored, as under nohup, stays so. */
static int catch_signals(void)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++) {
        struct sigaction action;

        if (sigaction(forwarded[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, forwarded[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGALRM);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&set, SIGPIPE);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

static int start_rank(job_t *job, int rank)
{
    const job_options_t *options = job->options;
    spawn_params_t params = {.command = options->command, .reads_input = rank == 0};
    bool exec_failed = false;
    int error = ENOMEM;

    params.environment = server_environment(rank);
    if (params.environment)
        error = output_connect(rank, params.output);
    if (error == 0) {
        params.cpus = options->bind ? binding_cpus(rank, options->ranks, &params.cpus_size) : NULL;
        error = spawn_start(&params, &job->ranks[rank], &exec_failed);
        CPU_FREE(params.cpus);
        close(params.output[0]);
        close(params.output[1]);
    }
    server_free_environment(params.environment);
    if (error == 0) {
        job->running++;
        return 0;
    }
    if (!exec_failed) {
        output_note("cannot start rank %d: %s%s", rank, strerror(error), error == EMFILE ? "; see ulimit -n" : "");
        return EXIT_FAILURE;
    }
    const char *program = options->command[0];
    const bool is_here = error == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0;
    output_note("cannot run '%s': %s%s", program, strerror(error), is_here ? "; put ./ before its name" : "");
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static void supervise(job_t *job)
{
    for (int rank = 0; rank < job->options->ranks && !job->ending; rank++) {
        int status = start_rank(job, rank);

        if (status != 0)
            job_end(job, SIGKILL, status);
    }
    while (job->running > 0) {
        struct pollfd events[] = {{job->signals, POLLIN, 0}, {server_fd(), POLLIN, 0}};

        poll(events, COUNT_OF(events), -1);
        take_abort(job);
        take_signal(job);
    }
    if (!job->status && !job->succeeded)
        job->status = job->lost_status;
}

/* A reader of our output may take as long as it likes, unless we are told to end. */
static void drain(job_t *job)
{
    struct pollfd events[] = {{output_finish(), POLLIN, 0}, {job->signals, POLLIN, 0}};
    struct signalfd_siginfo info;

    alarm(job->interrupted ? GRACE_SECONDS : 0);
    while (poll(events, COUNT_OF(events), -1) < 0 || !events[0].revents) {
        if (read(job->signals, &info, sizeof info) != sizeof info)
            continue;
        const int number = (int)info.ssi_signo;
        if (number == SIGTSTP)
            raise(SIGSTOP);
        else if (is_fatal(number) || (number == SIGALRM && job->interrupted))
            _exit(job->status ? job->status : STATUS_SIGNAL + number);
    }
    if (!output_close() && !job->status)
        job->status = EXIT_FAILURE;
}

int job_run(const job_options_t *options)
{
    job_t job = {.options = options};

    spawn_remember_origin();
    job.signals = catch_signals();
    job.ranks = calloc((size_t)options->ranks, sizeof *job.ranks);
    if (job.signals < 0 || !job.ranks || !binding_open() || !output_open(options->ranks)) {
        perror("commrun: cannot start");
        free(job.ranks);
        return EXIT_FAILURE;
    }
    if (server_open(options->ranks, binding_topology())) {
        supervise(&job);
        server_close();
    } else {
        job.status = EXIT_FAILURE;
    }
    drain(&job);
    binding_close();
    free(job.ranks);
    return job.status;
}
