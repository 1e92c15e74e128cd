/* Groups that their members make alone, on simulated ranks. */
#include "coll/derived/subset.h"

#include <criterion/criterion.h>

#include "coll/rig.h"

enum {
    RANKS_MAX = 256,
    AT_ONCE = 3
};

typedef struct {
    int count, ranks[RANKS_MAX];
    comm_request_t requests[RANKS_MAX], messages[2][RANKS_MAX];
    comm_group_t *groups[RANKS_MAX];
    int heard[RANKS_MAX];
} creation_t;

static sim_t *sim;
static creation_t creations[AT_ONCE];

static void choose_members(creation_t *creation, int size, int count)
{
    memset(creation, 0, sizeof *creation);
    for (int rank = 0; rank < size; rank++) {
        const int at = (int)sim_below(sim, rank + 1);

        creation->ranks[rank] = creation->ranks[at];
        creation->ranks[at] = rank;
    }
    creation->count = count;
}

static void start(creation_t *creation, int member, uint64_t tag)
{
    const int rank = creation->ranks[member];

    request_init(&creation->requests[member], &sim_engine(sim, rank)->requests);
    subset_start(&creation->requests[member], sim_world(sim, rank), tag, creation->ranks, creation->count,
                 &creation->groups[member]);
}

/* Each member sends to the next on the new group, as early as it can. */
static void send_at_once(comm_request_t *request)
{
    creation_t *creation = request->owner;
    const int member = (int)(request - creation->requests), count = creation->count;

    cr_assert_eq(request->status, COMM_OK);
    for (int i = 0; i < 2; i++)
        request_init(&creation->messages[i][member], &sim_engine(sim, creation->ranks[member])->requests);
    message_send(&creation->messages[0][member], creation->groups[member], SPACE_USER, (member + 1) % count, 0,
                 layout_of(&creation->ranks[member], sizeof(int)));
    message_receive(&creation->messages[1][member], creation->groups[member], SPACE_USER, (member + count - 1) % count,
                    0, TAG_EXACT, layout_of(&creation->heard[member], sizeof(int)));
}

static bool all_have_sent(void *unused)
{
    bool all = true;

    (void)unused;
    for (creation_t *creation = creations; creation < creations + AT_ONCE; creation++) {
        for (int member = 0; member < creation->count; member++) {
            comm_request_t *request = &creation->requests[member];

            if (request->status != COMM_PENDING && !request->owner) {
                request->owner = creation;
                send_at_once(request);
            }
            all &= request->owner != NULL;
        }
    }
    return all;
}

Test(subset, several_at_once_in_any_order_give_groups_that_work_at_once)
{
    SIM_EACH_SEED(seed, 30)
    {
        const int size = 1 + (int)(seed % 15);

        sim = rig_create(seed, size);
        choose_members(&creations[0], size, 1 + (int)sim_below(sim, size));
        creations[1] = creations[0];
        choose_members(&creations[2], size, 1 + (int)sim_below(sim, size));
        for (int member = 0; member < size; member++) {
            for (int i = 0; i < AT_ONCE; i++)
                if (member < creations[(i + member) % AT_ONCE].count)
                    start(&creations[(i + member) % AT_ONCE], member, (i + member) % AT_ONCE);
            sim_run_for(sim, sim_below(sim, 50 * MICROSECOND));
        }
        cr_assert(sim_run_until(sim, all_have_sent, NULL, RIG_LIMIT));
        cr_assert_neq(creations[0].groups[0]->id, creations[1].groups[0]->id);
        for (creation_t *creation = creations; creation < creations + AT_ONCE; creation++) {
            cr_assert(sim_wait_all(sim, creation->messages[1], creation->count, RIG_LIMIT));
            for (int member = 0; member < creation->count; member++)
                cr_assert_eq(creation->heard[(member + 1) % creation->count], creation->ranks[member]);
        }
        sim_destroy(sim);
    }
}

Test(subset, only_a_members_death_fails_it_and_nobody_hangs)
{
    SIM_EACH_SEED(seed, 30)
    {
        creation_t *creation = creations;

        sim = rig_create(seed, 9);
        choose_members(creation, 9, 7);
        const int victim = (int)sim_below(sim, 9);
        const bool early = seed % 2;
        for (int member = 0; member < creation->count; member++)
            if (member != victim || !early)
                start(creation, member, 0);
        sim_run_for(sim, sim_below(sim, 300 * MICROSECOND));
        sim_kill(sim, creation->ranks[victim]);
        for (int member = 0; member < creation->count; member++) {
            if (member == victim)
                continue;
            const comm_status_t status = sim_wait(sim, &creation->requests[member], 100 * SECOND);
            if (status == COMM_OK) {
                cr_assert(victim >= creation->count || !early);
                continue;
            }
            cr_assert(status == COMM_ERR_PEER_FAILED || status == COMM_ERR_UNREACHABLE, "status %d", status);
            cr_assert(victim < creation->count && creation->requests[member].source == creation->ranks[victim]);
            cr_assert_eq(map_count(&sim_peek(sim, creation->ranks[member])->groups.by_id), 2);
        }
        sim_destroy(sim);
    }
}

Test(subset, a_member_at_its_limit_fails_it_everywhere)
{
    comm_group_t *filler;

    sim = rig_create(2, 4);
    choose_members(creations, 4, 4);
    for (uint64_t id = 1; group_create(&sim_engine(sim, creations->ranks[3])->groups, id, &filler) == COMM_OK; id++)
        continue;
    for (int member = 0; member < 4; member++)
        start(creations, member, 0);
    for (int member = 0; member < 4; member++) {
        cr_assert_eq(sim_wait(sim, &creations->requests[member], RIG_LIMIT), COMM_ERR_LIMIT);
        cr_assert(creations->requests[member].source == creations->ranks[3] && !creations->groups[member]);
    }
    sim_destroy(sim);
}

Test(subset, takes_logarithmic_time)
{
    nanos_t took[2];

    for (int i = 0; i < 2; i++) {
        const int size = i ? RANKS_MAX : 16;
        const sim_config_t config = sim_config(1, size, 1);

        sim = sim_create(&config);
        choose_members(creations, size, size);
        took[i] = sim_now(sim);
        for (int member = 0; member < size; member++)
            start(creations, member, 0);
        cr_assert(sim_wait_all(sim, creations->requests, size, RIG_LIMIT) && creations->groups[size - 1]);
        took[i] = sim_now(sim) - took[i];
        sim_destroy(sim);
    }
    cr_assert_lt(took[1], 3 * took[0]);
}
