/* The record, its collection and the summary, on simulated ranks. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "profile/collect.h"
#include "profile/record.h"
#include "profile/summary.h"
#include "sim/sim.h"

typedef struct {
    record_t record;
    collect_t collect;
    span_t span;
    comm_request_t send, receive;
    uint64_t in, out;
} rank_t;

typedef struct {
    sim_t *sim;
    int size;
    int next; /* the first rank that is not known to be done */
    rank_t *ranks;
} job_t;

static job_t job_create(uint64_t seed, int size, int per_node)
{
    const sim_config_t config = sim_config(seed, size, per_node);
    job_t job = {sim_create(&config), size, 0, calloc(size, sizeof(rank_t))};

    for (int rank = 0; rank < size; rank++) {
        engine_t *engine = sim_engine(job.sim, rank);
        cr_assert(record_init(&job.ranks[rank].record, engine, 0));
        cr_assert(collect_init(&job.ranks[rank].collect, &engine->peers));
        record_start(&job.ranks[rank].record);
    }
    return job;
}

static void job_destroy(job_t *job)
{
    for (int rank = 0; rank < job->size; rank++) {
        record_destroy(&job->ranks[rank].record);
        collect_destroy(&job->ranks[rank].collect);
    }
    sim_destroy(job->sim);
    free(job->ranks);
}

static void send_on(job_t *job, int rank)
{
    rank_t *self = &job->ranks[rank];

    request_init(&self->send, &sim_engine(job->sim, rank)->requests);
    message_send(&self->send, sim_world(job->sim, rank), SPACE_USER, (rank + 1) % job->size, 0,
                 layout_of(&self->out, sizeof self->out));
}

/* Each rank sends to the next, `slow` a second after the others. */
static void pass_round(job_t *job, int slow)
{
    for (int rank = 0; rank < job->size; rank++) {
        rank_t *self = &job->ranks[rank];
        cr_assert(record_begin(&self->record, &self->span, "a \"call\"", sizeof self->in, true));
        request_init(&self->receive, &sim_engine(job->sim, rank)->requests);
        message_receive(&self->receive, sim_world(job->sim, rank), SPACE_USER,
                        rank % 2 ? COMM_ANY_SOURCE : (rank + job->size - 1) % job->size, 0, TAG_EXACT,
                        layout_of(&self->in, sizeof self->in));
        if (rank != slow)
            send_on(job, rank);
    }
    sim_run_for(job->sim, 100 * MILLISECOND);
    rank_t *victim = &job->ranks[(slow + 1) % job->size];
    cr_assert(record_wait(&victim->record, &victim->receive, true, sim_now(job->sim)));
    sim_run_for(job->sim, SECOND);
    send_on(job, slow);
    for (int rank = 0; rank < job->size; rank++) {
        rank_t *self = &job->ranks[rank];
        cr_assert_eq(sim_wait(job->sim, &self->receive, SECOND), COMM_OK);
        record_wake(&self->record, &self->receive);
        record_end(&self->record, &self->span, 0);
    }
}

static void start_collecting(job_t *job)
{
    for (int rank = 0; rank < job->size; rank++) {
        rank_t *self = &job->ranks[rank];
        if (!sim_alive(job->sim, rank))
            continue;
        sim_engine(job->sim, rank);
        record_stop(&self->record);
        self->collect.parts[rank] = record_pack(&self->record);
        collect_start(&self->collect);
    }
}

static bool all_done(void *arg)
{
    job_t *job = arg;

    while (job->next < job->size && (!sim_alive(job->sim, job->next) || collect_done(&job->ranks[job->next].collect)))
        job->next++;
    return job->next == job->size;
}

static char *text_of_summary(const summary_t *summary, void (*write)(const summary_t *summary, FILE *out))
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    write(summary, out);
    fclose(out);
    return text;
}

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;

    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

Test(profile, a_thousand_ranks_fit_a_screen_and_the_late_one_is_named)
{
    job_t job = job_create(1, 1024, 4);
    summary_t summary;

    pass_round(&job, 700);
    start_collecting(&job);
    cr_assert(sim_run_until(job.sim, all_done, &job, 10 * SECOND));
    cr_assert(summary_init(&summary, 1, job.size, job.ranks[0].collect.parts, true));
    cr_expect_eq(summary.present, 1024);
    cr_expect_eq(summary.total.calls, 1024);
    cr_expect_geq(summary.total.late, SECOND);
    cr_expect_eq(summary.ranks[700].blame, summary.total.late);
    char *text = text_of_summary(&summary, summary_write_text);
    cr_expect(count_of(text, "\n") <= 24 && strstr(text, "others waited for world rank 700 (1 s)"), "%s", text);
    free(text);
    text = text_of_summary(&summary, summary_write_json);
    cr_expect_eq(count_of(text, "\"messages\":1,\"bytes\":8,"), 1024);
    cr_expect(strstr(text, "\"name\":\"a \\\"call\\\"\""));
    free(text);
    summary_destroy(&summary);
    job_destroy(&job);
}

Test(profile, the_lowest_survivor_gets_every_survivors_part)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        job_t job = job_create(seed, 9, 1 + seed % 4);
        int lowest = 0;

        pass_round(&job, seed % 9);
        sim_kill(job.sim, sim_below(job.sim, 9));
        start_collecting(&job);
        for (int steps = sim_below(job.sim, 20); steps; steps--)
            sim_step(job.sim);
        /* A collector that dies once it has released the others takes the report with it. */
        const int victim = sim_below(job.sim, 3);
        if (sim_alive(job.sim, victim) && job.ranks[victim].collect.state == COLLECT_WAITING)
            sim_kill(job.sim, victim);
        cr_assert(sim_run_until(job.sim, all_done, &job, 200 * SECOND), "seed %d", (int)seed);
        while (!sim_alive(job.sim, lowest))
            lowest++;
        for (int rank = 0; rank < job.size; rank++) {
            if (!sim_alive(job.sim, rank))
                continue;
            cr_expect(job.ranks[lowest].collect.parts[rank], "seed %d", (int)seed);
            cr_expect_eq(job.ranks[rank].collect.state, rank == lowest ? COLLECT_RELEASING : COLLECT_RELEASED);
        }
        job_destroy(&job);
    }
}

static void call_for(job_t *job, nanos_t time, bool polls, const comm_request_t *missed)
{
    rank_t *self = &job->ranks[0];

    cr_assert(record_begin(&self->record, &self->span, "call", 0, true));
    self->span.polls = polls;
    if (missed)
        record_miss(&self->record, missed);
    sim_run_for(job->sim, time);
    record_end(&self->record, &self->span, 0);
}

Test(profile, only_a_poll_that_misses_is_put_down_to_a_peer)
{
    static const request_class_t compound_class = {.kind = REQUEST_COMPOUND};
    job_t job = job_create(1, 2, 2);
    rank_t *self = &job.ranks[0];
    const comm_request_t compound = {.type = &compound_class, .status = COMM_PENDING, .operation.part = &self->receive};

    request_init(&self->receive, &sim_engine(job.sim, 0)->requests);
    message_receive(&self->receive, sim_world(job.sim, 0), SPACE_USER, 1, 0, TAG_EXACT, layout_of(NULL, 0));
    call_for(&job, 0, false, &self->receive);
    call_for(&job, SECOND, true, NULL);
    cr_expect_eq(edge_to(&self->record, 1)->late, 0);
    call_for(&job, SECOND, true, &self->receive);
    call_for(&job, SECOND, true, &compound);
    cr_expect_eq(edge_to(&self->record, 1)->late / SECOND, 2);
    job_destroy(&job);
}

/* Rank 0 waits two seconds for each of three ranks, and tests for a fourth for longer than half of that. */
Test(profile, advice_names_no_rank_that_has_caused_under_half_of_the_waiting)
{
    job_t job = job_create(1, 5, 5);
    rank_t *self = &job.ranks[0];
    comm_request_t receives[5];
    part_t *parts[5];
    summary_t summary;

    for (int source = 1; source < 5; source++) {
        request_init(&receives[source], &sim_engine(job.sim, 0)->requests);
        message_receive(&receives[source], sim_world(job.sim, 0), SPACE_USER, source, 0, TAG_EXACT, layout_of(NULL, 0));
    }
    for (int source = 1; source < 4; source++) {
        cr_assert(record_begin(&self->record, &self->span, "wait", 0, true));
        record_wait(&self->record, &receives[source], true, sim_now(job.sim));
        sim_run_for(job.sim, 2 * SECOND);
        record_wake(&self->record, &receives[source]);
        record_end(&self->record, &self->span, 0);
    }
    call_for(&job, 4 * SECOND, true, &receives[4]);
    for (int rank = 0; rank < 5; rank++) {
        record_stop(&job.ranks[rank].record);
        parts[rank] = record_pack(&job.ranks[rank].record);
    }
    cr_assert(summary_init(&summary, 1, 5, parts, true));
    cr_expect(summary.advice_count == 1 && strstr(summary.advice[0], "wait for each other"), "%s", summary.advice[0]);
    summary_destroy(&summary);
    for (int rank = 0; rank < 5; rank++)
        free(parts[rank]);
    job_destroy(&job);
}

Test(profile, a_size_lies_in_its_class)
{
    for (unsigned size_class = 0; size_class < SIZE_CLASSES - 1; size_class++) {
        cr_expect_eq(size_class_of(size_class_max(size_class)), size_class);
        cr_expect_eq(size_class_of(size_class_max(size_class) + 1), size_class + 1);
    }
    cr_expect_eq(size_class_of(UINT64_MAX), SIZE_CLASSES - 1);
}
