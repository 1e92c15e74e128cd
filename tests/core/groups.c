/* Names, a layer's words, identities, groups that their members make alone, and releasing. */
#include <comm/layer.h>
#include <pthread.h>

#include "job.h"

enum {
    LONG = 1 << 20,
    THREADS = 4,
    RANKS_MAX = 16
};

static bool dump_has(const job_t *job, const char *words)
{
    char text[8192] = "";
    FILE *file = tmpfile();

    CHECK(file != NULL);
    OK(comm_context_dump(job->context, fileno(file)));
    CHECK(pread(fileno(file), text, sizeof text - 1, 0) > 0);
    fclose(file);
    return strstr(text, words) != NULL;
}

static void names(const job_t *job)
{
    comm_group_t *self = comm_self(job->context);
    char longest[200] = "", byte;

    OK(comm_group_set_name(self, "r\xc3\xa9seau\n\033[2J\xc2\x9b\xff%s"));
    CHECK(dump_has(job, "  r\xc3\xa9seau??[2J???%s: rank 0 of 1"));
    memset(longest, 'x', 94);
    strcpy(longest + 94, "\xc3\xa9");
    OK(comm_group_set_name(self, longest));
    CHECK(dump_has(job, "xx: rank 0 of 1"));
    OK(comm_group_set_name(self, "mine"));
    REFUSED(comm_sendrecv(self, 0, 1, "ab", 2, 0, 1, &byte, 1, NULL), COMM_ERR_TRUNCATED, ", in mine");
    OK(comm_group_set_name(self, ""));
    CHECK(dump_has(job, "the self group"));
    REFUSED(comm_group_set_name(NULL, "x"), COMM_ERR_INVALID, "group");
    REFUSED(comm_group_set_name(self, NULL), COMM_ERR_INVALID, "name");
}

static const char *say_call(void)
{
    return "Fetch";
}

static const char *say_term(const char *term)
{
    static const char *const terms[][2] = {
        {"receive", "Take"}, {"allreduce", "Total"}, {"COMM_INT32", "Whole"}, {"COMM_SUM", "Plus"}, {"group", "team"}};

    for (size_t i = 0; i < JOB_COUNT(terms); i++)
        if (strcmp(term, terms[i][0]) == 0)
            return terms[i][1];
    return NULL;
}

static void say_rank(const comm_group_t *group, int rank, char *text, size_t capacity)
{
    CHECK(group != NULL);
    snprintf(text, capacity, "player %d", rank);
}

static void say_tag(uint64_t tag, char *text, size_t capacity)
{
    snprintf(text, capacity, "label %x", (unsigned)tag);
}

static void words(const job_t *job)
{
    comm_group_t *self = comm_self(job->context), *group;
    comm_request_t *request;
    int value = 0;

    OK(comm_set_words(job->context, &(comm_words_t){.term = say_term, .rank = say_rank, .tag = say_tag}));
    OK(comm_send(self, 0, 0xab, NULL, 0));
    OK(comm_probe(self, 0, 0xab, -1, NULL));
    OK(comm_irecv(self, 0, 0xcd, NULL, 0, &request));
    CHECK(dump_has(job, "Take from player 0, label cd, in the self group; unmatched: label ab from player 0"));
    OK(comm_group_dup(job->world, &group));
    OK(comm_group_set_name(group, "solver"));
    if (job->size > 1) {
        REFUSED(comm_allreduce(group, &value, &value, 1, COMM_INT32, job->rank ? COMM_MAX : COMM_SUM),
                COMM_ERR_MISMATCH, "Total(4 bytes, Whole, Plus)");
        CHECK(strstr(comm_last_error(), "the team's") && strstr(comm_last_error(), ", in solver"));
    }
    OK(comm_set_words(job->context, NULL));
    CHECK(dump_has(job, "receive from rank 0, tag 205"));
    OK(comm_recv(self, 0, 0xab, NULL, 0, NULL));
    REFUSED(comm_set_words(NULL, NULL), COMM_ERR_INVALID, "context");
}

static int stall_pipe[2];

/* Passes the report on to standard output. */
static void *send_after_report(void *self)
{
    char report[4096] = "";

    CHECK(read(stall_pipe[0], report, sizeof report - 1) > 0 && puts(report) != EOF);
    OK(comm_send(self, 0, 1, NULL, 0));
    return NULL;
}

/* The test's definition checks the report. */
static void stall(const job_t *job)
{
    pthread_t thread;

    CHECK(pipe(stall_pipe) == 0 && dup2(stall_pipe[1], STDERR_FILENO) >= 0);
    OK(comm_set_words(job->context, &(comm_words_t){.call = say_call, .term = say_term}));
    CHECK(pthread_create(&thread, NULL, send_after_report, comm_self(job->context)) == 0);
    OK(comm_recv(comm_self(job->context), 0, 1, NULL, 0, NULL));
    pthread_join(thread, NULL);
}

static void identities(const job_t *job)
{
    const comm_process_t own = comm_group_process(comm_self(job->context), 0);
    comm_process_t all[RANKS_MAX];
    comm_group_t *reversed;

    OK(comm_allgather(job->world, &own, all, sizeof own));
    OK(comm_group_split(job->world, 0, -job->rank, &reversed));
    for (int rank = 0; rank < job->size; rank++) {
        const comm_process_t process = comm_group_process(reversed, job->size - 1 - rank);

        CHECK(process.job == all[rank].job && process.rank == rank && all[rank].rank == rank);
        CHECK(comm_group_rank_of(reversed, all[rank]) == job->size - 1 - rank);
    }
    CHECK(comm_group_rank_of(job->world, (comm_process_t){own.job + 1, 0}) == COMM_NO_RANK);
    CHECK(comm_group_rank_of(reversed, (comm_process_t){own.job, job->size}) == COMM_NO_RANK);
    CHECK(comm_group_rank_of(NULL, own) == COMM_NO_RANK && comm_group_process(NULL, 0).rank == COMM_NO_RANK);
    CHECK(comm_group_process(reversed, job->size).rank == COMM_NO_RANK);
}

typedef struct {
    const job_t *job;
    int tag;
} creator_t;

/* All ranks but one, from the last down. */
static void *create_often(void *arg)
{
    const creator_t *creator = arg;
    const job_t *job = creator->job;

    for (int round = 0; round < 10; round++) {
        int ranks[RANKS_MAX], seen[RANKS_MAX], own = job->rank + 100 * creator->tag;
        size_t count = 0;
        comm_group_t *group;

        if (job->rank == round % job->size)
            continue;
        for (int rank = job->size; rank-- > 0;)
            if (rank != round % job->size)
                ranks[count++] = rank;
        OK(comm_group_create(job->world, creator->tag, count, ranks, &group));
        OK(comm_allgather(group, &own, seen, sizeof own));
        for (size_t i = 0; i < count; i++)
            CHECK(seen[i] == ranks[i] + 100 * creator->tag);
        OK(comm_group_free(group));
    }
    return NULL;
}

static void create(const job_t *job)
{
    pthread_t threads[THREADS];
    creator_t creators[THREADS];
    comm_group_t *group;

    for (int i = 0; i < THREADS; i++) {
        creators[i] = (creator_t){job, i};
        CHECK(pthread_create(&threads[i], NULL, create_often, &creators[i]) == 0);
    }
    OK(comm_barrier(job->world));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    REFUSED(comm_group_create(job->world, 0, 2, (int[]){job->rank, job->rank}, &group), COMM_ERR_INVALID, "twice");
    REFUSED(comm_group_create(job->world, 0, 2, (int[]){job->rank, job->size}, &group), COMM_ERR_INVALID, "no rank");
    REFUSED(comm_group_create(job->world, 0, 0, &job->rank, &group), COMM_ERR_INVALID, "lacks this process");
    REFUSED(comm_group_create(job->world, 0, 1, NULL, &group), COMM_ERR_INVALID, "ranks");
    REFUSED(comm_igroup_create(job->world, 0, 1, &job->rank, &group, NULL), COMM_ERR_INVALID, "request");
}

/* Each rank releases the group before the next has started anything on it. */
static void release(const job_t *job)
{
    char *out = job_malloc(LONG), *in = job_malloc(LONG);
    comm_group_t *group, *copy, *part;
    comm_request_t *requests[5];
    int sum = 1, ranks[RANKS_MAX];

    for (int rank = 0; rank < job->size; rank++)
        ranks[rank] = rank;
    job_fill(out, LONG, job->rank);
    OK(comm_group_dup(job->world, &group));
    OK(comm_group_set_name(group, "passing"));
    if (job->rank > 0)
        OK(comm_recv(job->world, job->previous, 0, NULL, 0, NULL));
    OK(comm_isend(group, job->next, 1, out, LONG, &requests[0]));
    OK(comm_irecv(group, job->previous, 1, in, LONG, &requests[1]));
    OK(comm_iallreduce(group, &sum, &sum, 1, COMM_INT32, COMM_SUM, &requests[2]));
    OK(comm_igroup_dup(group, &copy, &requests[3]));
    OK(comm_igroup_create(group, 0, job->size, ranks, &part, &requests[4]));
    OK(comm_group_release(group));
    if (job->next > 0) {
        CHECK(dump_has(job, "passing (released)"));
        OK(comm_send(job->world, job->next, 0, NULL, 0));
    }
    OK(comm_wait_all(JOB_COUNT(requests), requests, NULL));
    CHECK(sum == job->size && job_filled(in, LONG, job->previous));
    OK(comm_barrier(copy));
    OK(comm_barrier(part));
    while (dump_has(job, "passing"))
        comm_progress(job->context);
    REFUSED(comm_group_release(job->world), COMM_ERR_INVALID, "lasts until");
    REFUSED(comm_group_release(NULL), COMM_ERR_INVALID, "group");
    /* Finalize ends this one. */
    OK(comm_irecv(copy, job->rank, 1, NULL, 0, &requests[0]));
    OK(comm_group_release(copy));
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"names", names, false},   {"words", words, false},
                                       {"stall", stall, true},    {"identities", identities, false},
                                       {"create", create, false}, {"release", release, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
