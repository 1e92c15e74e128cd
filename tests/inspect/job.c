/* Gathers and stall reports on simulated jobs, whose ranks each wait for one request. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "coll/coll.h"
#include "inspect/capture.h"
#include "inspect/inspector.h"
#include "proto/peer/leave.h"
#include "sim/sim.h"

enum {
    RANKS_MAX = 1024
};

#define STALL SECOND

static struct {
    inspector_t inspector;
    comm_request_t request;
    nanos_t began; /* 0 if it does not wait */
    stall_mark_t mark;
} ranks[RANKS_MAX];

static sim_t *sim;
static int size, reports, reporter;
static char report_text[16384];
static snapshot_t *gathered;

static bool has_new_stall(inspector_t *inspector, nanos_t now)
{
    const int rank = inspector->engine->env.self.rank;

    return ranks[rank].began && ranks[rank].mark != STALL_REPORTED && now >= ranks[rank].began + STALL;
}

static void add_waits(inspector_t *inspector, snapshot_t *snapshot, inspect_frame_t purpose)
{
    const int rank = snapshot->rank;

    if (!ranks[rank].began || ranks[rank].request.status != COMM_PENDING)
        return;
    snapshot->state = RANK_WAITING;
    snapshot->waited = snapshot->taken_at - ranks[rank].began;
    capture_request(snapshot, &ranks[rank].request);
    if (has_new_stall(inspector, snapshot->taken_at))
        snapshot->flags |= SNAPSHOT_NEW_STALL;
    ranks[rank].mark = stall_mark(inspector->engine, ranks[rank].mark, snapshot->waited, purpose);
}

static void report(inspector_t *inspector, const char *text)
{
    reports++;
    reporter = inspector->engine->env.self.rank;
    cr_assert_lt(snprintf(report_text, sizeof report_text, "%s", text), 4096);
}

static void tick(engine_t *engine)
{
    inspector_tick(&ranks[engine->env.self.rank].inspector, sim_now(sim));
}

static void start(uint64_t seed, int count, int per_node)
{
    static const inspector_events_t events = {add_waits, has_new_stall, report};
    sim_config_t config = sim_config(seed, count, per_node);

    config.settings.stall_report = STALL;
    config.settings.log = LOG_WARN;
    config.report_deaths = true;
    sim = sim_create(&config);
    size = count;
    reports = 0;
    memset(ranks, 0, sizeof ranks);
    for (int rank = 0; rank < size; rank++) {
        engine_t *engine = sim_engine(sim, rank);
        cr_assert_eq(coll_init(engine), COMM_OK);
        inspector_init(&ranks[rank].inspector, engine, &events);
        engine->on_tick = tick;
    }
    sim_run_for(sim, MILLISECOND);
}

static void end(void)
{
    for (int rank = 0; rank < size; rank++)
        inspector_destroy(&ranks[rank].inspector);
    sim_destroy(sim);
}

static comm_request_t *begin_wait(int rank)
{
    ranks[rank].began = sim_now(sim);
    request_init(&ranks[rank].request, &sim_engine(sim, rank)->requests);
    return &ranks[rank].request;
}

static void receive(int rank, int source)
{
    message_receive(begin_wait(rank), sim_world(sim, rank), SPACE_USER, source, 7, TAG_EXACT, layout_of(NULL, 0));
}

static void expect_one_report(nanos_t span, const char *words)
{
    sim_run_for(sim, span);
    cr_assert_eq(reports, 1);
    cr_assert(strstr(report_text, words), "%s", report_text);
}

Test(job, a_cycle_of_1024_gets_one_short_report_from_a_tree)
{
    start(1, RANKS_MAX, 16);
    for (int rank = 0; rank < size; rank++)
        receive(rank, (rank + 1) % size);
    expect_one_report(3 * STALL, "10 -> 11 -> (1012 more) -> 0\n");
    cr_assert(strstr(report_text, "1024 ranks: 1024 waiting"));
    for (int rank = 0; rank < size; rank++) {
        int peers = 0;
        LIST_EACH (node, &sim_peek(sim, rank)->peers.all)
            peers++;
        cr_assert_leq(peers, 12);
    }
    end();
}

Test(job, the_one_of_1024_that_never_came_is_named)
{
    start(2, RANKS_MAX, 16);
    for (int rank = 0; rank < size; rank++)
        if (rank != 777)
            coll_start(begin_wait(rank), sim_world(sim, rank), &(coll_call_t){.kind = COLL_BARRIER});
    expect_one_report(2 * STALL, "missing: world rank 777, from barrier");
    cr_assert(strstr(report_text, "world rank 777 holds up 1023 ranks, and waits in no call"), "%s", report_text);
    end();
}

Test(job, wildcards_with_nobody_left_to_send_are_a_deadlock)
{
    start(3, 5, 2);
    for (int rank = 0; rank < size; rank++)
        receive(rank, rank ? 0 : COMM_ANY_SOURCE);
    expect_one_report(25 * STALL, "world rank 0 takes any source, and none is left to send");
    end();
}

/* Ranks 1 to 3 are a group, and rank 0 computes. So does rank 3, the second time. */
Test(job, only_a_member_can_send_to_a_wildcard)
{
    for (int waiting = 3; waiting >= 2; waiting--) {
        start(4, 4, 2);
        for (int rank = 1; rank < size; rank++) {
            engine_t *engine = sim_engine(sim, rank);
            proc_t members[3];
            comm_group_t *group;

            for (int i = 0; i < 3; i++)
                members[i] = env_proc(&engine->env, 1 + i);
            cr_assert_eq(group_create(&engine->groups, 77, &group), COMM_OK);
            cr_assert_eq(group_set_members(group, members, 3), COMM_OK);
            if (rank <= waiting)
                message_receive(begin_wait(rank), group, SPACE_USER, COMM_ANY_SOURCE, 7, TAG_EXACT, layout_of(NULL, 0));
        }
        expect_one_report(3 * STALL, "still waiting");
        cr_assert_eq(strstr(report_text, "deadlock: world rank 1 takes") != NULL, waiting == 3, "%s", report_text);
        end();
    }
}

Test(job, stopped_reporters_are_replaced_and_do_not_repeat_the_report)
{
    for (int stopped = 1; stopped <= 3; stopped++) {
        start(stopped, 21, 1 + stopped);
        for (int rank = 0; rank < size; rank++) {
            if (rank < stopped)
                sim_pause(sim, rank);
            else
                receive(rank, 0);
        }
        expect_one_report(15 * STALL, "behind: world rank 0 holds up");
        cr_assert_eq(reporter, stopped);
        for (int rank = 0; rank < stopped; rank++)
            sim_resume(sim, rank);
        expect_one_report(40 * STALL, "does not answer");
        cr_assert_eq(sim_world(sim, size - 1)->failed, 0);
        end();
    }
}

Test(job, waits_that_begin_apart_share_a_report_and_a_false_alarm_hides_none)
{
    start(4, 9, 3);
    for (int rank = 0; rank < size; rank++) {
        receive(rank, (rank + 1) % size);
        sim_run_for(sim, STALL / 25);
    }
    sim_run_for(sim, STALL / 2);
    cr_assert(gather_post(&ranks[1].inspector.gatherer, 0, (frame_t){.kind = INSPECT_STALLED}, NULL));
    sim_engine(sim, 1);
    sim_run_for(sim, STALL / 20);
    cr_assert(reports == 0 && ranks[size - 1].mark == STALL_SEEN);
    expect_one_report(25 * STALL, "7 -> 8 -> 0\n");
    end();
}

static void keep(void *arg, snapshot_t *snapshots, int count)
{
    (void)arg;
    cr_assert_eq(count, size);
    gathered = snapshots;
}

static bool is_gathered(void *arg)
{
    (void)arg;
    return gathered != NULL;
}

static uint64_t gather_bytes_sent(void)
{
    uint64_t bytes = 0;

    gathered = NULL;
    cr_assert(gather_start(&ranks[0].inspector.gatherer, INSPECT_VIEW, keep, NULL));
    sim_engine(sim, 0);
    cr_assert(sim_run_until(sim, is_gathered, NULL, SECOND));
    for (int rank = 0; rank < size; rank++)
        for (uint32_t lane = 0; lane < gathered[rank].lane_count; lane++)
            bytes += gathered[rank].lanes[lane].bytes_sent;
    free(gathered);
    return bytes;
}

Test(job, asking_does_not_show_as_traffic)
{
    start(5, 6, 2);
    gather_bytes_sent(); /* opens the channels */
    const uint64_t before = gather_bytes_sent();
    cr_assert_eq(gather_bytes_sent(), before);
    end();
}

/* Some stop or die before the gather, and some in the middle of it. */
Test(job, every_rank_that_runs_is_heard_and_none_is_harmed)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        bool stopped[RANKS_MAX] = {0};

        start(seed, 1 + (int)(seed * 7 % 40), 1 + (int)(seed % 5));
        const int root = (int)sim_below(sim, size);
        gathered = NULL;
        cr_assert(gather_start(&ranks[root].inspector.gatherer, INSPECT_VIEW, keep, NULL));
        sim_engine(sim, root);
        for (int i = 0; i < 6; i++) {
            const int rank = (int)sim_below(sim, size);
            if (rank == root || stopped[rank])
                continue;
            stopped[rank] = true;
            (i == 1 ? sim_kill : sim_pause)(sim, rank);
            for (uint64_t steps = sim_below(sim, 40); steps > 0; steps--)
                sim_step(sim);
        }
        cr_assert(sim_run_until(sim, is_gathered, NULL, 20 * SECOND));
        for (int rank = 0; rank < size; rank++) {
            cr_assert(stopped[rank] || snapshot_answered(&gathered[rank]), "seed %d, rank %d", (int)seed, rank);
            cr_assert(gathered[rank].rank == rank && (gathered[rank].state != RANK_LOST || !sim_alive(sim, rank)));
            if (stopped[rank] && sim_alive(sim, rank))
                sim_resume(sim, rank);
        }
        sim_run_for(sim, 35 * SECOND);
        for (int rank = 0; rank < size; rank++)
            cr_assert(!sim_alive(sim, rank) || !member_failed(group_peek(sim_world(sim, root), rank)));
        free(gathered);
        end();
    }
}

/* Finalize reads the last frames after the inspector has gone, so a gather that one started would never be freed. */
Test(job, a_rank_that_is_through_finalize_starts_no_report)
{
    start(1, 2, 2);
    peers_t *peers = &sim_engine(sim, 0)->peers;
    peer_t *stalled = peer_get(peers, env_proc(peers->env, 1));
    const frame_t frame = {.type = FRAME_INSPECT, .kind = INSPECT_STALLED};

    leave_abandon(peers);
    cr_assert_eq(peers->handlers[FRAME_INSPECT].run(&ranks[0].inspector, stalled, &frame, NULL), COMM_OK);
    cr_assert(list_empty(&ranks[0].inspector.gatherer.relays));
    end();
}
