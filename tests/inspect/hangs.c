/* Jobs that hang in each way, for jobs.sh to look at. Each rank prints "pid N RANK" first. */
#include <sys/socket.h>
#include <sys/un.h>

#include "job.h"

static void cycle(const job_t *job)
{
    OK(comm_barrier(job->world));
    OK(comm_sendrecv(job->world, job->next, 5, NULL, 0, job->previous, 5, NULL, 0, NULL));
    comm_recv(job->world, job->next, 7, NULL, 0, NULL);
    pause();
}

static void sends(const job_t *job)
{
    const size_t length = 64 << 20;

    comm_send(job->world, job->next, 7, job_malloc(length), length);
}

static comm_group_t *reversed(const job_t *job, const char *name)
{
    comm_group_t *group;

    OK(comm_group_split(job->world, 0, -job->rank, &group));
    OK(comm_group_set_name(group, name));
    return group;
}

static void absent(const job_t *job)
{
    comm_group_t *group = reversed(job, "sol\033[2Jver");

    if (job->rank != 2)
        comm_allreduce(group, &(int){1}, &(int){0}, 1, COMM_INT32, COMM_SUM);
    pause();
}

static void wrong_tag(const job_t *job)
{
    if (job->rank == 1)
        OK(comm_send(job->world, 0, 41, NULL, 0));
    if (job->rank == 0)
        comm_recv(job->world, 1, 42, NULL, 0, NULL);
    pause();
}

static void wrong_group(const job_t *job)
{
    comm_group_t *group = reversed(job, "solver");

    if (job->next == 0)
        OK(comm_send(group, job->size - 1, 42, NULL, 0));
    if (job->rank == 0)
        comm_recv(job->world, job->previous, 42, NULL, 0, NULL);
    comm_barrier(job->world);
}

static void polls(const job_t *job)
{
    comm_request_t *request;
    size_t index;

    if (job->rank != 1)
        OK(comm_irecv(job->world, job->next, 7, NULL, 0, &request));
    while ((job->rank == 0   ? comm_test(&request, NULL)
            : job->rank == 1 ? comm_probe(job->world, job->next, 7, 0, NULL)
                             : comm_wait_any(1, &request, 5, &index, NULL)) == COMM_PENDING)
        job_sleep(1);
}

/* Ranks 0 and 1 poll for each other, seldom, and have receives from rank 2 that they never look at. */
static void seldom(const job_t *job)
{
    comm_request_t *request, *control;

    if (job->rank < 2) {
        OK(comm_irecv(job->world, 2, 9, NULL, 0, &control));
        OK(comm_irecv(job->world, 1 - job->rank, 7, NULL, 0, &request));
        job_sleep(200); /* so that the first test counts as one in vain */
        while (comm_test(&request, NULL) == COMM_PENDING)
            job_sleep(1700);
    }
    pause();
}

/* Rank 1 never joins in. */
static void join(const job_t *job)
{
    comm_group_t *joined;

    if (job->rank != 1)
        comm_connect(job->world, "nowhere", -1, &joined);
    pause();
}

/* Rank 0 gets from private memory of rank 1, which is outside the library. */
static void get(const job_t *job)
{
    static uint64_t word;
    comm_region_t *region;

    OK(comm_region_register(job->context, &word, sizeof word, COMM_ACCESS_READ, &region));
    comm_key_t key = comm_region_key(region);
    OK(comm_bcast(job->world, &key, sizeof key, 1));
    while (job->rank == 0)
        OK(comm_get(job->context, &key, 0, &word, sizeof word));
    pause();
}

/* Runs until the file `stop` exists, checking its data, and always has a receive to poll in vain. */
static void busy(const job_t *job)
{
    enum {
        LENGTH = 200000
    };
    char *out = job_malloc(LENGTH), *in = job_malloc(LENGTH);
    comm_request_t *request;

    OK(comm_irecv(job->world, job->previous, 9, NULL, 0, &request));
    for (int round = 0, stop = 0; !stop; round++) {
        job_fill(out, LENGTH, round);
        OK(comm_sendrecv(job->world, job->next, 1, out, LENGTH, job->previous, 1, in, LENGTH, NULL));
        CHECK(job_filled(in, LENGTH, round) && comm_test(&request, NULL) == COMM_PENDING);
        job_sleep(2);
        OK(comm_allreduce(job->world, &(int){access("stop", F_OK) == 0}, &stop, 1, COMM_INT32, COMM_MAX));
    }
    OK(comm_send(job->world, job->next, 9, NULL, 0));
    OK(comm_wait(&request, NULL));
    free(out);
    free(in);
}

/* Rank 0 takes a message from anyone, which rank 1 sends once the file `stop` exists. */
static void wildcard(const job_t *job)
{
    while (job->rank != 0 && access("stop", F_OK) != 0)
        job_sleep(2);
    if (job->rank == 1)
        OK(comm_send(job->world, 0, 3, NULL, 0));
    if (job->rank == 0)
        OK(comm_recv(job->world, COMM_ANY_SOURCE, 3, NULL, 0, NULL));
}

/* No rank: calls the socket of that name many times, writes rubbish, and reads only the greetings. */
static int pester(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int32_t greeting[2];

    strncpy(address.sun_path + 1, name, sizeof address.sun_path - 2);
    for (int i = 0; i < 20; i++) {
        const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

        CHECK(connect(fd, (struct sockaddr *)&address, sizeof address.sun_family + 1 + strlen(name)) == 0);
        if (i < 19)
            send(fd, &address, sizeof address, MSG_NOSIGNAL);
        else
            CHECK(read(fd, greeting, sizeof greeting) == sizeof greeting &&
                  printf("size %d, then %zd\n", greeting[1], read(fd, greeting, 1)) > 0);
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"cycle", cycle, true},   {"sends", sends, true},       {"absent", absent, true}, {"tag", wrong_tag, true},
        {"polls", polls, true},   {"group", wrong_group, true}, {"busy", busy, true},     {"wildcard", wildcard, true},
        {"seldom", seldom, true}, {"join", join, true},         {"get", get, true}};

    CHECK(argc > 1);
    if (argc > 2)
        return pester(argv[2]);
    const job_t job = job_start(NULL);
    dprintf(STDOUT_FILENO, "pid %d %d\n", getpid(), job.rank);
    for (size_t i = 0; i < JOB_COUNT(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run(&job);
    OK(comm_finalize(job.context));
    return 0;
}
