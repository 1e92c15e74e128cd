/* Progress while the program is away, in its event loop, or busy with another runtime. Two ranks. */
#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "job.h"

enum {
    LARGE = 4 << 20
};

static pid_t service_thread(pid_t except)
{
    DIR *tasks = opendir("/proc/self/task");
    pid_t found = 0;

    CHECK(tasks != NULL);
    for (const struct dirent *task; (task = readdir(tasks));) {
        char path[300];
        char name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && strcmp(name, "comm-service\n") == 0 &&
            strtol(task->d_name, NULL, 10) != except)
            found = (pid_t)strtol(task->d_name, NULL, 10);
        if (file)
            fclose(file);
    }
    closedir(tasks);
    return found;
}

/* Each rank in turn makes no call on the context until a second context tells it that the other is done. */
static void away(const job_t *job)
{
    const job_t side = job_start(NULL);
    char *out = job_malloc(LARGE);
    char *in = job_malloc(LARGE);
    comm_request_t *requests[2];

    for (int absent = 0; absent < 2; absent++) {
        job_fill(out, LARGE, absent + job->rank);
        if (job->rank == absent) {
            OK(comm_irecv(job->world, job->next, 1, in, LARGE, &requests[0]));
            OK(comm_isend(job->world, job->next, 1, out, LARGE, &requests[1]));
            OK(comm_recv(side.world, job->next, 1, NULL, 0, NULL));
            OK(comm_wait_all(2, requests, NULL));
        } else {
            OK(comm_sendrecv(job->world, absent, 1, out, LARGE, absent, 1, in, LARGE, NULL));
            OK(comm_send(side.world, absent, 1, NULL, 0));
        }
        CHECK(job_filled(in, LARGE, absent + job->next));
    }
    OK(comm_finalize(side.context));
    free(out);
    free(in);
}

/* As a container's profile may. */
static void forbid_kernel_copies(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){JOB_COUNT(rules), rules}) == 0);
}

/* Rank 0 makes no call on the context between its send and the word that rank 1 has the data. */
static void send_and_stay_away(const job_t *job, const job_t *side, char *data, size_t length, bool away)
{
    comm_request_t *request;

    OK(comm_barrier(job->world));
    if (job->rank == 0) {
        job_fill(data, length, length);
        OK(comm_isend(job->world, 1, 1, data, length, &request));
        if (away)
            OK(comm_recv(side->world, 1, 1, NULL, 0, NULL));
        OK(comm_wait(&request, NULL));
    } else {
        OK(comm_recv(job->world, 0, 1, data, length, NULL));
        CHECK(job_filled(data, length, length));
        if (away)
            OK(comm_send(side->world, 0, 1, NULL, 0));
    }
}

/* For COMM_PROGRESS=manual, where nothing but the receiver can move the data. */
static void pulled(const job_t *job)
{
    const job_t side = job_start(NULL);
    char *ordinary = job_malloc(LARGE);
    void *shared;

    OK(comm_alloc(job->context, LARGE, &shared));
    OK(comm_sendrecv(job->world, job->next, 1, NULL, 0, job->next, 1, NULL, 0, NULL));
    for (int forbidden = 0; forbidden < 2; forbidden++) {
        if (forbidden)
            forbid_kernel_copies();
        for (size_t length = 33001; length < LARGE; length += length / 3) {
            send_and_stay_away(job, &side, ordinary, length, !forbidden);
            send_and_stay_away(job, &side, shared, length, true);
        }
    }
    OK(comm_finalize(side.context));
    free(ordinary);
}

static void await_in_loop(const job_t *job, int fd, comm_request_t *request)
{
    for (;;) {
        OK(comm_progress(job->context));
        comm_status_t status = comm_test(&request, NULL);
        if (status == COMM_OK)
            return;
        CHECK(status == COMM_PENDING);
        status = comm_context_arm(job->context);
        CHECK(status == COMM_PENDING || (status == COMM_OK && poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1));
    }
}

static void event_loop(const job_t *job)
{
    char *data = job_malloc(LARGE);
    comm_request_t *request;
    int fd;

    OK(comm_context_fd(job->context, &fd));
    for (int round = 0; round < 300; round++) {
        const size_t length = round % 50 ? 8 : LARGE;
        if (round % 2 == job->rank) {
            job_sleep(round % 29 == 0 ? 10 : 0);
            job_fill(data, length, round);
            OK(comm_isend(job->world, job->next, 1, data, length, &request));
        } else {
            OK(comm_irecv(job->world, job->next, 1, data, length, &request));
        }
        await_in_loop(job, fd, request);
        CHECK(job_filled(data, length, round));
    }
    free(data);
}

static void *send_and_progress(void *arg)
{
    const job_t *job = arg;

    OK(comm_send(comm_self(job->context), 0, 1, NULL, 0));
    for (int i = 0; i < 10; i++)
        OK(comm_progress(job->context));
    return NULL;
}

/* Another thread completes the loop's request between its comm_test and its arm. */
static void second_poller(const job_t *job)
{
    comm_request_t *request;
    pthread_t thread;

    OK(comm_irecv(comm_self(job->context), 0, 1, NULL, 0, &request));
    CHECK(comm_test(&request, NULL) == COMM_PENDING);
    CHECK(pthread_create(&thread, NULL, send_and_progress, (void *)job) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(comm_context_arm(job->context) == COMM_PENDING);
    OK(comm_wait(&request, NULL));
}

typedef struct {
    const job_t *job;
    int calls;
} runtime_t;

/* The other runtime's own work is what ends the wait, and only after the waiter has begun to sleep. */
static void other_runtime(void *arg)
{
    runtime_t *runtime = arg;

    if (runtime->calls < 3)
        job_sleep(1);
    if (++runtime->calls == 60)
        OK(comm_send(comm_self(runtime->job->context), 0, 1, NULL, 0));
}

static void callback(const job_t *job)
{
    runtime_t runtime = {job, 0};

    OK(comm_set_progress_callback(job->context, other_runtime, &runtime));
    OK(comm_recv(comm_self(job->context), 0, 1, NULL, 0, NULL));
    OK(comm_set_progress_callback(job->context, NULL, NULL));
    const int calls = runtime.calls;
    CHECK(comm_probe(comm_self(job->context), 0, 1, 2, NULL) == COMM_PENDING && runtime.calls == calls);
}

typedef struct {
    const job_t *job, *side;
    double when;
} exchange_t;

static void exchange_when_due(void *arg)
{
    const exchange_t *exchange = arg;

    if (comm_time() < exchange->when)
        return;
    OK(comm_sendrecv(exchange->side->world, 1, 1, NULL, 0, 1, 1, NULL, 0, NULL));
    OK(comm_send(comm_self(exchange->job->context), 0, 1, NULL, 0));
    OK(comm_set_progress_callback(exchange->job->context, NULL, NULL));
}

/* A waiter that was asleep stays in its callback until the service thread has done a transfer. */
static void long_callback(const job_t *job)
{
    const job_t side = job_start(NULL);
    char *data = job_malloc(LARGE);
    exchange_t exchange = {job, &side, comm_time() + 0.05};
    comm_request_t *request;

    if (job->rank == 0) {
        OK(comm_irecv(job->world, 1, 1, data, LARGE, &request));
        OK(comm_set_progress_callback(job->context, exchange_when_due, &exchange));
        OK(comm_recv(comm_self(job->context), 0, 1, NULL, 0, NULL));
        OK(comm_wait(&request, NULL));
    } else {
        OK(comm_recv(side.world, 0, 1, NULL, 0, NULL));
        OK(comm_send(job->world, 0, 1, data, LARGE));
        OK(comm_send(side.world, 0, 1, NULL, 0));
    }
    OK(comm_finalize(side.context));
    free(data);
}

typedef struct {
    runtime_t runtime;
    comm_group_t *group;
} freer_t;

/* The wait is over before its thread knows, and a dump must not follow it to the freed group. */
static void free_and_dump(void *arg)
{
    freer_t *freer = arg;
    char text[4096] = "";
    int ends[2];

    if (++freer->runtime.calls != 60)
        return;
    OK(comm_group_free(freer->group));
    CHECK(pipe(ends) == 0);
    OK(comm_context_dump(freer->runtime.job->context, ends[1]));
    CHECK(read(ends[0], text, sizeof text - 1) > 0 && !strstr(text, "a thread waits"));
    close(ends[0]);
    close(ends[1]);
}

static void freed_under_waiter(const job_t *job)
{
    for (int probing = 0; probing < 2; probing++) {
        freer_t freer = {.runtime = {job, 0}};

        OK(comm_group_dup(comm_self(job->context), &freer.group));
        OK(comm_set_progress_callback(job->context, free_and_dump, &freer));
        CHECK((probing ? comm_probe(freer.group, COMM_ANY_SOURCE, 1, -1, NULL)
                       : comm_recv(freer.group, 0, 1, NULL, 0, NULL)) == COMM_ERR_CANCELED);
        OK(comm_set_progress_callback(job->context, NULL, NULL));
    }
}

static void affinity(const job_t *job)
{
    const int cpu = sched_getcpu();
    cpu_set_t set;

    OK(comm_service_set_affinity(job->context, 1, &cpu));
    CHECK(service_thread(0) && sched_getaffinity(service_thread(0), sizeof set, &set) == 0);
    CHECK(CPU_COUNT(&set) == 1 && CPU_ISSET(cpu, &set));
    REFUSED(comm_service_set_affinity(job->context, 1, &(int){-1}), COMM_ERR_INVALID, "no CPU -1");
    REFUSED(comm_service_set_affinity(job->context, 1, &(int){CPU_SETSIZE - 1}), COMM_ERR_INVALID, "none of those");
}

static bool any_rank(const job_t *job, int32_t holds)
{
    OK(comm_allreduce(job->world, &holds, &holds, 1, COMM_INT32, COMM_MAX));
    return holds;
}

static void *idle(void *fd)
{
    CHECK(read(*(int *)fd, &(char){0}, 1) == 0);
    return NULL;
}

/* As under OpenMP: the thread that calls comm_init is pinned, and one that starts later is pinned elsewhere. */
static void placement(const job_t *job)
{
    const int first = sched_getcpu(), other = first ? 0 : 1;
    cpu_set_t before, cpus;
    pthread_t thread;
    int ends[2];

    OK(comm_service_set_affinity(job->context, 1, &first));
    const pid_t confined = service_thread(0);
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0 && pipe(ends) == 0);
    CHECK(pthread_create(&thread, NULL, idle, ends) == 0);
    CPU_ZERO(&cpus);
    CPU_SET(other, &cpus);
    const bool two = pthread_setaffinity_np(thread, sizeof cpus, &cpus) == 0;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    const job_t pinned = job_start(NULL);
    const pid_t service = service_thread(confined);

    /* It chooses once it has had work to do. */
    away(job);
    do
        away(&pinned);
    while (any_rank(&pinned, two && sched_getaffinity(service, sizeof cpus, &cpus) == 0 && !CPU_ISSET(other, &cpus)));
    CHECK(sched_getaffinity(confined, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1);
    OK(comm_finalize(pinned.context));
    close(ends[1]);
    CHECK(pthread_join(thread, NULL) == 0 && sched_setaffinity(0, sizeof before, &before) == 0);
    close(ends[0]);
}

static long sleeps_of(pid_t thread)
{
    char text[256];
    long count = -1;

    snprintf(text, sizeof text, "/proc/self/task/%d/status", thread);
    FILE *file = fopen(text, "r");
    CHECK(file != NULL);
    while (fgets(text, sizeof text, file))
        if (strncmp(text, "voluntary_ctxt_switches:", 24) == 0)
            count = strtol(text + 24, NULL, 10);
    fclose(file);
    CHECK(count >= 0);
    return count;
}

/* A program that completes its requests before it computes gains nothing from the thread, which has to stay away. A
 * step that load has drawn out counts for as long as it took, and may start the thread's learning afresh. */
static void left_alone(const job_t *job)
{
    const long before = sleeps_of(service_thread(0));
    double allowed = 40;
    comm_request_t *requests[2];

    for (int step = 0; step < 500; step++) {
        const double began = comm_time();
        int out = step, in;

        OK(comm_irecv(job->world, job->next, 1, &in, sizeof in, &requests[0]));
        OK(comm_isend(job->world, job->next, 1, &out, sizeof out, &requests[1]));
        OK(comm_wait_all(2, requests, NULL));
        CHECK(in == step);
        job_sleep(2);
        allowed += 100 * (comm_time() - began) + (comm_time() - began > 0.02 ? 30 : 0);
    }
    CHECK(sleeps_of(service_thread(0)) - before <= allowed);
}

static void note_sleeps(const comm_fact_t *fact, void *sleeps)
{
    if (strcmp(fact->name, "sleeps") == 0)
        *(uint64_t *)sleeps = fact->number;
}

/* Short sleeps teach waits to stay awake for longer than these probes last. */
static void timed_waits_sleep(const job_t *job)
{
    uint64_t before = 0, after = 0;

    for (int step = 0; step < 8; step++) {
        if (job->rank == 1)
            job_sleep(4);
        OK(comm_barrier(job->world));
    }
    OK(comm_query(job->context, "counters", note_sleeps, &before));
    for (int step = 0; step < 1000 && after <= before; step++) {
        CHECK(comm_probe(job->world, job->next, 1, 2, NULL) == COMM_PENDING);
        OK(comm_query(job->context, "counters", note_sleeps, &after));
    }
    CHECK(after > before);
    OK(comm_barrier(job->world));
}

static void no_thread(const job_t *job)
{
    CHECK(service_thread(0) == 0);
    REFUSED(comm_service_set_affinity(job->context, 1, &(int){0}), COMM_ERR_UNSUPPORTED, "manual");
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"away", away, false},
        {"event_loop", event_loop, false},
        {"callback", callback, false},
        {"affinity", affinity, false},
        {"placement", placement, true},
        {"left_alone", left_alone, true},
        {"timed_waits_sleep", timed_waits_sleep, true},
        {"pulled", pulled, true},
        {"no_thread", no_thread, true},
        {"second_poller", second_poller, false},
        {"long_callback", long_callback, false},
        {"freed_under_waiter", freed_under_waiter, false},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
