#include "job.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output.h"
#include "rank.h"
#include "request.h"
#include "server.h"
#include "terminal.h"

enum {
    GRACE_SECONDS = 2,        /* from asking the ranks to end until killing them */
    TRACE_GRACE_SECONDS = 10, /* the same, if they have a trace to write */
    FLUSH_SECONDS = 1,        /* for the children of a failed rank, such as a tee, to pass on its last words */
    QUIET_SECONDS = 2,        /* of silence from the children of any rank, before their output is cut off */
    START_BATCH = 16,
    RUNNING_MAX = 2 * RANKS_MAX, /* spawned ranks included */
    STATUS_TIMED_OUT = 110,      /* as from Open MPI's mpirun */
    STATUS_SIGNAL = 128
};

typedef struct {
    const options_t *options;
    list_t worlds;
    int running;                 /* ranks, of all worlds */
    int signals;                 /* a signalfd */
    int time_limit, flush_timer; /* timerfds */
    bool flushing;               /* the latter is running */
    bool ending;                 /* the ranks were told to end, so their deaths are no news */
    int status;                  /* of the first failure */
    int lost_status;             /* of the first loss, which counts only if no rank succeeds */
    bool succeeded;              /* some rank did */
    bool interrupted;
} job_t;

static world_t *world_at(list_t *node)
{
    return CONTAINER_OF(node, world_t, sibling);
}

static void start_timer(int timer, int seconds)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

static bool take_timer(int timer)
{
    uint64_t expirations;

    return read(timer, &expirations, sizeof expirations) > 0;
}

/* `first` is a rank of the command line's world. */
static void signal_ranks(job_t *job, int first, int number)
{
    LIST_EACH (node, &job->worlds)
        rank_signal_all(world_at(node), world_at(node)->number ? 0 : first, number);
}

static bool sets_trace(char *const *variables, size_t count)
{
    static const char prefix[] = "COMM_TRACE=";

    for (size_t i = 0; i < count && variables[i]; i++)
        if (strncmp(variables[i], prefix, strlen(prefix)) == 0 && variables[i][strlen(prefix)])
            return true;
    return false;
}

/* Rank 0's setting counts for the job. */
static bool is_traced(const options_t *options)
{
    const variables_t *own = &options->programs[0].variables;

    return sets_trace(environ, SIZE_MAX) || sets_trace(options->variables.items, options->variables.count) ||
           sets_trace(own->items, own->count);
}

/* How long to wait for a rank or for what it has left behind, which may be the program itself behind a wrapper. */
static int grace(const job_t *job, int usual_seconds)
{
    return job->ending && is_traced(job->options) ? TRACE_GRACE_SECONDS : usual_seconds;
}

static void begin_ending(job_t *job, int status)
{
    if (!job->status)
        job->status = status;
    if (job->ending)
        return;
    job->ending = true;
    alarm((unsigned)grace(job, GRACE_SECONDS));
    if (job->flushing)
        start_timer(job->flush_timer, grace(job, FLUSH_SECONDS));
}

static void job_end(job_t *job, int number, int status)
{
    begin_ending(job, status);
    signal_ranks(job, 0, number);
    signal_ranks(job, 0, SIGCONT);
}

/* A program may spawn any number of worlds in turn. */
static void retire_if_over(world_t *world)
{
    for (int rank = 0; rank < world->size; rank++)
        if (world->number == 0 || world->running || world->ranks[rank].process.tied)
            return;
    list_remove(&world->sibling);
    world_retire(world);
}

/* Kills what failed ranks have left behind. */
static void kill_leftovers(job_t *job)
{
    LIST_EACH (node, &job->worlds) {
        world_t *world = world_at(node);

        for (int rank = 0; rank < world->size; rank++)
            if (world->ranks[rank].process.pid == 0)
                spawn_release(&world->ranks[rank].process, true);
        retire_if_over(world);
    }
    job->flushing = false;
}

static void take_abort(job_t *job)
{
    abort_request_t request;

    if (!server_take_abort(&request) || job->ending)
        return;
    output_note("%s aborted the job with code %d", rank_name(request.world, request.rank).text, request.code);
    job_end(job, SIGTERM, request.code & 0xff ? request.code & 0xff : EXIT_FAILURE);
}

static void judge(job_t *job, world_t *world, int rank, const siginfo_t *end)
{
    const int code = end->si_status;
    const rank_name_t name = rank_name(world->number, rank);
    const bool others = job->running > 0 || world->started < world->size;
    const bool unborn = world->number && atomic_load(&world->ranks[rank].state) == CLIENT_ABSENT;
    const char *sequel = unborn                     ? "; the spawn has failed"
                         : !others                  ? ""
                         : job->options->keep_going ? "; the others go on"
                                                    : "; ending the job";
    int status = EXIT_FAILURE;
    bool lost = true;

    world->stillborn = unborn;
    if (end->si_code != CLD_EXITED) {
        output_note("%s (pid %d) was killed by signal %d (%s)%s", name.text, end->si_pid, code, strsignal(code),
                    sequel);
        status = STATUS_SIGNAL + code;
        lost = code == SIGKILL || code == SIGTERM;
    } else if (code != 0) {
        output_note("%s (pid %d) exited with status %d%s", name.text, end->si_pid, code, sequel);
        status = code;
        lost = false;
    } else if (server_left_open(world, rank)) {
        output_note("%s (pid %d) exited without calling comm_finalize%s", name.text, end->si_pid, sequel);
    } else {
        job->succeeded |= !unborn;
        if (others)
            server_announce(world, rank, false);
        return;
    }
    if (unborn) {
        rank_signal_all(world, 0, SIGKILL);
        server_announce(world, rank, true);
    } else if (!job->options->keep_going) {
        job_end(job, SIGTERM, status);
    } else {
        int *first = lost ? &job->lost_status : &job->status;

        server_announce(world, rank, true);
        if (!*first)
            *first = status;
    }
}

static void take_end(job_t *job, world_t *world, int rank, const siginfo_t *end)
{
    child_t *process = &world->ranks[rank].process;

    process->pid = 0;
    world->running--;
    job->running--;
    if (world->number == 0 && rank == 0)
        terminal_close();
    if (!job->ending && !world->stillborn)
        judge(job, world, rank, end);
    if (!job->ending && end->si_code == CLD_EXITED) {
        spawn_release(process, false);
    } else if (!job->flushing) {
        job->flushing = true;
        start_timer(job->flush_timer, grace(job, FLUSH_SECONDS));
    }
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
        LIST_EACH (node, &job->worlds) {
            world_t *world = world_at(node);

            for (int rank = 0; rank < world->size; rank++)
                if (world->ranks[rank].process.pid == end.si_pid)
                    take_end(job, world, rank, &end);
            retire_if_over(world);
        }
        waitpid(end.si_pid, NULL, 0);
    }
}

static bool is_fatal(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN;
}

static void take_signal(job_t *job)
{
    struct signalfd_siginfo info;
    if (read(job->signals, &info, sizeof info) != sizeof info)
        return;

    const int number = (int)info.ssi_signo;
    const int first = terminal_relayed((pid_t)info.ssi_pid) ? 1 : 0; /* then rank 0 has had it already */
    if (number == SIGCHLD) {
        reap(job, (pid_t)info.ssi_pid);
    } else if (number == SIGALRM) {
        job_end(job, SIGKILL, STATUS_SIGNAL + number);
    } else if (is_fatal(number)) {
        if (!job->ending)
            output_note("received signal %d (%s); ending the job", number, strsignal(number));
        job->interrupted = true;
        begin_ending(job, STATUS_SIGNAL + number);
        signal_ranks(job, first, number);
        signal_ranks(job, 0, SIGCONT);
    } else if (!is_stop(number)) {
        signal_ranks(job, 0, number);
    } else if (!job->ending) {
        signal_ranks(job, first, SIGTSTP);
        raise(SIGSTOP);
    }
}

/* Before any thread starts, so that all inherit the mask. A signal that was ignored, as under nohup, stays so. */
static int catch_signals(void)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGTTIN, SIGCONT};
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
    sigaddset(&set, SIGTTOU); /* we write to the terminal, and take it back, while rank 0 has it */
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

static void take_spawn(job_t *job)
{
    world_t *world = worlds_take();

    if (!world)
        return;
    list_append(&job->worlds, &world->sibling);
    if (world->status == PMIX_SUCCESS && job->ending)
        world->status = PMIX_ERR_JOB_CANCELED;
    if (world->status == PMIX_SUCCESS && world->size > RUNNING_MAX - job->running)
        world->status = PMIX_ERR_JOB_INSUFFICIENT_RESOURCES;
    request_serve(world, job->options);
    job->running += world->running;
    retire_if_over(world);
}

static void take_events(job_t *job, int timeout_ms)
{
    struct pollfd events[] = {{job->signals, POLLIN, 0},
                              {server_fd(), POLLIN, 0},
                              {worlds_fd(), POLLIN, 0},
                              {job->time_limit, POLLIN, 0},
                              {job->flush_timer, POLLIN, 0}};

    if (poll(events, COUNT_OF(events), timeout_ms) <= 0)
        return;
    take_abort(job);
    take_signal(job);
    take_spawn(job);
    if (take_timer(job->flush_timer))
        kill_leftovers(job);
    if (take_timer(job->time_limit) && !job->interrupted) {
        if (!job->ending)
            output_note("the time limit of %d s has run out; ending the job", job->options->timeout);
        job->interrupted = true;
        job_end(job, SIGTERM, STATUS_TIMED_OUT);
    }
}

static void supervise(job_t *job, world_t *world)
{
    const options_t *options = job->options;

    list_append(&job->worlds, &world->sibling);
    start_timer(job->time_limit, options->timeout);
    for (const program_t *program = options->programs; program < options->programs + options->program_count;
         program++) {
        for (int i = 0; i < program->ranks && !job->ending; i++) {
            const int status = rank_start(world, options, program);

            if (status == 0)
                job->running++;
            else
                job_end(job, SIGKILL, status);
            /* Starting thousands takes long enough for a signal or a failure to matter. */
            if (world->started % START_BATCH == 0)
                take_events(job, 0);
        }
    }
    while (job->running > 0)
        take_events(job, -1);
    if (!job->status && !job->succeeded)
        job->status = job->lost_status;
}

/* A reader of our output may take as long as it likes, unless we are told to end or have a time limit. */
static void drain(job_t *job)
{
    struct pollfd events[] = {{output_finish(grace(job, QUIET_SECONDS)), POLLIN, 0},
                              {job->signals, POLLIN, 0},
                              {job->time_limit, POLLIN, 0},
                              {job->flush_timer, POLLIN, 0}};
    struct signalfd_siginfo info;

    alarm(job->interrupted ? (unsigned)grace(job, GRACE_SECONDS) : 0);
    while (poll(events, COUNT_OF(events), -1) < 0 || !events[0].revents) {
        const int number = read(job->signals, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
        const bool late = take_timer(job->time_limit);

        if (take_timer(job->flush_timer))
            kill_leftovers(job);
        if (is_stop(number)) {
            raise(SIGSTOP);
        } else if (late || is_fatal(number) || (number == SIGALRM && job->interrupted)) {
            begin_ending(job, late ? STATUS_TIMED_OUT : STATUS_SIGNAL + number);
            return;
        }
    }
    if (!output_close() && !job->status)
        job->status = EXIT_FAILURE;
}

int job_run(const options_t *options)
{
    job_t job = {.options = options};
    world_t *world;

    list_init(&job.worlds);
    spawn_remember_origin();
    terminal_open();
    job.signals = catch_signals();
    job.time_limit = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    job.flush_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (job.signals < 0 || job.time_limit < 0 || job.flush_timer < 0 || !binding_open() ||
        !output_open(options->ranks, RUNNING_MAX, options->label)) {
        perror("commrun: cannot start");
        return EXIT_FAILURE;
    }
    if (options->refuse_oversubscription && options->ranks > binding_capacity(&options->binding)) {
        output_note("%d ranks do not fit on processors for %d; allow that with --oversubscribe", options->ranks,
                    binding_capacity(&options->binding));
        job.status = STATUS_USAGE;
    } else if ((world = server_open(options, binding_topology()))) {
        supervise(&job, world);
    } else {
        job.status = EXIT_FAILURE;
    }
    drain(&job);
    kill_leftovers(&job);
    return job.status;
}
