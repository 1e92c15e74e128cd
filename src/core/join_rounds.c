/* One member's way through the rounds of a join. */
#include <stdio.h>
#include <stdlib.h>

#include "coll/coll.h"
#include "coll/derived/split.h"
#include "core/join.h"
#include "proto/card.h"
#include "proto/message.h"

/* How long an old farewell may take before the other side, and the timeout, get a look in. */
#define SETTLE_TIME SECOND

/* What a join is waiting for. */
typedef enum {
    STEP_COPY,
    STEP_SETTLE,
    STEP_GATHER,
    STEP_PARLEY,
    STEP_VERDICT,
    STEP_LETTER,
    STEP_END
} step_t;

typedef struct {
    comm_request_t *request;
    comm_group_t **handle;
    joins_t *joins;
    list_t sibling;
    task_t task;
    alarm_t alarm;
    observer_t observer;

    comm_group_t *group, *side; /* the program's and our copy; NULL once freed */
    bool root, freed, remote;   /* `remote`: some two members share no memory */
    step_t step;
    join_round_t round;
    nanos_t settle_by;
    comm_request_t collective;
    comm_request_t plea; /* to cancel: a member's send, or rank 0's receive */
    bool pleaded;

    parley_t parley;
    roster_t roster;
    join_letter_t *ours, *theirs;
    join_letter_t verdict;
    int status; /* what we have to say in the next round; at the end, the outcome */
    char cause[JOIN_TEXT_MAX];
    _Alignas(join_entry_t) char entry[sizeof(join_entry_t) + ENGINE_ADDRESS_MAX];
} join_t;

static void note(join_t *join, int status, const char *cause)
{
    join->status = status;
    join->cause[0] = '\0';
    if (status < COMM_OK)
        text_append(join->cause, sizeof join->cause, "%s", cause);
}

static void drop_attempt(join_t *join)
{
    parley_hang_up(&join->parley);
    if (join->roster.group)
        group_free(join->roster.group);
    roster_release(&join->roster, join->joins->engine, false);
}

/* Members that are still at it find our copy of the group closed. */
static void stop(join_t *join, int status, const char *cause)
{
    note(join, status, cause);
    join->step = STEP_END;
    drop_attempt(join);
}

static void stop_for(join_t *join, const comm_request_t *failed)
{
    join->request->source = failed->source < 0 ? COMM_NO_RANK : failed->source;
    stop(join, failed->status, request_cause(failed));
}

static void finish(join_t *join)
{
    comm_request_t *request = join->request;

    parley_hang_up(&join->parley);
    task_stop(&join->task);
    alarm_clear(&join->alarm);
    list_remove(&join->observer.link);
    list_remove(&join->sibling);
    if (join->status < COMM_OK)
        request_fail(request, (comm_status_t)join->status, "%s", join->cause);
    else
        request_succeed(request);
    free(join->ours);
    free(join->theirs);
    free(join);
}

static void start_collective(join_t *join, step_t step, coll_kind_t kind, const void *in, void *out, size_t length)
{
    join->step = step;
    coll_start(&join->collective, join->side,
               &(coll_call_t){.kind = kind, .purpose = COLL_FOR_JOIN, .in = in, .out = out, .length = length});
}

static void begin_round(join_t *join, join_round_t round)
{
    join->round = round;
    join->step = STEP_SETTLE;
    join->settle_by = engine_now(join->joins->engine) + SETTLE_TIME;
}

static bool would_use_loopback(const lane_choices_t *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (strcmp(lanes->network[i].name, "lo") == 0)
            return true;
    return lanes->automatic;
}

static void gather(join_t *join)
{
    const engine_t *engine = join->joins->engine;
    const size_t room = join->round == ROUND_CARDS && join->remote ? ENGINE_ADDRESS_MAX : JOIN_TEXT_MAX;
    const size_t stride = sizeof(join_entry_t) + room;
    join_entry_t *entry = (void *)join->entry;

    *entry = (join_entry_t){.status = join->status, .accepting = join->parley.accepting};
    if (join->round == ROUND_MEET && would_use_loopback(&engine->settings.lanes))
        entry->stack = net_identify();
    if (join->status != COMM_OK) {
        memcpy(entry->bytes, join->cause, sizeof join->cause);
    } else if (join->round != ROUND_READY) {
        const size_t length = engine_pack_address(engine, entry->bytes);
        entry->length = (uint16_t)(room == ENGINE_ADDRESS_MAX ? length : sizeof(card_t));
    }
    free(join->ours);
    free(join->theirs);
    join->theirs = NULL;
    join->ours = join->root ? malloc(sizeof *join->ours + (size_t)join->side->size * stride) : NULL;
    if (join->root && !join->ours) {
        stop(join, COMM_ERR_NO_MEMORY, "out of memory for the list of members");
        return;
    }
    if (join->root)
        *join->ours = (join_letter_t){.members = (uint32_t)join->side->size, .stride = (uint32_t)stride};
    start_collective(join, STEP_GATHER, COLL_GATHER, entry, join->root ? join->ours + 1 : NULL, stride);
}

static bool settle(join_t *join)
{
    engine_t *engine = join->joins->engine;

    if (join->status == COMM_OK) {
        const comm_status_t status = roster_settle(&join->roster, engine, join->round);

        if (status == COMM_PENDING && engine_now(engine) < join->settle_by) {
            task_start(engine, &join->task);
            return false;
        }
        note(join, status == COMM_PENDING ? JOIN_AGAIN : status, comm_last_error());
    }
    gather(join);
    return true;
}

static void share_verdict(join_t *join)
{
    start_collective(join, STEP_VERDICT, COLL_BCAST, &join->verdict, &join->verdict, sizeof join->verdict);
}

static bool parley(join_t *join)
{
    nanos_t wake = NEVER;

    if (join->plea.status < COMM_OK) {
        stop_for(join, &join->plea);
        return true;
    }
    join->parley.canceled |= join->pleaded && join->plea.status == COMM_OK;
    if (!parley_advance(&join->parley, join->joins, join->round, join->ours, &join->verdict, &join->theirs, &wake)) {
        alarm_set(join->joins->engine, &join->alarm, wake);
        return false;
    }
    if (join->verdict.status != COMM_OK)
        parley_hang_up(&join->parley);
    share_verdict(join);
    return true;
}

static void obey(join_t *join)
{
    const join_letter_t *verdict = &join->verdict;

    if (verdict->status == JOIN_AGAIN) {
        drop_attempt(join);
        note(join, COMM_OK, "");
        begin_round(join, ROUND_MEET);
    } else if (verdict->status != COMM_OK) {
        stop(join, verdict->status, verdict->text);
    } else if (join->round == ROUND_READY) {
        const comm_status_t status = roster_commit(&join->roster, join->handle);
        stop(join, status, comm_last_error());
    } else if (join->theirs || (join->theirs = malloc(join_letter_size(verdict)))) {
        *join->theirs = *verdict;
        start_collective(join, STEP_LETTER, COLL_BCAST, join->theirs + 1, join->theirs + 1,
                         join_letter_size(verdict) - sizeof *verdict);
    } else {
        stop(join, COMM_ERR_NO_MEMORY, "out of memory for the other side's members");
    }
}

static void read_letter(join_t *join)
{
    const bool first = join->round == ROUND_MEET;
    const comm_status_t status = first ? roster_open(&join->roster, join->side, join->parley.accepting, join->theirs)
                                       : roster_take_cards(&join->roster, join->joins->engine, join->theirs);

    join->remote = !join->theirs->host;
    note(join, status, comm_last_error());
    begin_round(join, first ? ROUND_CARDS : ROUND_READY);
}

/* A member that wants to cancel tells rank 0, so that all end alike. */
static void plead(join_t *join)
{
    if (join->pleaded || !join->side || join->side->size == 1 || !(join->root || join->parley.canceled))
        return;
    join->pleaded = true;
    if (join->root)
        message_receive(&join->plea, join->side, SPACE_USER, COMM_ANY_SOURCE, 0, TAG_EXACT, layout_of(NULL, 0));
    else
        message_send(&join->plea, join->side, SPACE_USER, 0, 0, layout_of(NULL, 0));
}

/* False if it has to wait. */
static bool take_step(join_t *join)
{
    if (join->freed || join->group->revoked) {
        if (!join->freed && join->side)
            group_revoke(join->side);
        stop(join, join->freed ? COMM_ERR_CANCELED : COMM_ERR_REVOKED,
             join->freed ? "the group was freed" : "the group was revoked");
        return true;
    }
    plead(join);
    if (join->collective.status == COMM_PENDING)
        return false;
    if (join->collective.status != COMM_OK) {
        stop_for(join, &join->collective);
        return true;
    }
    switch (join->step) {
    case STEP_COPY:
        begin_round(join, ROUND_MEET);
        break;
    case STEP_SETTLE:
        return settle(join);
    case STEP_GATHER:
        join->step = STEP_PARLEY;
        if (join->root)
            parley_compose(&join->parley, join->joins->engine, join->round, join->ours);
        else
            share_verdict(join);
        break;
    case STEP_PARLEY:
        return parley(join);
    case STEP_VERDICT:
        obey(join);
        break;
    case STEP_LETTER:
        read_letter(join);
        break;
    case STEP_END:
        break;
    }
    return true;
}

static bool run(task_t *task)
{
    join_t *join = CONTAINER_OF(task, join_t, task);
    bool moved = false;

    task_stop(task);
    while (join->step != STEP_END && take_step(join))
        moved = true;
    if (join->step != STEP_END)
        return moved;
    if (join->side)
        group_free(join->side);
    if (join->collective.status == COMM_PENDING || join->plea.status == COMM_PENDING)
        return true;
    /* With no request left, the program need not call us again for long. */
    if (switchboard_flush(&join->joins->board))
        joins_stir(join->joins, NULL);
    finish(join);
    return true;
}

static void resume(join_t *join)
{
    task_start(join->joins->engine, &join->task);
}

static void on_request_end(comm_request_t *request)
{
    resume(request->owner);
}

static void on_alarm(alarm_t *alarm)
{
    resume(CONTAINER_OF(alarm, join_t, alarm));
}

static void on_group_changed(observer_t *observer, comm_group_t *group)
{
    join_t *join = CONTAINER_OF(observer, join_t, observer);

    if (group == join->group)
        resume(join);
}

/* Finalize frees our own groups too, and may not give the task another turn while there are peers. */
static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    join_t *join = CONTAINER_OF(observer, join_t, observer);

    if (group == join->side)
        join->side = NULL;
    if (group == join->roster.group)
        join->roster.group = NULL;
    if (group == join->group) {
        join->group = NULL;
        join->freed = true;
        roster_release(&join->roster, group->engine, false);
        resume(join);
    }
}

static void on_destroyed(observer_t *observer)
{
    join_t *join = CONTAINER_OF(observer, join_t, observer);

    note(join, COMM_ERR_CANCELED, "the context was finalized");
    finish(join);
}

static void cancel(comm_request_t *request)
{
    join_t *join = request->state;

    join->parley.canceled = true;
    resume(join);
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const join_t *join = request->state;
    const comm_request_t *collective = &join->collective;
    char place[LISTENER_ADDRESS_MAX];

    snprintf(text, capacity, "%s, ", request->type->name);
    if (collective->status == COMM_PENDING && join->step != STEP_VERDICT && collective->type->describe) {
        const size_t used = strlen(text);
        collective->type->describe(collective, text + used, capacity - used);
    } else if (join->step == STEP_PARLEY && join->round == ROUND_MEET) {
        const parley_t *parley = &join->parley;
        listener_place_format(parley->listener ? &parley->listener->address.net : &parley->address.net, place);
        text_append(text, capacity, "which needs the other side to %s at %s", parley->accepting ? "connect" : "accept",
                    place);
    } else {
        text_append(text, capacity, "which needs %s", join->root ? "the other side's answer" : "word from rank 0");
    }
}

static const request_class_t accept_class = {"accept", cancel, describe};
static const request_class_t connect_class = {"connect", cancel, describe};

static void adopt(join_t *join, comm_request_t *request)
{
    request_init(request, join->joins->engine);
    request->on_end = on_request_end;
    request->owner = join;
}

void join_start(comm_request_t *request, comm_group_t *group, const parley_t *parley, comm_status_t status,
                comm_group_t **joined)
{
    join_t *join = calloc(1, sizeof *join);

    request_begin(request, parley->accepting ? &accept_class : &connect_class, COMM_NO_RANK, 0);
    if (!join) {
        coll_refuse(request, group);
        return;
    }
    request->state = join;
    join->request = request;
    join->handle = joined;
    join->joins = context_of(group->engine)->joins;
    join->group = group;
    join->root = group->rank == 0;
    join->parley = *parley;
    note(join, status, comm_last_error());
    list_append(&join->joins->pending, &join->sibling);
    task_init(&join->task, run);
    alarm_init(&join->alarm, on_alarm);
    adopt(join, &join->collective);
    adopt(join, &join->plea);
    split_start_copy(&join->collective, group, COLL_FOR_JOIN, &join->side);
    /* After the copy's own observer, which ends its request when the engine goes. */
    join->observer =
        (observer_t){.group_changed = on_group_changed, .group_freed = on_group_freed, .destroyed = on_destroyed};
    engine_observe(group->engine, &join->observer);
}

void joins_stir(joins_t *joins, const listener_t *closed)
{
    LIST_EACH (node, &joins->pending) {
        join_t *join = CONTAINER_OF(node, join_t, sibling);

        if (join->parley.listener == closed)
            join->parley.listener = NULL;
        resume(join);
    }
}
