/* Tagged messages between real ranks. */
#include <malloc.h>
#include <sys/mman.h>

#include "job.h"

static void lengths(const job_t *job)
{
    const size_t most = ((size_t)4 << 20) + 1;
    char *out = job_malloc(most);
    char *in = job_malloc(most + 1);
    comm_info_t info;

    for (size_t base = 1; base < most; base *= 2) {
        for (size_t length = base - 1; length <= base + 1; length++) {
            job_fill(out, length, length + job->rank);
            in[length] = 42;
            OK(comm_sendrecv(job->world, job->next, length, out, length, job->previous, COMM_ANY_TAG, in, most, &info));
            CHECK(info.source == job->previous && info.tag == length && info.length == length &&
                  info.status == COMM_OK);
            CHECK(job_filled(in, length, length + job->previous) && in[length] == 42);
        }
    }
    free(out);
    free(in);
}

/* Long enough for the lock to become biased and the rings to wrap, with every short length. */
static void stream(const job_t *job)
{
    char buffer[200];
    comm_info_t info;

    for (size_t round = 0; round < 6; round++) {
        for (size_t i = 0; i < 2000; i++) {
            job_fill(buffer, i % 200, i);
            OK(comm_send(job->world, job->next, i, buffer, i % 200));
        }
        for (size_t i = 0; i < 2000; i++) {
            OK(comm_recv(job->world, round % 3 ? job->previous : COMM_ANY_SOURCE, round % 2 ? i : COMM_ANY_TAG, buffer,
                         sizeof buffer, &info));
            CHECK(info.tag == i && info.length == i % 200 && job_filled(buffer, i % 200, i));
        }
    }
}

static void truncation(const job_t *job)
{
    const size_t sizes[][2] = {{8, 0},        {8, 7},         {5000, 33},      {300000, 0},
                               {300000, 100}, {300000, 8192}, {300000, 299999}};
    char *out = job_malloc(300000);
    char *in = job_malloc(300000);
    comm_request_t *send;
    comm_info_t info;

    job_fill(out, 300000, 1);
    for (size_t i = 0; i < JOB_COUNT(sizes); i++) {
        memset(in, 0, 300000);
        OK(comm_isend(job->world, job->next, 1, out, sizes[i][0], &send));
        REFUSED(comm_recv(job->world, job->previous, 1, in, sizes[i][1], &info), COMM_ERR_TRUNCATED, "buffer only");
        OK(comm_wait(&send, NULL));
        CHECK(info.length == sizes[i][0] && info.status == COMM_ERR_TRUNCATED && job_filled(in, sizes[i][1], 1));
        for (size_t at = sizes[i][1]; at < 300000; at++)
            CHECK(in[at] == 0);
    }
    free(out);
    free(in);
}

static void masks(const job_t *job)
{
    const uint64_t tags[] = {0x0101, 0x0202, 0x0301, UINT64_MAX - 1};
    comm_request_t *request;
    comm_info_t info;
    uint64_t got;

    for (size_t i = 0; i < JOB_COUNT(tags); i++)
        OK(comm_send(job->world, job->next, tags[i], &tags[i], sizeof tags[i]));
    OK(comm_recv_masked(job->world, job->previous, 0xaa02, 0xff, &got, sizeof got, &info));
    CHECK(got == 0x0202 && info.tag == 0x0202);
    OK(comm_irecv_masked(job->world, COMM_ANY_SOURCE, UINT64_MAX, (uint64_t)1 << 63, &got, sizeof got, &request));
    OK(comm_wait(&request, &info));
    CHECK(got == UINT64_MAX - 1 && info.source == job->previous);
    OK(comm_recv_masked(job->world, job->previous, 1, 0xff, &got, sizeof got, NULL));
    CHECK(got == 0x0101);
    OK(comm_recv_masked(job->world, job->previous, 0, 0, &got, sizeof got, NULL));
    CHECK(got == 0x0301);
}

static void probes(const job_t *job)
{
    const size_t sizes[] = {0, 100, 1000000};
    comm_request_t *send;
    comm_info_t info;
    void *out;
    void *in = &info;

    CHECK(comm_probe(comm_self(job->context), COMM_ANY_SOURCE, COMM_ANY_TAG, 0, &info) == COMM_PENDING);
    const double start = comm_time();
    CHECK(comm_recv_alloc(comm_self(job->context), 0, 1, 20, &in, &info) == COMM_PENDING && in == &info);
    CHECK(comm_time() - start >= 0.02);
    for (size_t i = 0; i < JOB_COUNT(sizes); i++) {
        OK(comm_alloc(job->context, sizes[i], &out));
        job_fill(out, sizes[i], i);
        OK(comm_isend(job->world, job->next, i, out, sizes[i], &send));
        OK(comm_probe(job->world, COMM_ANY_SOURCE, COMM_ANY_TAG, -1, &info));
        CHECK(info.source == job->previous && info.tag == i && info.length == sizes[i]);
        OK(comm_recv_alloc(job->world, job->previous, COMM_ANY_TAG, 0, &in, &info));
        CHECK(info.length == sizes[i] && job_filled(in, sizes[i], i));
        OK(comm_wait(&send, NULL));
        comm_free(job->context, in);
        comm_free(job->context, out);
    }
}

static void self_and_nobody(const job_t *job)
{
    comm_group_t *self = comm_self(job->context);
    comm_request_t *request;
    comm_info_t info;
    int value = 0;

    CHECK(comm_rank(self) == 0 && comm_size(self) == 1 && comm_group_translate(self, 0, job->world) == job->rank);
    CHECK(comm_group_translate(job->world, job->next, self) == (job->size == 1 ? 0 : COMM_NO_RANK));
    OK(comm_irecv(self, COMM_ANY_SOURCE, 1, &value, sizeof value, &request));
    OK(comm_send(job->world, job->rank, 1, &(int){1}, sizeof value));
    OK(comm_send(self, 0, 1, &(int){2}, sizeof value));
    OK(comm_wait(&request, &info));
    CHECK(value == 2 && info.source == 0);
    OK(comm_recv(job->world, job->rank, 1, &value, sizeof value, NULL));
    CHECK(value == 1);
    OK(comm_send(job->world, COMM_NO_RANK, 1, &value, sizeof value));
    OK(comm_recv(job->world, COMM_NO_RANK, 1, &value, sizeof value, &info));
    CHECK(info.source == COMM_NO_RANK && info.length == 0 && value == 1);
    OK(comm_probe(job->world, COMM_NO_RANK, 1, -1, &info));
}

static void bad_input(const job_t *job)
{
    comm_request_t *request = NULL;
    comm_lane_info_t lane;
    size_t count;
    char data[8] = {0};
    void *memory = NULL;

    REFUSED(comm_send(NULL, 0, 1, data, 1), COMM_ERR_INVALID, "comm_send: `group` is NULL");
    REFUSED(comm_send(job->world, job->size, 1, data, 1), COMM_ERR_INVALID, "in the world group, which has");
    REFUSED(comm_send(job->world, COMM_ANY_SOURCE, 1, data, 1), COMM_ERR_INVALID, "no rank -1");
    REFUSED(comm_send(job->world, 0, COMM_ANY_TAG, data, 1), COMM_ERR_INVALID, "reserved");
    REFUSED(comm_send(job->world, 0, 1, data, (size_t)-1), COMM_ERR_INVALID, "negative");
    REFUSED(comm_isend(job->world, 0, 1, NULL, 1, &request), COMM_ERR_INVALID, "NULL");
    REFUSED(comm_isend(job->world, 0, 1, data, 1, NULL), COMM_ERR_INVALID, "`request`");
    REFUSED(comm_recv(job->world, -3, 1, data, 1, NULL), COMM_ERR_INVALID, "no rank -3");
    REFUSED(comm_irecv(job->world, 0, 1, NULL, 1, &request), COMM_ERR_INVALID, "NULL");
    REFUSED(comm_irecv(job->world, 0, 1, data, 1, NULL), COMM_ERR_INVALID, "`request`");
    REFUSED(comm_irecv_masked(job->world, 0, COMM_ANY_TAG, UINT64_MAX, data, 1, &request), COMM_ERR_INVALID, "mask");
    REFUSED(comm_sendrecv(job->world, 0, 1, data, 8, 0, 1, data + 7, 1, NULL), COMM_ERR_INVALID, "overlap");
    REFUSED(comm_probe(job->world, job->size, 1, 0, NULL), COMM_ERR_INVALID, "comm_probe");
    REFUSED(comm_recv_alloc(job->world, 0, 1, 0, NULL, NULL), COMM_ERR_INVALID, "`buffer`");
    REFUSED(comm_alloc(job->context, (size_t)1 << 60, &memory), COMM_ERR_NO_MEMORY, "comm_alloc");
    REFUSED(comm_alloc(NULL, 1, &memory), COMM_ERR_INVALID, "`context`");
    REFUSED(comm_lanes(job->world, -1, 1, &lane, &count), COMM_ERR_INVALID, "no rank");
    REFUSED(comm_group_free(job->world), COMM_ERR_INVALID, "world");
    REFUSED(comm_wait(NULL, NULL), COMM_ERR_INVALID, "`request`");
    REFUSED(comm_wait_all(1, NULL, NULL), COMM_ERR_INVALID, "`requests`");
    REFUSED(comm_wait_any(1, &request, 0, NULL, NULL), COMM_ERR_INVALID, "`index`");
    REFUSED(comm_cancel(NULL), COMM_ERR_INVALID, "`request`");
    REFUSED(comm_progress(NULL), COMM_ERR_INVALID, "`context`");
    REFUSED(comm_init(NULL, NULL), COMM_ERR_INVALID, "`context`");
    REFUSED(comm_finalize(NULL), COMM_ERR_INVALID, "`context`");
    CHECK(!request && !memory && !comm_world(NULL) && comm_size(NULL) == 0);
    OK(comm_sendrecv(job->world, job->next, 1, NULL, 0, job->previous, 1, NULL, 0, NULL));
}

static void lanes(const job_t *job)
{
    comm_lane_info_t found[8];
    char data[2][1000] = {{0}};
    size_t count;
    uint64_t weight = 0;
    uint64_t bytes = 0;

    OK(comm_sendrecv(job->world, job->next, 1, data[0], 1000, job->previous, 1, data[1], 1000, NULL));
    OK(comm_sendrecv(job->world, job->previous, 1, data[0], 1000, job->next, 1, data[1], 1000, NULL));
    OK(comm_lanes(job->world, job->next, 8, found, &count));
    for (size_t i = 0; i < count; i++) {
        CHECK(strcmp(found[i].name, getenv("COMM_LANES") ? "lo" : "shm") == 0);
        weight += found[i].weight;
        bytes += found[i].bytes_sent;
    }
    CHECK(weight == 1 << COMM_WEIGHT_SHIFT && bytes >= 1000);
}

/* `length` bytes in which one small file repeats, but for the last MiB, so that little memory is needed. */
static char *map_repeating(size_t length, size_t period)
{
    const int file = memfd_create("period", 0);
    char *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    CHECK(file >= 0 && ftruncate(file, (off_t)period) == 0 && base != MAP_FAILED);
    for (size_t at = 0; at + period <= length - (1 << 20); at += period)
        CHECK(mmap(base + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
              MAP_FAILED);
    close(file);
    return base;
}

/* The period does not divide 2^32, so an offset that wrapped would show in it, as well as in the tail. */
static void huge(const job_t *job)
{
    const size_t period = (size_t)3 << 20;
    const size_t tail = ((size_t)1 << 20) + 5;
    const size_t length = 1367 * period + tail;
    char *buffer = map_repeating(length, period);
    comm_info_t info;

    if (job->rank == 0) {
        job_fill(buffer, period, 1);
        job_fill(buffer + length - tail, tail, 2);
        OK(comm_send(job->world, 1, 1, buffer, length));
    } else {
        OK(comm_recv(job->world, 0, 1, buffer, length, &info));
        CHECK(info.length == length && length > UINT32_MAX);
        CHECK(job_filled(buffer, period, 1) && job_filled(buffer + length - tail, tail, 2));
    }
    munmap(buffer, length);
}

/* Ten times COMM_UNEXPECTED_LIMIT in short sends, to a rank that lets them pile up before each batch. */
static void flood(const job_t *job)
{
    uint64_t data[8] = {0};
    const size_t before = mallinfo2().uordblks;

    for (uint64_t i = 0; i < 120000; i++) {
        data[7] = i;
        if (job->rank == 0) {
            OK(comm_send(job->world, 1, i, data, sizeof data));
            continue;
        }
        if (i % 30000 == 0) {
            CHECK(comm_probe(job->world, 0, UINT64_MAX - 1, 50, NULL) == COMM_PENDING);
            const struct mallinfo2 now = mallinfo2();
            CHECK(now.uordblks + now.hblkhd <= before + ((size_t)4 << 20));
        }
        OK(comm_recv(job->world, 0, COMM_ANY_TAG, data, sizeof data, NULL));
        CHECK(data[7] == i);
    }
}

/* Nonblocking sends cannot be held back, since the last one may be what the receiver waits for. */
static void unread(const job_t *job)
{
    enum {
        COUNT = 120000
    };
    static comm_request_t *requests[COUNT];
    static uint64_t data[COUNT];
    const struct mallinfo2 before = mallinfo2();

    if (job->rank == 0) {
        for (uint64_t i = 0; i < COUNT; i++) {
            data[i] = i;
            OK(comm_isend(job->world, 1, i, &data[i], sizeof data[i], &requests[i]));
        }
        OK(comm_wait_all(COUNT, requests, NULL));
        return;
    }
    OK(comm_probe(job->world, 0, COUNT - 1, -1, NULL));
    const struct mallinfo2 now = mallinfo2();
    CHECK(now.uordblks + now.hblkhd <= before.uordblks + before.hblkhd + (256 << 10) + (size_t)48 * COUNT);
    for (uint64_t i = COUNT; i-- > 0;)
        OK(comm_irecv(job->world, 0, i, &data[i], sizeof data[i], &requests[i]));
    OK(comm_wait_all(COUNT, requests, NULL));
    for (uint64_t i = 0; i < COUNT; i++)
        CHECK(data[i] == i);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"lengths", lengths, false},     {"stream", stream, false}, {"truncation", truncation, false},
        {"masks", masks, false},         {"probes", probes, false}, {"self_and_nobody", self_and_nobody, false},
        {"bad_input", bad_input, false}, {"lanes", lanes, false},   {"huge", huge, true},
        {"flood", flood, true},          {"unread", unread, true},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
