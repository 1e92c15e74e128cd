/* comm_collective on real ranks, with what only it can ask for; and operators that run inside the program's calls. */
#include <pthread.h>

#include "job.h"

enum {
    RANKS_MAX = 8,
    UNTOUCHED = 0xee
};

/* Every other byte. */
static void pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    CHECK(offset + length <= data->length);
    for (size_t i = 0; i < length; i++)
        ((char *)to)[i] = ((const char *)data->base)[2 * (offset + i)];
}

static void unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    CHECK(offset + length <= data->length);
    for (size_t i = 0; i < length; i++)
        ((char *)data->base)[2 * (offset + i)] = ((const char *)from)[i];
}

static const comm_packer_t spaced = {pack, unpack};

static comm_data_t make(size_t length, bool packed)
{
    return (comm_data_t){memset(job_malloc(2 * length), UNTOUCHED, 2 * length), length, packed ? &spaced : NULL, NULL};
}

static unsigned char *at(comm_data_t data, size_t offset)
{
    return (unsigned char *)data.base + (data.packer ? 2 : 1) * offset;
}

static void fill(comm_data_t data, size_t offset, size_t length, int salt)
{
    for (size_t i = 0; i < length; i++)
        *at(data, offset + i) = job_byte(i, salt);
}

/* The block, and nothing in the rest of its room. */
static void expect(comm_data_t data, size_t offset, size_t length, size_t room, int salt)
{
    unsigned char wrong = 0;

    for (size_t i = 0; i < room; i++)
        wrong |= *at(data, offset + i) ^ (i < length ? job_byte(i, salt) : UNTOUCHED);
    CHECK(!wrong);
}

static void run_and_check(const job_t *job, comm_collective_t kind, size_t length, size_t room)
{
    const bool spreads_in = kind == COMM_COLLECTIVE_SCATTERV || kind == COMM_COLLECTIVE_ALLTOALLV;
    const int root = job->size - 1, blocks = kind == COMM_COLLECTIVE_SCATTERV ? 1 : job->size;
    size_t lengths[RANKS_MAX], rooms[RANKS_MAX], offsets[RANKS_MAX];
    const comm_call_t call = {.collective = kind,
                              .flags = COMM_CALL_AT_MOST,
                              .root = root,
                              .size = kind == COMM_COLLECTIVE_SCATTERV ? room : length,
                              .in = make(job->size * room, job->rank % 2),
                              .out = make(job->size * room, job->rank % 3 == 0),
                              .in_lengths = lengths,
                              .in_offsets = offsets,
                              .out_lengths = rooms,
                              .out_offsets = offsets};

    for (int rank = 0; rank < job->size; rank++) {
        lengths[rank] = length;
        rooms[rank] = room;
        offsets[rank] = rank * room;
        fill(call.in, offsets[rank], length, job->rank + RANKS_MAX * rank);
    }
    OK(comm_collective(job->world, &call));
    for (int rank = 0; rank < blocks && (kind != COMM_COLLECTIVE_GATHERV || job->rank == root); rank++)
        expect(call.out, offsets[rank], length, room,
               (kind == COMM_COLLECTIVE_SCATTERV ? root : rank) + (spreads_in ? RANKS_MAX * job->rank : 0));
    free(call.in.base);
    free(call.out.base);
}

static void short_blocks(const job_t *job)
{
    static const size_t cases[][2] = {{5, 5}, {0, 9}, {7, 20000}, {3000, 3001}, {20000, 50000}};
    static const comm_collective_t kinds[] = {COMM_COLLECTIVE_GATHERV, COMM_COLLECTIVE_SCATTERV,
                                              COMM_COLLECTIVE_ALLGATHERV, COMM_COLLECTIVE_ALLTOALLV};

    for (size_t i = 0; i < JOB_COUNT(cases) * JOB_COUNT(kinds); i++)
        run_and_check(job, kinds[i % 4], cases[i / 4][0], cases[i / 4][1]);
    /* The room takes more slices than the block. */
    for (size_t slices = 0; slices < 2 && job->size <= 3; slices++)
        run_and_check(job, COMM_COLLECTIVE_ALLTOALLV, (slices << 22) + 9000, (slices + 1) << 22);
}

static void result_at_the_start(const job_t *job)
{
    for (size_t round = 0; round < 4; round++) {
        const size_t each = round < 2 ? 3 : 70000;
        size_t counts[RANKS_MAX], total = 0, before = 0;

        for (int rank = 0; rank < job->size; rank++) {
            before = rank == job->rank ? total : before;
            total += counts[rank] = each + rank;
        }
        const bool in_place = job->rank != 1;
        const comm_call_t call = {.collective = COMM_COLLECTIVE_REDUCE_SCATTERV,
                                  .flags = in_place ? COMM_CALL_IN_PLACE : 0,
                                  .type = COMM_UINT8,
                                  .op = COMM_SUM,
                                  .in = make(total, false),
                                  .out = make(total, round % 2 && job->rank % 2 == 0),
                                  .in_lengths = counts};

        fill(in_place ? call.out : call.in, 0, total, 1);
        OK(comm_collective(job->world, &call));
        for (size_t i = 0; i < counts[job->rank]; i++)
            CHECK(*at(call.out, i) == (unsigned char)(job->size * job_byte(before + i, 1)));
        for (size_t i = counts[job->rank]; i < total && in_place; i++)
            CHECK(*at(call.out, i) == job_byte(i, 1));
        free(call.in.base);
        free(call.out.base);
    }
}

/* Each of two sides gets the other's sum, by three calls that are all started at once. */
static void sides(const job_t *job)
{
    const int half = job->size / 2, first = job->rank < half ? 0 : half, members = first ? job->size - half : half;
    const int other = job->rank != first ? COMM_NO_RANK : first ? 0 : half;
    int one = 1, sum = 0, theirs = 0;
    const comm_data_t ours = {&sum, .length = sizeof sum}, result = {&theirs, .length = sizeof theirs};
    const comm_call_t calls[] = {
        {COMM_COLLECTIVE_REDUCE, .type = COMM_INT32, .op = COMM_SUM, .first = first, .members = members, .size = 1,
         .in = {&one, .length = sizeof one}, .out = ours},
        {COMM_COLLECTIVE_EXCHANGE, .sends = &(comm_edge_t){other, ours}, .receives = &(comm_edge_t){other, result},
         .send_count = 1, .receive_count = 1},
        {COMM_COLLECTIVE_BCAST, .first = first, .members = members, .size = sizeof theirs, .out = result}};
    comm_request_t *requests[JOB_COUNT(calls)];

    for (size_t i = 0; i < JOB_COUNT(calls); i++)
        OK(comm_icollective(job->world, &calls[i], &requests[i]));
    OK(comm_wait_all(JOB_COUNT(calls), requests, NULL));
    CHECK(theirs == job->size - members);
}

typedef struct {
    const job_t *job;
    pthread_t thread;
    size_t width;
} keeper_t;

/* Keeps the left element's first half and the right's second, which is associative and does not commute. */
static void keep_ends(const void *left, void *right, size_t count, comm_type_t type, void *arg)
{
    const keeper_t *keeper = arg;

    CHECK(type == COMM_UINT8 && pthread_equal(pthread_self(), keeper->thread));
    CHECK(((uintptr_t)left | (uintptr_t)right) % 16 == 0);
    OK(comm_set_progress_callback(keeper->job->context, NULL, NULL)); /* would hang under the lock */
    for (size_t i = 0; i < count; i++)
        memcpy((char *)right + i * keeper->width, (const char *)left + i * keeper->width, keeper->width / 2);
}

static void in_calls(const job_t *job)
{
    static const size_t cases[][2] = {{16, 1}, {4112, 300}, {5 << 20, 2}};

    for (size_t i = 0; i < JOB_COUNT(cases); i++) {
        const size_t width = cases[i][0], length = width * cases[i][1];
        keeper_t keeper = {job, pthread_self(), width};
        char *memory = job_malloc(length + 1), *bytes = memset(memory + 1, job->rank, length);
        comm_request_t *request;
        comm_op_t op;

        OK(comm_op_create("ends", keep_ends, &keeper, width, COMM_OP_IN_CALLS, &op));
        OK(comm_iallreduce(job->world, bytes, bytes, cases[i][1], COMM_UINT8, op, &request));
        job_sleep(60); /* the service thread's chance */
        OK(comm_wait(&request, NULL));
        for (size_t offset = 0; offset < length; offset += width / 2)
            CHECK(bytes[offset] == (offset % width ? job->size - 1 : 0));
        OK(comm_op_free(op));
        free(memory);
    }
}

static void arguments(const job_t *job)
{
    comm_group_t *world = job->world;
    const size_t twos[RANKS_MAX] = {2, 2, 2, 2, 2, 2, 2, 2};
    char bytes[64];
    const comm_data_t four = {bytes, .length = 4}, many = {bytes + 8, .length = 32};
    const struct {
        comm_call_t call;
        const char *words;
    } cases[] = {
        {{.collective = (comm_collective_t)99}, "99"},
        {{.flags = 4}, "`flags`"},
        {{.label = COMM_CALL_LABELS}, "`label`"},
        {{.first = job->rank + 1, .members = 1}, "must include"},
        {{COMM_COLLECTIVE_BCAST, .root = 1, .first = job->rank, .members = 1}, "root"},
        {{COMM_COLLECTIVE_BCAST, .size = 5, .out = four}, "`out` has 4 bytes"},
        {{COMM_COLLECTIVE_BCAST, .size = 4, .out = {.length = 4}}, "NULL"},
        {{COMM_COLLECTIVE_ALLTOALL, .size = 2, .in = many, .out = {bytes + 9, .length = 32}}, "overlap"},
        {{COMM_COLLECTIVE_ALLGATHERV, .flags = COMM_CALL_IN_PLACE}, "`lengths`"},
        {{COMM_COLLECTIVE_ALLGATHERV, .size = 1, .in = four, .out = many, .out_lengths = twos, .out_offsets = twos},
         "both 1 and 2"},
        {{COMM_COLLECTIVE_EXCHANGE, .send_count = 1}, "NULL"},
        {{COMM_COLLECTIVE_EXCHANGE, .sends = &(comm_edge_t){job->size, four}, .send_count = 1}, "no rank"},
        {{COMM_COLLECTIVE_EXCHANGE, .sends = &(comm_edge_t){job->rank, four}, .send_count = 1}, "to itself"},
    };

    REFUSED(comm_collective(world, NULL), COMM_ERR_INVALID, "`call`");
    REFUSED(comm_icollective(world, &cases[0].call, NULL), COMM_ERR_INVALID, "`request`");
    for (size_t i = 0; i < JOB_COUNT(cases); i++)
        REFUSED(comm_collective(world, &cases[i].call), COMM_ERR_INVALID, cases[i].words);
    /* A described call matches a plain one, unless it has a label. */
    OK(job->rank ? comm_barrier(world) : comm_collective(world, &(comm_call_t){COMM_COLLECTIVE_BARRIER}));
    REFUSED(comm_collective(world, &(comm_call_t){.label = job->rank ? 0 : 7}), COMM_ERR_MISMATCH,
            "barrier with label 7");
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"short_blocks", short_blocks, false},
                                       {"result_at_the_start", result_at_the_start, false},
                                       {"sides", sides, false},
                                       {"in_calls", in_calls, false},
                                       {"arguments", arguments, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
