/* Lists of buffers and strided blocks on real ranks, against a plain enumeration of their bytes. */
#include "job.h"

enum {
    FIELD = 1 << 20,
    MAX_PIECES = 40000
};

static size_t draw(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % bound;
}

/* Blocks that do not overlap, with gaps or without, in either direction. Returns their number. */
static size_t draw_blocks(uint64_t seed, char *field, comm_strided_t *blocks, comm_buffer_t *list)
{
    static const size_t lengths[] = {1, 2, 4, 8, 16, 24, 100, 5000};
    size_t count = 1;

    *blocks = (comm_strided_t){.base = field, .length = lengths[draw(&seed, 8)], .levels = draw(&seed, 4)};
    size_t span = blocks->length;
    for (size_t level = 0; level < blocks->levels; level++) {
        const size_t step = span + draw(&seed, 2) * draw(&seed, level ? 9 : 130);
        const size_t fit = FIELD / (step + 16);
        const size_t repeats = 1 + draw(&seed, fit < 32 ? fit + !fit : 32);
        const bool backward = draw(&seed, 4) == 0;
        blocks->counts[level] = repeats;
        blocks->strides[level] = backward ? -(ptrdiff_t)step : (ptrdiff_t)step;
        blocks->base = (char *)blocks->base + (backward ? step * (repeats - 1) : 0);
        span += step * (repeats - 1);
        count *= repeats;
    }
    for (size_t i = 0; i < count; i++) {
        list[i] = (comm_buffer_t){blocks->base, blocks->length};
        for (size_t level = 0, rest = i; level < blocks->levels; rest /= blocks->counts[level++])
            list[i].base = (char *)list[i].base + (ptrdiff_t)(rest % blocks->counts[level]) * blocks->strides[level];
    }
    return count;
}

/* Sends by one kind of call and receives by another, into blocks of another shape. */
static void exchange(const job_t *job, uint64_t seed)
{
    static char in[FIELD], out[FIELD], expected[FIELD], packed[FIELD];
    static comm_buffer_t from[MAX_PIECES], to[MAX_PIECES], copy[MAX_PIECES];
    comm_strided_t from_blocks, to_blocks;
    comm_request_t *requests[2];
    comm_info_t info = {.status = COMM_PENDING};
    const size_t sent = draw_blocks(seed, in, &from_blocks, from);
    const size_t room = draw_blocks(seed % 4 ? ~seed : seed, out, &to_blocks, to);
    const size_t length = sent * from_blocks.length, capacity = room * to_blocks.length;

    if (!in[1])
        job_fill(in, FIELD, 1);
    memset(out, 0, FIELD);
    memset(expected, 0, FIELD);
    for (size_t i = 0; i < sent; i++)
        memcpy(packed + i * from_blocks.length, from[i].base, from_blocks.length);
    for (size_t at = 0; at < length && at < capacity; at += to_blocks.length)
        memcpy(expected + ((char *)to[at / to_blocks.length].base - out), packed + at,
               length - at < to_blocks.length ? length - at : to_blocks.length);

    if (seed % 3 == 0)
        OK(comm_isend(job->world, job->next, seed, packed, length, &requests[0]));
    else if (seed % 3 == 1)
        OK(comm_isend_strided(job->world, job->next, seed, &from_blocks, &requests[0]));
    else
        OK(comm_isend_list(job->world, job->next, seed, from, sent, &requests[0]));
    memset(&from_blocks, 0, sizeof from_blocks);
    memset(from, 0, sent * sizeof *from);
    requests[1] = NULL;
    if (seed % 5 == 0)
        comm_recv_strided(job->world, job->previous, seed, &to_blocks, &info);
    else if (seed % 5 == 1)
        comm_recv_list(job->world, COMM_ANY_SOURCE, COMM_ANY_TAG, to, room, &info);
    else if (seed % 5 == 2)
        OK(comm_irecv_strided(job->world, job->previous, seed, &to_blocks, &requests[1]));
    else
        OK(comm_irecv_list(job->world, job->previous, seed, memcpy(copy, to, room * sizeof *to), room, &requests[1]));
    memset(copy, 0, room * sizeof *to);
    if (requests[1])
        comm_wait(&requests[1], &info);
    OK(comm_wait(&requests[0], NULL));
    if (info.status != (length > capacity ? COMM_ERR_TRUNCATED : COMM_OK) || info.length != length ||
        memcmp(out, expected, FIELD) != 0) {
        fprintf(stderr, "seed %d\n", (int)seed);
        CHECK(false);
    }
}

static void shapes(const job_t *job)
{
    for (uint64_t seed = 1; seed <= 200; seed++)
        exchange(job, seed);
}

static void edges(const job_t *job)
{
    char text[8] = "";
    comm_group_t *self = comm_self(job->context);
    const comm_buffer_t list[] = {{NULL, 0}, {"ab", 2}, {NULL, 0}, {NULL, 0}, {"cde", 3}, {NULL, 0}};
    comm_strided_t blocks = {.base = "xy", .length = 1, .levels = 2, .counts = {2, 3}, .strides = {1, 0}};
    comm_request_t *request;
    comm_info_t info;

    OK(comm_send_list(self, 0, 1, list, JOB_COUNT(list)));
    OK(comm_recv(self, 0, 1, text, sizeof text, NULL));
    CHECK(strcmp(text, "abcde") == 0);
    OK(comm_send_strided(self, 0, 1, &blocks));
    OK(comm_recv(self, 0, 1, text, sizeof text, NULL));
    CHECK(strcmp(text, "xyxyxy") == 0);
    OK(comm_send_list(self, 0, 1, NULL, 0));
    OK(comm_recv_strided(self, 0, 1, &(comm_strided_t){.length = 8, .levels = 1}, &info));
    CHECK(info.length == 0);
    OK(comm_isend_list(self, COMM_NO_RANK, 1, list, JOB_COUNT(list), &request));
    OK(comm_wait(&request, NULL));

    REFUSED(comm_send_list(self, 0, 1, NULL, 1), COMM_ERR_INVALID, "comm_send_list: `list`");
    REFUSED(comm_send_list(self, 0, 1, &(comm_buffer_t){NULL, 1}, 1), COMM_ERR_INVALID, "buffer 0");
    REFUSED(comm_send_list(self, 0, 1, (comm_buffer_t[]){{text, 2}, {text, SIZE_MAX}}, 2), COMM_ERR_INVALID, "large");
    REFUSED(comm_send_list(self, 1, 1, list, 2), COMM_ERR_INVALID, "no rank 1");
    REFUSED(comm_send_strided(self, 0, 1, NULL), COMM_ERR_INVALID, "blocks");
    blocks.strides[1] = PTRDIFF_MIN;
    REFUSED(comm_recv_strided(self, 0, 1, &blocks, NULL), COMM_ERR_INVALID, "large");
    blocks.levels = 4;
    REFUSED(comm_send_strided(self, 0, 1, &blocks), COMM_ERR_INVALID, "levels");

    /* Finalize frees the copy of a long list. */
    static char bytes[100];
    comm_buffer_t pieces[JOB_COUNT(bytes)];
    for (size_t i = 0; i < JOB_COUNT(bytes); i++)
        pieces[i] = (comm_buffer_t){&bytes[i], 1};
    OK(comm_irecv_list(self, 0, 2, pieces, JOB_COUNT(pieces), &request));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"shapes", shapes, false}, {"edges", edges, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
