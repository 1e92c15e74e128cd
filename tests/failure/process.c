/* The library is a guest in its process: signals, children, and what a container withholds. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "failure/board.h"

enum {
    LONG = 2 << 20
};

static char out[LONG], in[LONG];

/* `meanwhile` runs in the middle of a transfer and a collective. */
static void traffic(const job_t *job, void (*meanwhile)(const job_t *job))
{
    comm_request_t *requests[3];
    int sum;

    job_fill(out, LONG, job->rank);
    memset(in, 0, LONG);
    OK(comm_irecv(job->world, job->previous, 1, in, LONG, &requests[0]));
    OK(comm_isend(job->world, job->next, 1, out, LONG, &requests[1]));
    OK(comm_iallreduce(job->world, &(int){1}, &sum, 1, COMM_INT32, COMM_SUM, &requests[2]));
    if (meanwhile)
        meanwhile(job);
    OK(comm_wait_all(3, requests, NULL));
    CHECK(job_filled(in, LONG, job->previous) && sum == job->size);
}

static void one_job(void (*meanwhile)(const job_t *job))
{
    const job_t job = job_start(NULL);

    for (int i = 0; i < 3; i++)
        traffic(&job, meanwhile);
    OK(comm_finalize(job.context));
}

static _Thread_local volatile sig_atomic_t caught;

static void count_signal(int number)
{
    (void)number;
    caught = caught + 1;
}

static struct sigaction actions[NSIG];
static sigset_t mask;

static void check_signals(const job_t *job)
{
    sigset_t mask_now;

    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask_now) == 0);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) != 0)
            continue;
        CHECK(now.sa_handler == actions[number].sa_handler);
        CHECK(sigismember(&mask_now, number) == sigismember(&mask, number));
    }
    /* A signal that the program blocks only now must wait for it, and not go to a thread of the library's. */
    if (job) {
        sigset_t one;
        CHECK(sigemptyset(&one) == 0 && sigaddset(&one, SIGUSR2) == 0 && pthread_sigmask(SIG_BLOCK, &one, NULL) == 0);
        CHECK(kill(getpid(), SIGUSR2) == 0);
        job_sleep(10);
        CHECK(sigwaitinfo(&one, NULL) == SIGUSR2 && pthread_sigmask(SIG_UNBLOCK, &one, NULL) == 0);
    }
}

static void signals(void)
{
    /* UCX takes this one as it loads. */
    CHECK(signal(SIGHUP, count_signal) == SIG_DFL);
    CHECK(sigemptyset(&mask) == 0 && sigaddset(&mask, SIGUSR1) == 0 && pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &actions[number]);
    one_job(check_signals);
    check_signals(NULL);
}

static void wait_in_vain(const job_t *job)
{
    const double start = comm_time();

    CHECK(comm_probe(job->world, job->rank, 9, 20, NULL) == COMM_PENDING && comm_time() - start >= 0.02);
}

static void interruptions(void)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    one_job(wait_in_vain);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0 && caught > 0);
}

static void be_refused(const job_t *job, comm_request_t *request, comm_region_t *region, void *shared)
{
    const comm_key_t key = comm_region_key(region);
    comm_group_t *group;
    uint64_t word = 0;
    size_t count;
    void *buffer;
    int fd;

#define FORKED(call) REFUSED(call, COMM_ERR_INVALID, "fork")
    FORKED(comm_send(job->world, job->next, 1, &word, 8));
    FORKED(comm_recv(job->world, job->previous, 1, &word, 8, NULL));
    FORKED(comm_probe(job->world, job->previous, 1, 0, NULL));
    FORKED(comm_test(&request, NULL));
    FORKED(comm_wait(&request, NULL));
    FORKED(comm_wait_all(1, &request, NULL));
    FORKED(comm_wait_any(1, &request, 0, &count, NULL));
    FORKED(comm_cancel(request));
    FORKED(comm_barrier(job->world));
    FORKED(comm_allreduce(job->world, &word, &word, 1, COMM_UINT64, COMM_SUM));
    FORKED(comm_group_dup(job->world, &group));
    FORKED(comm_put(job->context, &key, 0, &word, 8));
    FORKED(comm_region_deregister(region));
    FORKED(comm_alloc(job->context, 8, &buffer));
    FORKED(comm_progress(job->context));
    FORKED(comm_context_fd(job->context, &fd));
    FORKED(comm_context_arm(job->context));
    FORKED(comm_lanes(job->world, job->next, 0, NULL, &count));
    FORKED(comm_group_failed(job->world, 0, NULL, &count));
    FORKED(comm_group_revoke(job->world));
    FORKED(comm_group_agree(job->world, &word));
    FORKED(comm_group_shrink(job->world, &group));
    FORKED(comm_context_dump(job->context, STDERR_FILENO));
    comm_free(job->context, shared);
    FORKED(comm_finalize(job->context));
}

static void have_children(const job_t *job)
{
    comm_request_t *request;
    comm_region_t *region;
    void *shared;
    int status;

    OK(comm_alloc(job->context, 8, &shared));
    OK(comm_region_register(job->context, shared, 8, COMM_ACCESS_WRITE, &region));
    OK(comm_irecv(job->world, job->previous, 9, NULL, 0, &request));
    const pid_t child = fork();
    if (child == 0) {
        be_refused(job, request, region, shared);
        exit(0); /* with the handlers that UCX and PMIx have registered */
    }
    CHECK(system("exit 3") == 3 << 8); /* NOLINT(cert-env33-c) */
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    OK(comm_cancel(request));
    CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED);
    OK(comm_barrier(job->world)); /* our leaving would end the other's receive first */
}

static void children(void)
{
    one_job(have_children);
}

static void share_much(const job_t *job)
{
    const size_t length = 12 << 20;
    comm_key_t keys[2];
    comm_region_t *region;
    void *shared;

    OK(comm_alloc(job->context, length, &shared));
    memset(shared, 1 + job->rank, length);
    OK(comm_region_register(job->context, shared, length, COMM_ACCESS_READ, &region));
    keys[0] = comm_region_key(region);
    OK(comm_sendrecv(job->world, job->previous, 2, keys, sizeof *keys, job->next, 2, keys + 1, sizeof *keys, NULL));
    char last;
    OK(comm_get(job->context, &keys[1], length - 1, &last, 1));
    CHECK(last == 1 + job->next);
    OK(comm_barrier(job->world));
    OK(comm_region_deregister(region));
    comm_free(job->context, shared);
}

static void confined(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){JOB_COUNT(rules), rules}) == 0);
    CHECK(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == EPERM);
    one_job(share_much);
}

/* Alone, with one descriptor more each time. */
static void few_descriptors(void)
{
    struct rlimit files;
    comm_context_t *context;
    comm_status_t status;
    const int first = dup(STDERR_FILENO);

    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0 && close(first) == 0);
    for (files.rlim_cur = first;; files.rlim_cur++) {
        CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
        if ((status = comm_init(NULL, &context)) == COMM_OK)
            break;
        REFUSED(status, COMM_ERR_LIMIT, "ulimit -n");
    }
    CHECK(files.rlim_cur > (rlim_t)first);
    files.rlim_cur = files.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    OK(comm_finalize(context));
}

/* Returns the limit that was in force. Unlike filling the table, this leaves nothing when another thread closes one. */
static struct rlimit withhold_descriptors(void)
{
    struct rlimit files;

    board(); /* it takes one to open */
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){STDERR_FILENO + 1, files.rlim_max}) == 0);
    return files;
}

/* Rank 0 has none to dial with. Of four ranks, 0 and 2 do not watch each other, and so have not met. */
static void no_descriptors(void)
{
    const job_t job = job_start(NULL);

    if (job.rank == 0) {
        const struct rlimit files = withhold_descriptors();

        REFUSED(comm_recv(job.world, 2, 1, NULL, 0, NULL), COMM_ERR_LIMIT, "ulimit -n");
        CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    }
    board_meet(&job);
    OK(comm_finalize(job.context));
}

/* Rank 0 has none to accept rank 2 with, and has some again when it first needs that rank. */
static void no_descriptors_to_accept(void)
{
    const job_t job = job_start(NULL);

    if (job.rank == 0) {
        const struct rlimit files = withhold_descriptors();

        board()->noticed++;
        board_await(&board()->noticed, 2);
        CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
        REFUSED(comm_recv(job.world, 2, 1, NULL, 0, NULL), COMM_ERR_LIMIT, "ulimit -n");
    } else if (job.rank == 2) {
        board_await(&board()->noticed, 1);
        CHECK(comm_recv(job.world, 0, 1, NULL, 0, NULL) == COMM_ERR_PEER_FAILED);
        board()->noticed++;
    }
    board_meet(&job);
    OK(comm_finalize(job.context));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"signals", signals},
                 {"interruptions", interruptions},
                 {"children", children},
                 {"confined", confined},
                 {"few_descriptors", few_descriptors},
                 {"no_descriptors", no_descriptors},
                 {"no_descriptors_to_accept", no_descriptors_to_accept}};

    for (size_t i = 0; i < JOB_COUNT(cases); i++) {
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            puts("passed");
            return 0;
        }
    }
    return 2;
}
