/* Services, workers and tasks, for one rank. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "rig.h"

static bool has_variable(comm_offload_worker_t *worker, const char *name, const char *expected)
{
    comm_request_t *request;
    char value[256] = "";

    OK(comm_offload_submit(worker, "probe", PROBE_GETENV, name, strlen(name) + 1, value, sizeof value - 1, &request));
    OK(comm_wait(&request, NULL));
    return strcmp(value, expected) == 0;
}

static void replies(comm_offload_worker_t *worker)
{
    static char in[COMM_OFFLOAD_MAX_MESSAGE + 1], out[sizeof in];
    comm_request_t *request;
    comm_info_t info;

    for (size_t length = 0; length <= COMM_OFFLOAD_MAX_MESSAGE; length = length ? 2 * length : 1) {
        job_fill(in, length, length);
        OK(comm_offload_submit(worker, "probe", PROBE_ECHO, in, length, out, COMM_OFFLOAD_MAX_MESSAGE, &request));
        memset(in, 0, length);
        OK(comm_wait(&request, &info));
        CHECK(info.length == length && info.tag == PROBE_ECHO && job_filled(out, length, length) && !out[length]);
    }
    REFUSED(comm_offload_submit(worker, "probe", 0, in, sizeof in, NULL, 0, &request), COMM_ERR_LIMIT, "at most 8192");
    REFUSED(comm_offload_submit(worker, "probe", 0, NULL, 1, NULL, 0, &request), COMM_ERR_INVALID, "NULL");
    REFUSED(comm_offload_submit(worker, "", 0, NULL, 0, NULL, 0, &request), COMM_ERR_INVALID, "name");
    OK(comm_offload_submit(worker, "probe", PROBE_ECHO, in, 9, out, 8, &request));
    REFUSED(comm_wait(&request, NULL), COMM_ERR_TRUNCATED, "9 bytes");
    request = rig_start(worker, PROBE_REFUSE);
    REFUSED(comm_wait(&request, &info), COMM_ERR_ACCESS, "plugin probe on worker 7: the probe says no");
    CHECK(info.status == COMM_ERR_ACCESS && info.length == 0);
    OK(comm_offload_submit(worker, "absent", 0, NULL, 0, NULL, 0, &request));
    REFUSED(comm_wait(&request, NULL), COMM_ERR_UNSUPPORTED, "not created with that plugin");
    OK(comm_offload_submit(worker, "probe:4", 0, NULL, 0, NULL, 0, &request));
    REFUSED(comm_wait(&request, NULL), COMM_ERR_UNSUPPORTED, "version 3, not 4");
    for (uint32_t operation = 0; operation < 2; operation++) {
        OK(comm_offload_submit(worker, "collectives", operation, in, 56, NULL, 0, &request));
        REFUSED(comm_wait(&request, NULL), COMM_ERR_INVALID, "no domain");
        OK(comm_offload_submit(worker, "remote", operation, in, 40, NULL, 0, &request));
        REFUSED(comm_wait(&request, NULL), COMM_ERR_INVALID, "has no buffer");
    }
}

static void full_queue(comm_offload_worker_t *worker)
{
    const uint64_t before = rig_facts(worker).earlier_tasks;
    comm_request_t *requests[3], *extra;
    probe_facts_t facts[3];
    size_t index;

    rig_stop(rig_pid(worker));
    for (size_t i = 0; i < 3; i++)
        OK(comm_offload_submit(worker, "probe", PROBE_FACTS, NULL, 0, &facts[i], sizeof *facts, &requests[i]));
    REFUSED(comm_offload_submit(worker, "probe", 0, NULL, 0, NULL, 0, &extra), COMM_ERR_LIMIT, "3 unfinished tasks");
    CHECK(comm_test(&requests[0], NULL) == COMM_PENDING && comm_cancel(requests[0]) == COMM_ERR_UNSUPPORTED);
    kill(rig_pid(worker), SIGCONT);
    for (size_t i = 0; i < 3; i++) {
        OK(comm_wait_any(3, requests, -1, &index, NULL));
        CHECK(facts[index].earlier_tasks == before + 1 + index);
    }
}

static void *echo_many(void *worker)
{
    for (uint64_t i = 0; i < 200; i++) {
        const uint64_t in = i + (uintptr_t)&i;
        comm_request_t *request;
        comm_status_t status;
        uint64_t out;
        while ((status = comm_offload_submit(worker, "probe", PROBE_ECHO, &in, 8, &out, 8, &request)) == COMM_ERR_LIMIT)
            sched_yield();
        OK(status);
        OK(comm_wait(&request, NULL));
        CHECK(out == in);
    }
    return NULL;
}

static void tasks(const job_t *job)
{
    char file[] = "/tmp/comm-probe-XXXXXX", variable[64];
    pthread_t threads[4];

    close(mkstemp(file));
    snprintf(variable, sizeof variable, "OFFLOAD_PROBE_UNLINK=%s", file);
    comm_offload_service_t *service = rig_service(job);
    comm_offload_worker_t *worker = rig_worker(
        service, (comm_offload_params_t){.id = 7, .group_id = 9, .queue_depth = 3, .environment = LIST(variable)});
    const pid_t pid = rig_pid(worker);
    const probe_facts_t facts = rig_facts(worker);
    CHECK(facts.worker_id == 7 && facts.group_id == 9);
    replies(worker);
    full_queue(worker);
    for (size_t i = 0; i < JOB_COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, echo_many, worker) == 0);
    for (size_t i = 0; i < JOB_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    comm_offload_worker_destroy(worker);
    CHECK(kill(pid, 0) != 0 && access(file, F_OK) != 0);
    comm_offload_service_close(service);
    rig_await(facts.service, 'Z');
}

static void refusals(const job_t *job)
{
    const struct {
        comm_offload_params_t params;
        comm_status_t status;
        const char *words;
    } rows[] = {
        {{.plugins = LIST("absent")}, COMM_ERR_UNSUPPORTED, "no absent.so in"},
        {{.plugins = LIST("probe:2")}, COMM_ERR_UNSUPPORTED, "version 3, not 2"},
        {{.plugins = LIST("future")}, COMM_ERR_UNSUPPORTED, "built for interface 99"},
        {{.plugins = LIST("text")}, COMM_ERR_UNSUPPORTED, "cannot be loaded"},
        {{.plugins = LIST("../plugins/probe")}, COMM_ERR_INVALID, "not a plugin's name"},
        {{.plugins = LIST(PLUGIN_FOLDER "/probe")}, COMM_ERR_INVALID, "not a plugin's name"},
        {{.plugins = LIST("probe"), .environment = LIST("OFFLOAD_PROBE_OPEN=fail")}, COMM_ERR_IO, "told to fail"},
        {{.plugins = LIST("probe"), .environment = LIST("OFFLOAD_PROBE_OPEN=crash")},
         COMM_ERR_PEER_FAILED,
         "signal 11"},
        {{.environment = LIST("LD_PRELOAD=" PLUGIN_FOLDER "/probe.so")}, COMM_ERR_ACCESS, "cannot set LD_PRELOAD"},
        {{.environment = LIST("NAME")}, COMM_ERR_INVALID, "NAME=VALUE"},
        {{.environment = LIST("COMM_RNDV_MODE=fast")}, COMM_ERR_CONFIG, "fast"},
        {{.cpu_count = 1, .cpus = (int[]){4095}}, COMM_ERR_CONFIG, "CPU 4095 is not among"},
        {{.cpu_count = 1, .cpus = (int[]){-1}}, COMM_ERR_CONFIG, "no CPU -1"},
        {{.queue_depth = SIZE_MAX}, COMM_ERR_LIMIT, "at most 4096"},
    };
    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    size_t count;

    REFUSED(comm_offload_service_open(job->context, NULL, PLUGIN_FOLDER "/no", &service), COMM_ERR_CONFIG,
            "no plugin folder");
    CHECK(comm_offload_service_open(job->context, "nonsense", NULL, &service) == COMM_ERR_INVALID);
    service = rig_service(job);
    for (size_t i = 0; i < JOB_COUNT(rows); i++)
        REFUSED(comm_offload_worker_create(service, &rows[i].params, &worker), rows[i].status, rows[i].words);
    OK(comm_offload_service_workers(service, 0, 0, NULL, &count));
    CHECK(count == 0);
    comm_offload_service_close(service);
}

static void crash(const job_t *job)
{
    comm_offload_service_t *service = rig_service(job);
    comm_offload_worker_t *first = rig_worker(service, (comm_offload_params_t){.id = 5});
    comm_request_t *requests[] = {rig_start(first, PROBE_CRASH), rig_start(first, PROBE_ECHO)};

    for (size_t i = 0; i < 2; i++)
        REFUSED(comm_wait(&requests[i], NULL), COMM_ERR_PEER_FAILED, "worker 5: the worker is lost");
    requests[0] = rig_start(first, PROBE_ECHO);
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_PEER_FAILED);

    /* Its id is free once it has been reaped, and its handle then means no other worker. */
    for (size_t count = 1; count;)
        OK(comm_offload_service_workers(service, 0, 0, NULL, &count));
    comm_offload_worker_t *second = rig_worker(service, (comm_offload_params_t){.id = 5});
    comm_offload_worker_destroy(first);
    const pid_t pid = rig_pid(second), server = rig_facts(second).service;
    requests[0] = rig_start(second, PROBE_HANG);
    comm_offload_worker_destroy(second);
    CHECK(kill(pid, 0) != 0);
    REFUSED(comm_wait(&requests[0], NULL), COMM_ERR_CANCELED, "destroyed");

    requests[0] = rig_start(rig_worker(service, (comm_offload_params_t){0}), PROBE_HANG);
    kill(server, SIGKILL);
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_PEER_FAILED);
    REFUSED(comm_offload_worker_create(service, NULL, &first), COMM_ERR_PEER_FAILED, "service did not answer");
    comm_offload_service_close(service);
}

static volatile sig_atomic_t child_signals;

static void count_signal(int number)
{
    (void)number;
    child_signals++;
}

/* The host's binding, launcher, descriptors and children stay its own. */
static void host(const job_t *job)
{
    cpu_set_t all, one;
    int ends[2];
    char byte;

    memset(&all, 0xff, sizeof all);
    CHECK(sched_setaffinity(0, sizeof all, &all) == 0 && sched_getaffinity(0, sizeof all, &all) == 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && getenv("PMIX_NAMESPACE") && pipe(ends) == 0);
    signal(SIGCHLD, count_signal);

    comm_offload_service_t *service = rig_service(job);
    comm_offload_worker_t *worker = rig_worker(service, (comm_offload_params_t){.environment = LIST("COLOR=a=b")});
    const probe_facts_t facts = rig_facts(worker);
    CHECK(facts.cpu_count == CPU_COUNT(&all));
    CHECK(has_variable(worker, "PMIX_NAMESPACE", "") && has_variable(worker, "COLOR", "a=b"));
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0 && close(ends[0]) == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);

    /* As when a launcher forwards a signal that the program handles. */
    CHECK(kill(facts.service, SIGTERM) == 0 && kill(rig_pid(worker), SIGUSR1) == 0);
    const probe_facts_t bound =
        rig_facts(rig_worker(service, (comm_offload_params_t){.cpu_count = 1, .cpus = &facts.last_cpu}));
    CHECK(bound.cpu_count == 1 && bound.last_cpu == facts.last_cpu && bound.worker_id != rig_facts(worker).worker_id);
    comm_offload_service_close(service);
    rig_await(facts.service, 'Z');
    CHECK(child_signals == 0 && signal(SIGCHLD, SIG_DFL) == count_signal);
}

/* Starts a command, which dies with this process at the latest, and reads its first line. */
static pid_t start_and_read(const char *const *command, char *line, int capacity)
{
    int ends[2];

    CHECK(pipe(ends) == 0);
    const pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execv(command[0], (char **)command);
        _exit(1);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    CHECK(fgets(line, capacity, output) != NULL);
    line[strcspn(line, "\n")] = '\0';
    fclose(output);
    return pid;
}

static void *make_worker(void *job)
{
    return rig_worker(rig_service(job), (comm_offload_params_t){0});
}

/* Its worker was made by a thread that has ended, is stuck in a task, and has a forked sibling that lives on. */
static void owner(const job_t *job)
{
    pthread_t thread;
    void *worker = NULL;

    CHECK(pthread_create(&thread, NULL, make_worker, (void *)job) == 0 && pthread_join(thread, &worker) == 0);
    const probe_facts_t facts = rig_facts(worker);
    rig_start(worker, PROBE_HANG);
    const pid_t child = fork();
    if (child) {
        printf("%d %d %d\n", rig_pid(worker), facts.service, child);
        fflush(stdout);
    }
    alarm(100);
    pause();
}

static void kill_an_owner(bool private)
{
    char line[64], *rest;
    const pid_t pid = start_and_read(LIST("/proc/self/exe", "owner"), line, sizeof line);
    const pid_t worker = strtol(line, &rest, 10), service = strtol(rest, &rest, 10), child = strtol(rest, NULL, 10);

    CHECK(child > 0 && kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
    rig_await(worker, 'Z');
    if (private)
        rig_await(service, 'Z');
    CHECK(kill(child, SIGKILL) == 0);
}

static void orphans(const job_t *job)
{
    (void)job;
    kill_an_owner(true);
}

static void shared(const job_t *job)
{
    comm_offload_worker_t *worker;
    char address[4096];
    uint64_t ids[2] = {0};
    size_t count;
    int how;

    const pid_t pid =
        start_and_read(LIST(OFFLOADD, "-n", "2", "--plugins", PLUGIN_FOLDER, "--allow-env", "COLOR"), address, 4096);
    setenv("COMMTEST_SERVICE", address, 1);
    comm_offload_service_t *service = rig_service(job);
    comm_offload_worker_t *first =
        rig_worker(service, (comm_offload_params_t){.id = 1, .environment = LIST("COLOR=red", "COMM_LOG=warn")});
    REFUSED(comm_offload_worker_create(service, &(comm_offload_params_t){.id = 1}, &worker), COMM_ERR_INVALID,
            "worker 1");
    for (const char *const *variable = LIST("GCONV_PATH=/x", "COMM_CONFIG_FILE=/x"); *variable; variable++)
        REFUSED(comm_offload_worker_create(service, &(comm_offload_params_t){.environment = LIST(*variable)}, &worker),
                COMM_ERR_ACCESS, "--allow-env");

    comm_offload_worker_t *second = rig_worker(service, (comm_offload_params_t){.group_id = 4});
    REFUSED(comm_offload_worker_create(service, NULL, &worker), COMM_ERR_LIMIT, "limit of 2 workers");
    OK(comm_offload_service_workers(service, 4, 2, ids, &count));
    CHECK(count == 1 && ids[0] == rig_facts(second).worker_id);
    OK(comm_offload_service_workers(service, 0, 1, ids, &count));
    CHECK(count == 2 && ids[1] == 0);
    comm_offload_worker_destroy(second);

    kill_an_owner(false);
    CHECK(has_variable(first, "COLOR", "red"));
    CHECK(kill(pid, SIGTERM) == 0 && waitpid(pid, &how, 0) == pid && how == 0 && kill(rig_pid(first), 0) != 0);
    comm_offload_service_close(service);
    unsetenv("COMMTEST_SERVICE");
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"tasks", tasks, false},  {"refusals", refusals, false}, {"crash", crash, false},
                                       {"host", host, true},     {"orphans", orphans, false},   {"owner", owner, true},
                                       {"shared", shared, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
