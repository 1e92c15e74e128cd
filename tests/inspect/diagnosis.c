/* The hang analysis alone, on made-up snapshots. */
#include <criterion/criterion.h>

#include "inspect/report.h"
#include "sim/sim.h"

enum {
    RANKS = 8
};

/* Sets of ranks are masks. Marks those whose waits can end, until no more can. */
static unsigned slowly_find_free(const snapshot_t *snapshots)
{
    unsigned free_ranks = 0;

    for (int round = 0; round <= RANKS; round++) {
        for (int rank = 0; rank < RANKS; rank++) {
            const snapshot_t *snapshot = &snapshots[rank];
            bool all = true, some = false;

            for (uint32_t i = 0; i < snapshot->awaited.count; i++) {
                const int other = snapshot->awaited.ranks[i];
                const bool can = other == AWAITS_ANYONE ? free_ranks != 0 : other < 0 || free_ranks >> other & 1;
                all &= can;
                some |= can;
            }
            if (!snapshot_waits(snapshot) || snapshot->waited < SECOND || snapshot->flags & SNAPSHOT_MOVING || all ||
                (some && snapshot->flags & SNAPSHOT_ANY))
                free_ranks |= 1U << rank;
        }
    }
    return free_ranks;
}

Test(diagnosis, random_waits_agree_with_a_slow_model)
{
    static snapshot_t snapshots[RANKS];
    int cycles = 0;

    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t state = seed;

        for (int rank = 0; rank < RANKS; rank++) {
            snapshot_t *snapshot = &snapshots[rank];
            snapshot_init(snapshot, rank, sim_draw(&state, 10) ? RANK_WAITING : RANK_RUNNING);
            snapshot->waited = sim_draw(&state, 20) ? SECOND : 0;
            snapshot->flags = (sim_draw(&state, 2) ? SNAPSHOT_ANY : 0) | (sim_draw(&state, 30) ? 0 : SNAPSHOT_MOVING);
            for (uint64_t i = 1 + sim_draw(&state, 2); i > 0; i--)
                rank_set_add(&snapshot->awaited, (int)sim_draw(&state, RANKS + 2) - 2);
        }
        diagnosis_t *diagnosis = diagnose(snapshots, RANKS, SECOND);
        unsigned found = 0;
        for (int rank = 0; rank < RANKS; rank++)
            found |= (unsigned)!diagnosis->ranks[rank].deadlocked << rank;
        cr_assert_eq(found, slowly_find_free(snapshots), "seed %d", (int)seed);
        for (int i = 0, rank = diagnosis->cycle; rank != NOBODY && i < RANKS; i++) {
            rank = diagnosis->ranks[rank].next;
            cr_assert(rank >= diagnosis->cycle && diagnosis->ranks[rank].blocked);
            cr_assert_eq(diagnosis->ranks[rank].deadlocked, diagnosis->ranks[diagnosis->cycle].deadlocked);
        }
        cycles += diagnosis->cycle != NOBODY && diagnosis->ranks[diagnosis->cycle].deadlocked;
        free(diagnosis);
    }
    cr_assert_gt(cycles, 100);
}

/* Rank 1 waits for rank 0, and rank 2 computes. */
static diagnosis_t *diagnose_rank_0(uint32_t flags, rank_set_t awaited)
{
    static snapshot_t snapshots[3];

    snapshot_init(&snapshots[0], 0, RANK_WAITING);
    snapshots[0].flags = flags;
    snapshots[0].awaited = awaited;
    snapshots[0].owner = 1;
    snapshot_init(&snapshots[1], 1, RANK_WAITING);
    rank_set_add(&snapshots[1].awaited, 0);
    snapshot_init(&snapshots[2], 2, RANK_RUNNING);
    return diagnose(snapshots, 3, 0);
}

Test(diagnosis, a_master_that_waits_for_any_worker_is_held_up_by_the_busy_one)
{
    diagnosis_t *diagnosis = diagnose_rank_0(SNAPSHOT_ANY, (rank_set_t){2, {1, 2}});

    cr_assert(diagnosis->cycle == NOBODY && diagnosis->ranks[2].holds_up == 2);
    free(diagnosis);
}

Test(diagnosis, a_slow_access_to_a_blocked_owner_is_no_cycle)
{
    diagnosis_t *diagnosis = diagnose_rank_0(0, (rank_set_t){1, {AWAITS_REGION}});

    cr_assert(diagnosis->cycle == NOBODY && !diagnosis->ranks[0].deadlocked);
    free(diagnosis);
}

/* Rank 0 has not called the first collective, rank 1 waits in it, and rank 2 has gone on to the second. */
Test(diagnosis, only_the_first_collective_that_lacks_a_rank_is_named)
{
    static snapshot_t snapshots[3];

    for (int rank = 0; rank < 3; rank++) {
        snapshot_t *snapshot = &snapshots[rank];
        snapshot_init(snapshot, rank, rank ? RANK_WAITING : RANK_RUNNING);
        snapshot->flags = SNAPSHOT_NEW_STALL;
        snapshot->group_count = 1;
        snapshot->groups[0].id = snapshot->collective.group = 5;
        snapshot->groups[0].collectives = snapshot->collective.number = (uint64_t)rank;
        snapshot->groups[0].needs = AWAITS_UNKNOWN;
    }
    char *text = report_stall(snapshots, 3, 0);
    cr_assert(strstr(text, "missing: world rank 0,") && !strstr(text, "missing: world ranks"), "%s", text);
    free(text);
}

Test(diagnosis, whatever_passes_the_check_gives_a_printable_report)
{
    static snapshot_t snapshots[RANKS];

    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t state = seed;

        for (int rank = 0; rank < RANKS; rank++) {
            snapshot_t *snapshot = &snapshots[rank];
            for (size_t i = 0; i < sizeof *snapshot; i++)
                ((char *)snapshot)[i] = (char)sim_draw(&state, 256);
            cr_assert(!snapshot_check(snapshot, RANKS));
            memcpy(snapshot, &(snapshot_t){.version = SNAPSHOT_VERSION, .rank = rank}, offsetof(snapshot_t, taken_at));
            snapshot->state = sim_draw(&state, RANK_STATES);
            snapshot->flags = SNAPSHOT_NEW_STALL;
            snapshot->call_count = SNAPSHOT_CALLS;
            snapshot->awaited = (rank_set_t){1, {RANKS}};
            snapshot->missing = (rank_set_t){1, {(int)sim_draw(&state, RANKS)}};
            cr_assert(!snapshot_check(snapshot, RANKS));
            snapshot->awaited.ranks[0] = (int)sim_draw(&state, RANKS + 2) - 2;
            cr_assert(snapshot_check(snapshot, RANKS));
        }
        char *text = report_stall(snapshots, RANKS, 0);
        cr_assert(text && !strpbrk(text, "\033\r\b\a\177"));
        free(text);
    }
}
