#include "coll/hier/team.h"

/* Not UINT64_MAX, which the host gives to a segment that cannot be attached: trying that tells why. */
#define NO_SEGMENT (UINT64_MAX - 1)

/* The word of offers counts them in its low byte. The rest counts changes, so that a release fails if any member has
 * made a call since the word was read. */
#define OFFERS_MASK ((uint64_t)0xff)
#define OFFERS_CHANGE (OFFERS_MASK + 1)
#define OFFERS_RELEASED UINT64_MAX

/* A long call counts towards the next try as one short call for this many bytes. */
#define BYTES_PER_CALL (16 * KIB)

typedef struct {
    uint64_t stamp; /* tells it from another segment of the same name */
    _Atomic uint64_t offers;
    slots_ring_t rings[];
} shared_t;

static shared_t *shared_of(const team_t *team)
{
    return team->segment.base;
}

static size_t segment_length(const team_t *team)
{
    return sizeof(shared_t) + (size_t)team->members.size * sizeof(slots_ring_t);
}

static int group_rank(const team_t *team, int member)
{
    return team->members.ranks[member];
}

/* ---- Sharing out the room ---- */

static void set_alarm(provider_pool_t *pool, nanos_t delay)
{
    if (list_empty(&pool->alarm.link))
        alarm_set(&pool->engine->loop, &pool->alarm, loop_now(&pool->engine->loop) + delay);
}

static void hold(team_t *team)
{
    team->state = SEGMENT_HELD;
    list_append(&team->pool->teams, &team->link);
    team->pool->quota_used += sizeof(slots_ring_t);
    team->pool->mapped += segment_length(team);
    set_alarm(team->pool, TEAM_IDLE);
}

static void detach(team_t *team)
{
    host_t *host = team->pool->engine->env.host;

    host->ops->detach(host, &team->segment);
    team->state = SEGMENT_NONE;
    list_remove(&team->link);
    team->pool->quota_used -= sizeof(slots_ring_t);
    team->pool->mapped -= segment_length(team);
}

static void back_off(team_t *team)
{
    team->wait = team->backoff;
    team->backoff = MIN(2 * team->backoff, TEAM_RETRY_MAX);
}

/* Nobody can release the segment before our offer, so this needs no comparison. */
static void offer(team_t *team)
{
    if (team->state != SEGMENT_HELD || team->stage != TEAM_RESTING)
        return;
    atomic_fetch_add(&shared_of(team)->offers, OFFERS_CHANGE + 1);
    team->state = SEGMENT_OFFERED;
}

/* True if the offered segment had been released, and we have now let go of it. */
static bool follow_release(team_t *team)
{
    if (atomic_load(&shared_of(team)->offers) != OFFERS_RELEASED)
        return false;
    detach(team);
    back_off(team);
    return true;
}

static void withdraw(team_t *team)
{
    uint64_t offers = atomic_load(&shared_of(team)->offers);

    while (offers != OFFERS_RELEASED &&
           !atomic_compare_exchange_weak(&shared_of(team)->offers, &offers, offers + OFFERS_CHANGE - 1))
        continue;
    if (follow_release(team))
        return;
    team->state = SEGMENT_HELD;
    set_alarm(team->pool, TEAM_IDLE);
}

/* The word of offers, if all members have offered the segment and none has slots left to read; else 0. */
static uint64_t releasable(const team_t *team)
{
    const uint64_t offers = atomic_load(&shared_of(team)->offers);

    return (offers & OFFERS_MASK) == (uint64_t)team->members.size && slots_are_level(&team->slots) ? offers : 0;
}

/* The pages go back at once, since the other members may be slow to detach. */
static void release(team_t *team, uint64_t offers)
{
    host_t *host = team->pool->engine->env.host;

    if (atomic_compare_exchange_strong(&shared_of(team)->offers, &offers, OFFERS_RELEASED))
        host->ops->discard(host, (char *)team->segment.base + HOST_PAGE,
                           (segment_length(team) & ~(HOST_PAGE - 1)) - HOST_PAGE);
}

static bool has_room(const team_t *team)
{
    const provider_pool_t *pool = team->pool;
    const size_t quota = pool->engine->env.settings.coll_quota;

    return pool->quota_used + sizeof(slots_ring_t) <= quota &&
           (pool->mapped + segment_length(team)) / 8 <= MAX(TEAM_MAPPED_MAX / 8, quota);
}

/* Releases segments, the least recently used first, until the team has room. */
static bool make_room(const team_t *team)
{
    while (!has_room(team)) {
        team_t *oldest = NULL;
        uint64_t its_offers = 0;

        LIST_EACH (node, &team->pool->teams) {
            team_t *other = CONTAINER_OF(node, team_t, link);
            const uint64_t offers = other->state == SEGMENT_OFFERED ? releasable(other) : 0;

            if (other->state == SEGMENT_OFFERED && !follow_release(other) && offers &&
                (!oldest || other->used < oldest->used)) {
                oldest = other;
                its_offers = offers;
            }
        }
        if (!oldest || has_room(team))
            break;
        release(oldest, its_offers);
    }
    return has_room(team);
}

static void on_alarm(alarm_t *alarm)
{
    provider_pool_t *pool = CONTAINER_OF(alarm, provider_pool_t, alarm);

    LIST_EACH (node, &pool->teams) {
        team_t *team = CONTAINER_OF(node, team_t, link);

        if (team->used <= pool->ticked)
            offer(team);
        /* With no call since the last alarm, the process is asleep in one, and should be left to sleep. */
        if (team->state == SEGMENT_HELD)
            set_alarm(pool, pool->clock == pool->ticked ? 10 * TEAM_IDLE : TEAM_IDLE);
    }
    pool->ticked = pool->clock;
}

/* ---- Mapping a segment ---- */

static void run_step(team_t *team, team_stage_t stage, coll_kind_t kind, void *buffer, size_t length)
{
    const coll_call_t call = {.kind = kind,
                              .in = buffer,
                              .out = buffer,
                              .length = length,
                              .kernel = coll_reduces(kind) ? &team->voting : NULL};

    team->stage = stage;
    executor_begin(team->executor, &call, &team->members);
}

static uint64_t stamp_of(const team_t *team)
{
    return hash_mix(hash_mix(team->executor->sequence->hash, (uint64_t)group_rank(team, 0)),
                    (uint64_t)group_rank(team, 1));
}

static void warn_once(const team_t *team, const char *cause)
{
    if (!team->pool->warned)
        log_line(&team->pool->engine->env.log, LOG_WARN, "collectives on %s go by messages, not shared memory: %s",
                 group_name(team->executor->sequence->group).text, cause);
    team->pool->warned = true;
}

/* The first member creates the segment, and the others attach it. */
static bool map_segment(team_t *team)
{
    host_t *host = team->pool->engine->env.host;

    if (segment_length(team) > host->segment_max) {
        warn_once(team, "kernel.shmmax is too small for their segment");
        return false;
    }
    if (!make_room(team)) {
        /* A first refusal may only mean that another member has yet to notice that a segment is idle. */
        if (team->refused)
            warn_once(team, "other groups in use hold all that COMM_COLL_QUOTA allows");
        return false;
    }
    if ((team->members.rank == 0 ? host->ops->create(host, segment_length(team), true, &team->segment)
                                 : host->ops->attach(host, team->name, &team->segment)) != COMM_OK) {
        warn_once(team, comm_last_error());
        return false;
    }
    hold(team);
    return true;
}

static void create_segment(team_t *team)
{
    const topology_t *topology = &team->pool->topology;

    if (!map_segment(team))
        return;
    if (team->near && topology->place)
        topology->place(topology, team->segment.base, segment_length(team));
    shared_of(team)->stamp = stamp_of(team);
    team->name = team->segment.name;
}

/* Maps the segment, and makes contact with the team, so as to wake its members and to hear if they go. */
static bool join_segment(team_t *team)
{
    if (team->name == NO_SEGMENT || (team->members.rank != 0 && !map_segment(team)))
        return false;
    if (team->segment.length < segment_length(team) || shared_of(team)->stamp != stamp_of(team))
        return false;
    slots_init(&team->slots, shared_of(team)->rings, team->pool->engine, team->members.rank, team->members.size);
    for (int i = 0; i < team->members.size; i++) {
        if (i == team->members.rank)
            continue;
        const member_t *member = group_contact(team->executor->sequence->group, group_rank(team, i));
        if (!member)
            return false;
        peer_connect(member->peer);
        if (!peer_may_be_local(member->peer))
            return false;
        team->slots.peers[i] = member->peer;
    }
    return true;
}

/* ---- Calls ---- */

static void begin_call(team_t *team, const coll_call_t *call)
{
    team->stage = team->state == SEGMENT_HELD ? TEAM_IN_SLOTS : TEAM_BY_MESSAGES;
    if (team->stage == TEAM_IN_SLOTS)
        slots_begin(&team->slots, call, team->executor->sequence->hash);
    else
        executor_begin(team->executor, call, &team->members);
}

bool team_begin_slowly(team_t *team, const coll_call_t *call)
{
    if (!slots_algorithm(call, team->members.size))
        return false;
    if (team->state == SEGMENT_OFFERED)
        withdraw(team);
    if (team->state == SEGMENT_HELD || team->wait) {
        const size_t weight = 1 + (coll_is_uneven(call->kind) ? 0 : call->length / BYTES_PER_CALL);

        team->wait -= MIN(team->wait, weight);
        begin_call(team, call);
        return true;
    }
    if (!has_room(team))
        LIST_EACH (node, &team->pool->teams)
            offer(CONTAINER_OF(node, team_t, link));
    team->call = call;
    run_step(team, TEAM_SYNCING, COLL_BARRIER, NULL, 0);
    return true;
}

/* After a labelled round, the blocks that did not fit go by an algorithm that sends each one direct. */
static advance_t send_oversized(team_t *team)
{
    const slots_t *slots = &team->slots;
    coll_call_t direct = *slots->call;

    if (slots->mismatched != COMM_NO_RANK) {
        sequence_fail_length(team->executor->sequence, group_rank(team, slots->mismatched), slots->theirs, slots->ours);
        return ADVANCE_MOVED;
    }
    if (!slots->unsent && !slots->unreceived) {
        team->stage = TEAM_RESTING;
        return ADVANCE_DONE;
    }
    team->stage = TEAM_BY_MESSAGES;
    if (direct.kind == COLL_GATHERV && direct.root == slots->rank)
        direct.length = 0; /* its own block is in place by now */
    direct.forced = (uint8_t)choice_named(direct.kind, direct.kind == COLL_ALLTOALLV ? "pairwise" : "linear");
    executor_begin(team->executor, &direct, &team->members);
    team->executor->skip_sends = ~slots->unsent;
    team->executor->skip_receives = ~slots->unreceived;
    return ADVANCE_MOVED;
}

advance_t team_advance_slowly(team_t *team, unsigned spins)
{
    const advance_t result =
        team->stage == TEAM_IN_SLOTS ? slots_advance(&team->slots, spins) : executor_advance(team->executor);

    if (result != ADVANCE_DONE)
        return result;
    switch (team->stage) {
    case TEAM_IN_SLOTS:
        return send_oversized(team);
    case TEAM_RESTING:
    case TEAM_BY_MESSAGES:
        team->stage = TEAM_RESTING;
        return ADVANCE_DONE;
    case TEAM_SYNCING:
        team->name = NO_SEGMENT;
        if (team->members.rank == 0)
            create_segment(team);
        run_step(team, TEAM_NAMING, COLL_BCAST, &team->name, sizeof team->name);
        break;
    case TEAM_NAMING:
        team->vote = join_segment(team);
        run_step(team, TEAM_VOTING, COLL_ALLREDUCE, &team->vote, sizeof team->vote);
        break;
    case TEAM_VOTING:
        team->refused = !team->vote;
        if (team->refused && team->state == SEGMENT_HELD)
            detach(team);
        if (team->refused)
            back_off(team);
        begin_call(team, team->call);
        break;
    }
    return ADVANCE_MOVED;
}

size_t team_awaited(const team_t *team, int ranks[AWAITED_MAX])
{
    size_t count = 0;

    if (team->stage == TEAM_IN_SLOTS)
        for (uint64_t members = slots_awaited(&team->slots); members; members &= members - 1)
            ranks[count++] = group_rank(team, __builtin_ctzll(members));
    return count;
}

void team_init(team_t *team, provider_pool_t *pool, executor_t *executor, subgroup_t members, bool near)
{
    team->pool = pool;
    team->executor = executor;
    team->members = members;
    team->near = near;
    team->backoff = TEAM_RETRY_MIN;
    (void)kernel_select(COMM_UINT8, COMM_BAND, &team->voting);
}

void team_destroy(team_t *team)
{
    direct_end(&team->slots.direct);
    offer(team);
    if (team->state != SEGMENT_NONE)
        detach(team);
}

void team_pool_init(provider_pool_t *pool, engine_t *engine)
{
    *pool = (provider_pool_t){.engine = engine};
    list_init(&pool->teams);
    alarm_init(&pool->alarm, on_alarm);
}

void team_pool_destroy(provider_pool_t *pool)
{
    alarm_clear(&pool->alarm);
}
