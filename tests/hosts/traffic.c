/*
 * Checked traffic between all ranks, steered by the arguments, which are steps:
 *   NAMES=...  goes on until rank 0's lanes to the last rank are these, as in "rail0,-rail1" for one that is down,
 *              and until each rank has sent a fair amount on every lane that is up
 *   !COMMAND   rank 0 runs it while messages are on their way
 *   MS         goes on for so long
 *   none       the other host must be out of reach
 */

#include "job.h"

enum {
    RANKS_MAX = 8,
    LANES_MAX = 8,
    KINDS = 5,
    FAIR_AMOUNT = 100000,
    SPENT = 0xa5
};

/* The first says whether its sender is content with the step. */
static const size_t lengths[KINDS] = {1, 300007, 100, 8000, 70001};

typedef struct buffer {
    struct buffer *next;
    size_t length;
    unsigned char bytes[];
} buffer_t;

/* Buffers of finished requests, which nothing may write to any more. */
static buffer_t *spent;
static uint64_t round_number;

static buffer_t *buffer_new(size_t length)
{
    buffer_t *buffer = job_malloc(sizeof *buffer + length);

    buffer->length = length;
    return buffer;
}

static void buffer_retire(buffer_t *buffer)
{
    memset(buffer->bytes, SPENT, buffer->length);
    buffer->next = spent;
    spent = buffer;
}

static void check_spent(void)
{
    for (buffer_t *buffer; (buffer = spent); free(buffer)) {
        spent = buffer->next;
        CHECK(buffer->bytes[0] == SPENT && memcmp(buffer->bytes, buffer->bytes + 1, buffer->length - 1) == 0);
    }
}

static uint64_t salt(int from, int to, int kind)
{
    return ((round_number * RANKS_MAX + from) * RANKS_MAX + to) * KINDS + kind;
}

/* Returns whether all ranks are content. One tag serves for all, so order is checked too. */
static bool exchange(const job_t *job, bool content, const char *command)
{
    comm_request_t *requests[2 * RANKS_MAX * KINDS];
    buffer_t *in[RANKS_MAX * KINDS];
    buffer_t *out[RANKS_MAX * KINDS];
    const int count = job->size * KINDS;

    for (int i = 0; i < count; i++) {
        in[i] = buffer_new(lengths[i % KINDS]);
        out[i] = buffer_new(lengths[i % KINDS]);
        job_fill(out[i]->bytes, out[i]->length, salt(job->rank, i / KINDS, i % KINDS));
        if (i % KINDS == 0)
            out[i]->bytes[0] = content;
        OK(comm_irecv(job->world, i / KINDS, 0, in[i]->bytes, in[i]->length, &requests[i]));
        OK(comm_isend(job->world, i / KINDS, 0, out[i]->bytes, out[i]->length, &requests[count + i]));
    }
    if (command && job->rank == 0)
        CHECK(system(command) == 0); /* NOLINT(cert-env33-c): the test's own argument */
    OK(comm_wait_all(2 * (size_t)count, requests, NULL));
    for (int i = 0; i < count; i++) {
        if (i % KINDS == 0)
            content &= in[i]->bytes[0];
        else
            CHECK(job_filled(in[i]->bytes, in[i]->length, salt(i / KINDS, job->rank, i % KINDS)));
        buffer_retire(in[i]);
        free(out[i]);
    }
    round_number++;
    return content;
}

static size_t read_lanes(const job_t *job, comm_lane_info_t *lanes)
{
    size_t count;

    memset(lanes, 0, LANES_MAX * sizeof *lanes);
    OK(comm_lanes(job->world, job->size - 1 - job->rank, LANES_MAX, lanes, &count));
    return count;
}

static void await_lanes(const job_t *job, const char *wanted)
{
    comm_lane_info_t before[LANES_MAX];
    comm_lane_info_t lanes[LANES_MAX];
    const double deadline = comm_time() + 60;
    bool content;

    read_lanes(job, before);
    do {
        const size_t count = read_lanes(job, lanes);
        char names[LANES_MAX * 34] = "";

        content = true;
        for (size_t i = 0; i < count; i++) {
            sprintf(names + strlen(names), "%s%s%.31s", i ? "," : "", lanes[i].up ? "" : "-", lanes[i].name);
            content &= !lanes[i].up || lanes[i].bytes_sent > before[i].bytes_sent + FAIR_AMOUNT;
        }
        content &= job->rank != 0 || strcmp(names, wanted) == 0;
        if (comm_time() > deadline)
            fprintf(stderr, "rank %d has lanes %s, and not %s in use\n", job->rank, names, wanted);
        CHECK(comm_time() <= deadline);
    } while (!exchange(job, content, NULL));
}

static void expect_no_lane(const job_t *job)
{
    const comm_status_t result = comm_recv(job->world, job->size - 1 - job->rank, 1, NULL, 0, NULL);

    printf("%s\n", comm_last_error());
    CHECK(result == COMM_ERR_UNREACHABLE);
}

int main(int argc, char **argv)
{
    const job_t job = job_start(NULL);

    CHECK(job.size <= RANKS_MAX);
    for (int i = 1; i < argc; i++) {
        const double end = comm_time() + strtod(argv[i], NULL) / 1000;

        if (strncmp(argv[i], "NAMES=", 6) == 0)
            await_lanes(&job, argv[i] + 6);
        else if (argv[i][0] == '!')
            exchange(&job, true, argv[i] + 1);
        else if (strcmp(argv[i], "none") == 0)
            expect_no_lane(&job);

        else
            while (!exchange(&job, comm_time() >= end, NULL))
                continue;
    }
    OK(comm_finalize(job.context));
    check_spent();
    return 0;
}
