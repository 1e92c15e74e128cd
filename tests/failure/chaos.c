/* Jobs whose fate is drawn from the seed in the second argument: deaths at any moment, and delays around finalize. */
#include "failure/board.h"

enum {
    ROUNDS = 3,
    LONG = 600 << 10,
    SUMMED = 30000,
    MOST = 16
};

typedef enum {
    AT_START,
    AT_EXCHANGE,
    AT_PUT,
    AT_COLLECTIVE,
    AT_AGREE,
    AT_FINALIZE,
    AT_RECOVERY, /* from here on, reached only after another death */
    AT_SHRINK,
    AT_NO_POINT
} point_t;

static uint64_t state;
static struct {
    point_t point;
    int round;
    long delay;
} doom = {.point = AT_NO_POINT};
static char out[LONG], in[LONG], exposed[LONG];
static comm_key_t keys[MOST];

static unsigned draw(unsigned bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state ^ state >> 29) * 0xbf58476d1ce4e5b9U >> 33) % bound;
}

/* Every rank makes the same draws. Up to three die, the later ones mostly while recovering from the first. */
static void cast_lots(const job_t *job)
{
    const int first = (int)draw(job->size), victims = 1 + (int)draw(3);

    for (int i = 0; i < victims; i++) {
        const point_t point = i && draw(3) ? AT_RECOVERY + draw(2) : draw(AT_RECOVERY);
        const int round = point == AT_START || point >= AT_FINALIZE ? 0 : (int)draw(2);
        const long delay = draw(1U << (4 + draw(9)));
        if ((first + i) % job->size == job->rank)
            doom.point = point, doom.round = round, doom.delay = delay;
    }
}

static void pass(point_t point, int round)
{
    if (point == doom.point && round >= doom.round) {
        doom.point = AT_NO_POINT;
        die_in(doom.delay);
    }
}

static bool went_well(comm_status_t status)
{
    CHECK(status == COMM_OK || status == COMM_ERR_PEER_FAILED || status == COMM_ERR_REVOKED);
    if (status != COMM_OK)
        report_delay();
    return status == COMM_OK;
}

static bool work(const job_t *job, comm_group_t *group, int round)
{
    static int32_t sums[SUMMED];
    const int rank = comm_rank(group), size = comm_size(group);
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    const size_t length = round == 1 ? LONG / 100 : LONG, count = round == 1 ? 1 : SUMMED;
    const int owner = comm_group_translate(group, next, job->world);

    job_fill(out, length, rank + round);
    pass(AT_EXCHANGE, round);
    if (!went_well(comm_sendrecv(group, next, 0, out, length, previous, 0, in, length, NULL)))
        return false;
    CHECK(job_filled(in, length, previous + round));
    if (!went_well(comm_sendrecv(group, previous, 1, &keys[job->rank], sizeof *keys, next, 1, &keys[owner],
                                 sizeof *keys, NULL)))
        return false;
    pass(AT_PUT, round);
    if (!went_well(comm_put(job->context, &keys[owner], 0, out, length)))
        return false;
    for (size_t i = 0; i < count; i++)
        sums[i] = 1;
    pass(AT_COLLECTIVE, round);
    if (!went_well(comm_allreduce(group, sums, sums, count, COMM_INT32, COMM_SUM)))
        return false;
    for (size_t i = 0; i < count; i++)
        CHECK(sums[i] == size);
    return true;
}

/* The first to get a verdict posts it, and the others must have the same. */
static void compare(uint64_t verdict)
{
    static size_t turn;
    uint64_t posted = 0;

    CHECK(turn < BOARD_TURNS);
    CHECK(atomic_compare_exchange_strong(&board()->verdicts[turn++], &posted, verdict + 1) || posted == verdict + 1);
}

static comm_group_t *shrink(const job_t *job, comm_group_t *group)
{
    comm_group_t *survivors;
    uint64_t members = 0;

    OK(comm_group_shrink(group, &survivors));
    if (group != job->world)
        OK(comm_group_free(group));
    for (int rank = 0; rank < comm_size(survivors); rank++)
        members |= 1U << comm_group_translate(survivors, rank, job->world);
    compare(members);
    return survivors;
}

static void deaths(const job_t *job)
{
    comm_group_t *group = job->world;
    comm_region_t *region;

    CHECK(job->size > 4 && job->size <= MOST);
    cast_lots(job);
    OK(comm_region_register(job->context, exposed, LONG, COMM_ACCESS_WRITE, &region));
    keys[job->rank] = comm_region_key(region);
    board_meet(job);
    pass(AT_START, 0);
    for (int round = 0; round < ROUNDS;) {
        uint64_t well = work(job, group, round);
        if (!well) {
            pass(AT_RECOVERY, 0);
            OK(comm_group_revoke(group));
        }
        pass(AT_AGREE, round);
        OK(comm_group_agree(group, &well));
        compare(well);
        if (well) {
            round++;
        } else {
            pass(AT_SHRINK, 0);
            group = shrink(job, group);
        }
    }
    pass(AT_FINALIZE, 0);
}

static void dawdle(void)
{
    if (draw(2))
        usleep(draw(1U << (6 + draw(9))));
}

/* Each rank leaves at a time of its own, with work undone. A receive gets what was sent, or hears that none will be. */
static void partings(const job_t *job)
{
    const bool talks = draw(4);
    comm_request_t *request;

    state += job->rank;
    dawdle();
    if (talks) {
        const comm_status_t sent = comm_send(job->world, job->next, 1, &job->rank, sizeof job->rank);
        CHECK(sent == COMM_OK || sent == COMM_ERR_PEER_CLOSED);
        dawdle();
        int rank = -1;
        if (draw(2))
            CHECK(comm_recv(job->world, job->previous, 1, &rank, sizeof rank, NULL) == COMM_OK &&
                  rank == job->previous);
        if (job->rank > 0 && draw(2))
            CHECK(comm_recv(job->world, (int)draw(job->rank), 2, NULL, 0, NULL) == COMM_ERR_PEER_CLOSED);
    }
    if (draw(2))
        OK(comm_isend(job->world, (int)draw(job->size), 3, out, LONG, &request));
    if (draw(2))
        OK(comm_irecv(job->world, COMM_ANY_SOURCE, 3, in, LONG, &request));
    if (draw(4) == 0)
        OK(comm_ibarrier(job->world, &request));
    dawdle();
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"deaths", deaths, false}, {"partings", partings, false}};

    CHECK(argc == 3);
    state = strtoull(argv[2], NULL, 10);
    return board_main(argc, argv, cases, JOB_COUNT(cases));
}
