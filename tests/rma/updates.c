/* Accumulates, scattered accesses and flushes on simulated ranks. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "fixture.h"
#include "proto/rma/access.h"
#include "proto/rma/flush.h"
#include "proto/rma/segment.h"

enum {
    RANKS = 4,
    JOBS = 40,
    RUNS = 400,
    SPAN = 256 << 10
};

typedef struct {
    access_t access;
    comm_access_t what;
    int rank;
    unsigned char *operand, *result, *wanted;
} job_t;

/* A packer for data that lies backwards from `base` on, so that a wrong offset shows. */
static void pack_reversed(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((char *)to)[i] = ((const char *)data->base)[data->length - 1 - offset - i];
}

static void unpack_reversed(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((char *)data->base)[data->length - 1 - offset - i] = ((const char *)from)[i];
}

static const comm_packer_t reversed = {pack_reversed, unpack_reversed};

static unsigned char *byte_of(const comm_data_t *data, size_t index)
{
    return (unsigned char *)data->base + (data->packer ? data->length - 1 - index : index);
}

static void start(access_t *access, sim_t *sim, int rank, const exposed_t *on, const comm_access_t *what)
{
    rma_t *rma = access_prepare(access, sim, rank);

    cr_assert(access_check(rma, what) == COMM_OK, "%s", comm_last_error());
    access_start(rma, &access->request, &on->key, what);
}

/* Runs that do not overlap, some of them backwards or empty, with a multiple of 4 bytes in all. */
static size_t draw_runs(sim_t *sim, comm_blocks_t *runs, size_t *length)
{
    static const size_t longest[] = {3, 9, 600, 70000};
    const size_t most = sim_below(sim, 2) ? 2 : RUNS - 1, block = longest[sim_below(sim, COUNT_OF(longest))];
    size_t count = 0, end = 0;

    for (*length = 0; count < most; count++) {
        comm_blocks_t run = {.length = sim_below(sim, block), .count = sim_below(sim, sim_below(sim, 8) ? 3 : 3000)};
        const size_t step = run.length + sim_below(sim, 5);
        const bool backwards = run.count && sim_below(sim, 2);

        if (end + step * run.count > SPAN - 16)
            break;
        run.offset = (ptrdiff_t)(end + (backwards ? step * (run.count - 1) : 0));
        run.stride = backwards ? -(ptrdiff_t)step : (ptrdiff_t)step;
        runs[count] = run;
        end += step * run.count;
        *length += run.length * run.count;
    }
    runs[count] = (comm_blocks_t){.offset = (ptrdiff_t)end, .length = 4 - *length % 4, .count = 1};
    *length += runs[count].length;
    return count + 1;
}

/* What the access should do, a byte at a time. Its sums are of 32-bit elements. */
static void model(const comm_access_t *what, unsigned char *memory, unsigned char *result)
{
    size_t at = 0;
    unsigned carry = 0;

    for (const comm_blocks_t *run = what->blocks; run < what->blocks + what->block_count; run++) {
        for (size_t i = 0; i < run->count * run->length; i++, at++) {
            unsigned char *place =
                memory + what->offset + run->offset + (ptrdiff_t)(i / run->length) * run->stride + i % run->length;
            result[at] = *place;
            if (what->action == COMM_ACCUMULATE)
                *place = (unsigned char)(carry = *place + *byte_of(&what->operand, at) + (at % 4 ? carry >> 8 : 0));
            else if (what->operand.length)
                *place = *byte_of(&what->operand, at);
        }
    }
}

static void start_job(job_t *job, sim_t *sim, const exposed_t *exposed, unsigned char *mirror)
{
    static comm_blocks_t runs[RUNS];
    const comm_action_t action = (comm_action_t)sim_below(sim, COMM_COMPARE_SWAP);
    const bool reads = action == COMM_GET || action == COMM_FETCH;
    size_t length;

    job->what = (comm_access_t){.action = action,
                                .type = COMM_UINT32,
                                .op = COMM_SUM,
                                .offset = (size_t)job->rank * SPAN + sim_below(sim, 8),
                                .blocks = runs,
                                .block_count = draw_runs(sim, runs, &length)};
    job->operand = malloc(3 * length);
    job->result = job->operand + length;
    job->wanted = job->result + length;
    for (size_t i = 0, salt = sim_random(sim); i < length; i++)
        job->operand[i] = (unsigned char)((i * 0x9e3779b1 + salt) >> 13);
    if (!reads)
        job->what.operand = (comm_data_t){job->operand, length, sim_below(sim, 2) ? &reversed : NULL, NULL};
    if (reads || (action != COMM_PUT && sim_below(sim, 2)))
        job->what.result = (comm_data_t){job->result, length, sim_below(sim, 2) ? &reversed : NULL, NULL};
    model(&job->what, mirror, job->wanted);
    start(&job->access, sim, job->rank, exposed, &job->what);
}

typedef struct {
    sim_t *sim;
    int rank;
    const comm_key_t *key;
    uint64_t mark;
} flush_t;

static bool is_flushed(void *arg)
{
    flush_t *flush = arg;

    return flush_is_over((rma_t *)&sim_peek(flush->sim, flush->rank)->rma, flush->key, &flush->mark);
}

static void flush(sim_t *sim, int rank, const exposed_t *exposed)
{
    flush_t flush = {sim, rank, &exposed->key, 0};

    cr_assert(is_flushed(&flush) || sim_run_until(sim, is_flushed, &flush, PATIENCE));
}

/* Each rank works on a part of its own, with accesses that overlap each other, so any loss, repeat or overtaking shows.
 */
static void run_jobs(uint64_t seed)
{
    static job_t jobs[JOBS];
    const upset_t what = (upset_t)(seed % UPSETS);
    sim_t *sim = two_nodes(seed, RANKS, RNDV_AUTO, (network_t)(seed / UPSETS % NETWORKS));
    exposed_t exposed = expose(sim, 0, (size_t)RANKS * SPAN, sim_below(sim, 2));
    unsigned char *mirror = calloc(RANKS, SPAN);
    const int origin = 1 + (int)sim_below(sim, RANKS - 1);

    for (job_t *job = jobs; job < jobs + JOBS; job++) {
        job->rank = (int)sim_below(sim, RANKS);
        start_job(job, sim, &exposed, mirror);
        sim_step(sim);
    }
    for (uint64_t steps = sim_below(sim, 400); steps > 0; steps--)
        sim_step(sim);
    upset(sim, what, origin, &exposed, (size_t)RANKS * SPAN);
    for (const job_t *job = jobs; job < jobs + JOBS; job++) {
        if (!sim_alive(sim, job->rank))
            continue;
        if (what <= UPSET_KILL_ORIGIN)
            flush(sim, job->rank, &exposed);
        else
            sim_wait(sim, &job->access.request, PATIENCE);
        const comm_status_t status = job->access.request.status;
        size_t wrong = 0;
        cr_assert(status == COMM_OK || status == failure_after(what, job->rank, origin), "ended with %d", status);
        for (size_t i = 0; status == COMM_OK && i < job->what.result.length; i++)
            wrong += *byte_of(&job->what.result, i) != job->wanted[i];
        cr_assert(!wrong, "access %d fetched %zu wrong bytes", (int)(job - jobs), wrong);
    }
    cr_assert(what > UPSET_RESET || memcmp(exposed.base, mirror, (size_t)RANKS * SPAN) == 0);
    cr_assert(what != UPSET_DEREGISTER || all_are(exposed.base, (size_t)RANKS * SPAN, -1));
    cr_assert(sim_finalize(sim, PATIENCE));
    sim_destroy(sim);
    for (const job_t *job = jobs; job < jobs + JOBS; job++) {
        cr_assert(job->access.ends == 1);
        free(job->operand);
    }
    exposed_free(&exposed);
    free(mirror);
}

Test(updates, take_effect_once_and_in_order_whatever_happens)
{
    SIM_EACH_SEED(seed, 48)
    run_jobs(seed);
}

static comm_access_t increment(uint32_t *old)
{
    static uint32_t one = 1;

    return (comm_access_t){.action = COMM_ACCUMULATE,
                           .type = COMM_UINT32,
                           .op = COMM_SUM,
                           .operand = {.base = &one, .length = sizeof one},
                           .result = {.base = old, .length = sizeof *old}};
}

Test(updates, wait_for_a_latch_until_its_holder_dies)
{
    enum {
        EACH = SEGMENT_WINDOW + 10
    };
    static access_t accesses[2][EACH];
    static uint32_t olds[2][EACH];
    sim_t *sim = two_nodes(1, RANKS, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 8, true);

    /* Rank 1 as it is in the middle of an accumulate. Rank 0 maps the region, and rank 2 sends segments. */
    exposed.region->record->latch = sim_peek(sim, 1)->env.host->doorbell;
    for (int i = 0; i < 2 * EACH; i++) {
        const comm_access_t what = increment(&olds[i % 2][i / 2]);
        start(&accesses[i % 2][i / 2], sim, i % 2 * 2, &exposed, &what);
    }
    sim_run_for(sim, 20 * MILLISECOND);
    cr_assert(first_word(&exposed) == 0 && !region_idle(exposed.region));
    sim_kill(sim, 1);
    for (int side = 0; side < 2; side++) {
        flush(sim, 2 * side, &exposed);
        for (int i = 0; i < EACH; i++)
            cr_assert(accesses[side][i].request.status == COMM_OK && (!i || olds[side][i] > olds[side][i - 1]));
    }
    cr_assert(first_word(&exposed) == (uint64_t)2 * EACH);
    sim_destroy(sim);
}

Test(updates, are_flushed_with_puts_that_waited_for_an_address_but_not_with_later_ones)
{
    static char data[MIB];
    sim_config_t config = sim_config(1, 4, 1);
    access_t early, late;

    config.lookup_time = 10 * MILLISECOND;
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose(sim, 0, sizeof data, false);
    flush_t flush = {sim, 2, &exposed.key, 0};

    start_plain_put(&early, sim, 2, &exposed, 0, data, 8);
    while (!is_flushed(&flush) && !flush.mark)
        sim_step(sim);
    start_plain_put(&late, sim, 2, &exposed, 0, data, sizeof data);
    cr_assert(sim_run_until(sim, is_flushed, &flush, PATIENCE));
    cr_assert(early.request.status == COMM_OK && late.request.status == COMM_PENDING);
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(updates, leave_a_card_its_words)
{
    sim_t *sim = two_nodes(1, 2, RNDV_AUTO, NETWORK_CARDS);
    exposed_t exposed = expose_with(sim, 0, 8, false, COMM_ACCESS_READ | COMM_ACCESS_WRITE | COMM_ACCESS_NIC_ATOMICS);
    uint64_t word;
    uint32_t half;
    const comm_access_t narrow = increment(&half);
    const comm_access_t wide = {.action = COMM_FETCH, .type = COMM_INT64, .result = {.base = &word, .length = 8}};
    access_t access;

    for (int rank = 0; rank < 2; rank++) {
        start(&access, sim, rank, &exposed, &wide);
        cr_assert(access.request.status == COMM_ERR_UNSUPPORTED);
        start(&access, sim, rank, &exposed, &narrow);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_OK && half == (uint32_t)rank);
    }
    sim_destroy(sim);
    exposed_free(&exposed);
}

/* A key can be edited to pass its holder's checks, so the owner makes its own. */
Test(updates, are_checked_by_the_owner)
{
    sim_t *sim = two_nodes(1, 2, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 64, false);
    region_key_t key = region_key_read(&exposed.key);
    uint32_t old = 7;
    comm_access_t what = increment(&old);
    access_t access;

    key.length = MIB;
    key.check = region_key_check(&key);
    memcpy(&exposed.key, &key, sizeof key);
    what.blocks = &(comm_blocks_t){.length = 2, .count = 2, .stride = 63};
    what.block_count = 1;
    start(&access, sim, 1, &exposed, &what);
    cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_ERR_ACCESS && all_are(exposed.base, 64, 0) && old == 7);

    const peer_t *origin = peer_find(&sim_engine(sim, 0)->peers, sim_peek(sim, 1)->env.self);
    const segment_header_t body[4] = {{.length = 9, .run_count = 1}};
    for (frame_t frame = {.type = FRAME_ACCESS, .id = key.id}; frame.kind <= SEGMENT_PART + 1; frame.kind++)
        for (frame.length = 0; frame.length <= sizeof body; frame.length += 8)
            cr_assert(channel_deliver(origin->channel, &frame, body) == COMM_ERR_INVALID);
    sim_destroy(sim);
    exposed_free(&exposed);
}
