/* Spawning and names. The program is its own child: a case that starts with "child" runs in the new job. */
#include <limits.h>
#include <pthread.h>

#include "job.h"

static char self[PATH_MAX];

static comm_status_t spawn(comm_group_t *group, const char *role, int ranks, comm_group_t **joined)
{
    return comm_spawn(group, 1, &(comm_program_t){.command = (const char *[]){self, role, NULL}, .ranks = ranks},
                      joined);
}

static comm_status_t spawn_shell(const job_t *job, const char *script, int ranks)
{
    comm_group_t *joined;

    return comm_spawn(job->world, 1,
                      &(comm_program_t){.command = (const char *[]){"sh", "-c", script, self, NULL}, .ranks = ranks},
                      &joined);
}

static comm_group_t *parents_of(const job_t *job)
{
    comm_group_t *joined = NULL, *again = job->world;

    OK(comm_join_parent(job->context, &joined));
    CHECK(joined && comm_rank(joined) == comm_size(joined) - job->size + job->rank);
    OK(comm_join_parent(job->context, &again));
    CHECK(!again);
    return joined;
}

static void count_and_part(comm_group_t *joined)
{
    int64_t one = 1, sum = 0;

    OK(comm_allreduce(joined, &one, &sum, 1, COMM_INT64, COMM_SUM));
    CHECK(sum == comm_size(joined));
    OK(comm_group_free(joined));
}

static void read_fact(const comm_fact_t *fact, void *numbers)
{
    ((uint64_t *)numbers)[strcmp(fact->name, "universe") == 0] = fact->number;
}

static void child_reports(const job_t *job)
{
    uint64_t facts[2] = {99, 0};
    char folder[PATH_MAX];

    OK(comm_query(job->context, "job", read_fact, facts));
    printf("rank %d of %d, program %d of universe %d, in %s\n", job->rank, job->size, (int)facts[0], (int)facts[1],
           strrchr(getcwd(folder, sizeof folder), '/') + 1);
    comm_group_t *joined;
    OK(comm_join_parent(job->context, &joined));
    if (joined)
        count_and_part(joined);
}

static void two_programs(const job_t *job)
{
    const char *const command[] = {self, "child_reports", NULL};
    const comm_program_t programs[] = {{.command = command, .ranks = 1, .directory = "here", .hosts = "localhost"},
                                       {.command = command, .ranks = 2, .directory = "there"}};
    comm_group_t *joined = job->world;

    OK(comm_join_parent(job->context, &joined));
    CHECK(!joined);
    OK(comm_spawn(job->world, job->rank ? 0 : 2, job->rank ? NULL : programs, &joined));
    CHECK(comm_size(joined) == job->size + 3 && comm_rank(joined) == job->rank);
    count_and_part(joined);
}

static void child(const job_t *job)
{
    count_and_part(parents_of(job));
}

static void child_spawns(const job_t *job)
{
    comm_group_t *joined = parents_of(job), *all;

    OK(spawn(joined, "child", 1, &all));
    count_and_part(all);
    count_and_part(joined);
}

static void generations(const job_t *job)
{
    comm_group_t *joined, *all;

    OK(spawn(job->world, "child_spawns", 2, &joined));
    OK(comm_spawn(joined, 1, &(comm_program_t){.command = (const char *[]){self, "child", NULL}, .ranks = 1}, &all));
    CHECK(comm_size(all) == job->size + 3);
    count_and_part(all);
    count_and_part(joined);
}

static void *spawn_in_turn(void *group)
{
    comm_group_t *joined;

    for (int i = 0; i < 3; i++) {
        OK(spawn(group, "child", 1, &joined));
        count_and_part(joined);
    }
    return NULL;
}

static void at_once(const job_t *job)
{
    pthread_t threads[3];
    comm_group_t *own;

    for (size_t i = 0; i < JOB_COUNT(threads); i++) {
        OK(comm_group_dup(comm_self(job->context), &own));
        CHECK(pthread_create(&threads[i], NULL, spawn_in_turn, own) == 0);
    }
    for (size_t i = 0; i < JOB_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

/* Each failure comes to every member, and leaves the group usable. */
static void failures(const job_t *job)
{
    const char *const command[] = {self, "child", NULL};
    const comm_program_t good = {.command = command, .ranks = 1};
    comm_program_t bad[] = {good, {.command = (const char *[]){"no-such-program", NULL}, .ranks = 1}};
    comm_group_t *joined = NULL;

    REFUSED(comm_spawn(job->world, 0, NULL, &joined), COMM_ERR_INVALID, "no programs");
    REFUSED(spawn(job->world, "child", 0, &joined), COMM_ERR_INVALID, "0 ranks");
    REFUSED(comm_spawn(job->world, 2, bad, &joined), COMM_ERR_IO, "cannot start");
    bad[0].directory = "nowhere";
    REFUSED(comm_spawn(job->world, 1, bad, &joined), COMM_ERR_IO, "cannot start");
    bad[0] = (comm_program_t){.command = command, .ranks = 1, .hosts = "elsewhere.invalid"};
    REFUSED(comm_spawn(job->world, 1, bad, &joined), COMM_ERR_IO, "cannot start");
    REFUSED(spawn_shell(job, "exit 0", 2), COMM_ERR_PEER_FAILED, "ended before it had joined");
    REFUSED(spawn_shell(job, "[ $PMIX_RANK = 1 ] && exit 3; sleep 200", 2), COMM_ERR_PEER_FAILED, "ended before");
    REFUSED(spawn_shell(job, "[ $PMIX_RANK = 1 ] && kill -9 $$; exec $0 child", 3), COMM_ERR_PEER_FAILED,
            "ended before");
    REFUSED(spawn_shell(job, "[ $PMIX_RANK = 1 ] || exec $0 child 2>/dev/null", 2), COMM_ERR_PEER_FAILED,
            "ended before");
    REFUSED(spawn(job->world, "child_ignores_us", 1, &joined), COMM_ERR_PEER_FAILED, "ended before");
    CHECK(!joined);
    OK(comm_spawn(job->world, 1, &good, &joined));
    count_and_part(joined);
}

static void child_ignores_us(const job_t *job)
{
    (void)job;
}

static void too_many(const job_t *job)
{
    REFUSED(spawn_shell(job, "true", 5000), COMM_ERR_LIMIT, "no room");
}

static void too_slow(const job_t *job)
{
    REFUSED(spawn_shell(job, "until [ -e go ]; do sleep 0.01; done", 1), COMM_ERR_TIMEOUT, "COMM_INIT_TIMEOUT");
    fclose(fopen("go", "w"));
}

static void child_exits(const job_t *job)
{
    OK(comm_barrier(parents_of(job)));
    exit(7);
}

static void bereaved(const job_t *job)
{
    comm_group_t *joined;

    OK(spawn(job->world, "child_exits", 1, &joined));
    OK(comm_barrier(joined));
    CHECK(comm_recv(joined, job->size, 0, NULL, 0, NULL) == COMM_ERR_PEER_FAILED);
    puts("went on");
}

static void child_waits(const job_t *job)
{
    parents_of(job);
    printf("child %d\n", getpid());
    fflush(stdout);
    job_sleep(200000);
}

static void leaves_child(const job_t *job)
{
    comm_group_t *joined;

    OK(spawn(job->world, "child_waits", 1, &joined));
    printf("pid %d\n", getpid());
}

static void child_looks_up(const job_t *job)
{
    char value[8];

    OK(comm_lookup(job->context, "ocean", sizeof value, value));
    CHECK(strcmp(value, "address") == 0);
    child(job);
}

static void names(const job_t *job)
{
    char value[8] = "", name[502] = "";
    comm_group_t *joined;

    CHECK(comm_lookup(job->context, "ocean", sizeof value, value) == COMM_PENDING);
    OK(comm_barrier(job->world));
    if (job->rank == 0)
        OK(comm_publish(job->context, "ocean", "address"));
    OK(spawn(job->world, "child_looks_up", 1, &joined));
    REFUSED(comm_publish(job->context, "ocean", "other"), COMM_ERR_INVALID, "already");
    REFUSED(comm_lookup(job->context, "ocean", 7, value), COMM_ERR_TRUNCATED, "8 bytes");
    CHECK(!value[0]);
    count_and_part(joined);
    if (job->rank == 0) {
        OK(comm_publish(job->context, "ocean", NULL));
        REFUSED(comm_publish(job->context, "ocean", NULL), COMM_ERR_INVALID, "not published");
        CHECK(comm_lookup(job->context, "ocean", sizeof value, value) == COMM_PENDING);
        REFUSED(comm_publish(job->context, memset(name, 'x', 501), "long"), COMM_ERR_INVALID, "500");
        OK(comm_publish(job->context, name + 1, "long"));
        OK(comm_lookup(job->context, name + 1, sizeof value, value));
        CHECK(strcmp(value, "long") == 0);
    }
}

static void no_names(const job_t *job)
{
    char value[8];

    REFUSED(comm_publish(job->context, "ocean", "address"), COMM_ERR_UNSUPPORTED, "use commrun");
    REFUSED(comm_lookup(job->context, "ocean", sizeof value, value), COMM_ERR_UNSUPPORTED, "use commrun");
}

static void listens(const job_t *job)
{
    comm_listener_t *listener;

    OK(comm_listen(job->context, COMM_HOST_OF_LANES, &listener));
    puts(comm_listener_address(listener));
}

#define CASE(name)                                                                                                     \
    {                                                                                                                  \
#name, name, true                                                                                              \
    }

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        CASE(child),       CASE(child_reports),  CASE(child_spawns), CASE(child_ignores_us), CASE(child_exits),
        CASE(child_waits), CASE(child_looks_up), CASE(two_programs), CASE(generations),      CASE(at_once),
        CASE(failures),    CASE(too_many),       CASE(too_slow),     CASE(bereaved),         CASE(leaves_child),
        CASE(names),       CASE(no_names),       CASE(listens)};

    CHECK(realpath("/proc/self/exe", self) != NULL);
    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
