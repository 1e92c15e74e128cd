#include "core/join/rounds.h"

#include <stdio.h>
#include <stdlib.h>

#include "coll/coll.h"
#include "coll/derived/split.h"
#include "core/join/members.h"
#include "proto/channel/address.h"
#include "proto/tag/message.h"

/* How long to wait for a peer of an earlier join to leave. Then the join starts again, which lets a timeout act. */
#define RENEW_TIME SECOND

/* What a join is waiting for. */
typedef enum {
    STEP_COPY,      /* the private copy of the group */
    STEP_RENEW,     /* peers of an earlier join, to leave */
    STEP_GATHER,    /* the entries of our side */
    STEP_HANDSHAKE, /* only rank 0: the other side's message */
    STEP_RESULT,    /* the broadcast of the round's result */
    STEP_MEMBERS,   /* the broadcast of the other side's entries */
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
    nanos_t renew_by;
    comm_request_t collective;
    comm_request_t cancel; /* a member's send that asks to cancel, or rank 0's receive for it */
    bool cancel_posted;

    handshake_t handshake;
    member_list_t members;
    join_message_t *ours, *theirs;
    join_message_t result;
    int status; /* what we report in the next round; at the end, the outcome */
    char cause[JOIN_TEXT_MAX];
    _Alignas(join_entry_t) char entry[sizeof(join_entry_t) + ADDRESS_MAX];
} join_t;

static void set_status(join_t *join, int status, const char *cause)
{
    join->status = status;
    join->cause[0] = '\0';
    if (status < COMM_OK)
        text_append(join->cause, sizeof join->cause, "%s", cause);
}

static void drop_attempt(join_t *join)
{
    handshake_hang_up(&join->handshake);
    if (join->members.group)
        group_free(join->members.group);
    member_list_release(&join->members, join->joins->engine, false);
}

/* Members that have not stopped yet will find that we have freed our copy of the group. */
static void stop(join_t *join, int status, const char *cause)
{
    set_status(join, status, cause);
    join->step = STEP_END;
    drop_attempt(join);
}

static void stop_for(join_t *join, const comm_request_t *failed)
{
    join->request->source = failed->source < 0 ? COMM_NO_RANK : failed->source;
    join->request->counted_in = failed->counted_in;
    stop(join, failed->status, request_cause(failed));
}

static void finish(join_t *join)
{
    comm_request_t *request = join->request;

    handshake_hang_up(&join->handshake);
    task_stop(&join->task);
    alarm_clear(&join->alarm);
    list_remove(&join->observer.link);
    list_remove(&join->sibling);
    if (join->status < COMM_OK)
        request_fail_in(request, request->source >= 0 ? request->counted_in : COUNTED_UNKNOWN,
                        (comm_status_t)join->status, "%s", join->cause);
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
    join->step = STEP_RENEW;
    join->renew_by = loop_now(&join->joins->engine->loop) + RENEW_TIME;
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
    const size_t room = join->round == ROUND_ADDRESSES && join->remote ? ADDRESS_MAX : JOIN_TEXT_MAX;
    const size_t stride = sizeof(join_entry_t) + room;
    join_entry_t *entry = (void *)join->entry;

    *entry = (join_entry_t){.status = join->status, .accepting = join->handshake.accepting};
    if (join->round == ROUND_MEET && would_use_loopback(&engine->env.settings.lanes))
        entry->stack = net_identify();
    if (join->status != COMM_OK) {
        memcpy(entry->bytes, join->cause, sizeof join->cause);
    } else if (join->round != ROUND_READY) {
        const size_t length = peers_pack_address(&engine->peers, entry->bytes);
        entry->length = (uint16_t)(room == ADDRESS_MAX ? length : sizeof(address_t));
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
        *join->ours = (join_message_t){.members = (uint32_t)join->side->size, .stride = (uint32_t)stride};
    start_collective(join, STEP_GATHER, COLL_GATHER, entry, join->root ? join->ours + 1 : NULL, stride);
}

static bool renew_peers(join_t *join)
{
    engine_t *engine = join->joins->engine;

    if (join->status == COMM_OK) {
        const comm_status_t status = member_list_renew_peers(&join->members, engine, join->round);

        if (status == COMM_PENDING && loop_now(&engine->loop) < join->renew_by) {
            task_start(&engine->loop, &join->task);
            return false;
        }
        set_status(join, status == COMM_PENDING ? JOIN_AGAIN : status, comm_last_error());
    }
    gather(join);
    return true;
}

static void broadcast_result(join_t *join)
{
    start_collective(join, STEP_RESULT, COLL_BCAST, &join->result, &join->result, sizeof join->result);
}

static bool advance_handshake(join_t *join)
{
    nanos_t wake = NEVER;

    if (join->cancel.status < COMM_OK) {
        stop_for(join, &join->cancel);
        return true;
    }
    join->handshake.canceled |= join->cancel_posted && join->cancel.status == COMM_OK;
    /* An accept with a timeout of 0 must see the clients that wait in the kernel. */
    if (join->handshake.accepting && !join->handshake.connection)
        joins_poll(join->joins);
    if (!handshake_advance(&join->handshake, join->round, join->ours, &join->result, &join->theirs, &wake)) {
        alarm_set(&join->joins->engine->loop, &join->alarm, wake);
        return false;
    }
    if (join->result.status != COMM_OK)
        handshake_hang_up(&join->handshake);
    broadcast_result(join);
    return true;
}

static void apply_result(join_t *join)
{
    const join_message_t *result = &join->result;

    if (result->status == JOIN_AGAIN) {
        drop_attempt(join);
        set_status(join, COMM_OK, "");
        begin_round(join, ROUND_MEET);
    } else if (result->status != COMM_OK) {
        stop(join, result->status, result->text);
    } else if (join->round == ROUND_READY) {
        const comm_status_t status = member_list_commit(&join->members, join->handle);
        stop(join, status, comm_last_error());
    } else if (join->theirs || (join->theirs = malloc(join_message_size(result)))) {
        *join->theirs = *result;
        start_collective(join, STEP_MEMBERS, COLL_BCAST, join->theirs + 1, join->theirs + 1,
                         join_message_size(result) - sizeof *result);
    } else {
        stop(join, COMM_ERR_NO_MEMORY, "out of memory for the other side's members");
    }
}

static void take_members(join_t *join)
{
    const bool first = join->round == ROUND_MEET;
    const comm_status_t status =
        first ? member_list_open(&join->members, join->side, join->handshake.accepting, join->theirs)
              : member_list_set_addresses(&join->members, join->joins->engine, join->theirs);

    join->remote = !join->theirs->host;
    set_status(join, status, comm_last_error());
    begin_round(join, first ? ROUND_ADDRESSES : ROUND_READY);
}

/* A member that wants to cancel tells rank 0, so that all end alike. */
static void post_cancel(join_t *join)
{
    if (join->cancel_posted || !join->side || join->side->size == 1 || !(join->root || join->handshake.canceled))
        return;
    join->cancel_posted = true;
    if (join->root)
        message_receive(&join->cancel, join->side, SPACE_USER, COMM_ANY_SOURCE, 0, TAG_EXACT, layout_of(NULL, 0));
    else
        message_send(&join->cancel, join->side, SPACE_USER, 0, 0, layout_of(NULL, 0));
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
    post_cancel(join);
    if (join->collective.status == COMM_PENDING)
        return false;
    if (join->collective.status != COMM_OK) {
        stop_for(join, &join->collective);
        return true;
    }
    switch (join->step) {
    case STEP_COPY:
        join->request->operation.part = NULL; /* all members have called, and the rest is up to the other side */
        begin_round(join, ROUND_MEET);
        break;
    case STEP_RENEW:
        return renew_peers(join);
    case STEP_GATHER:
        join->step = STEP_HANDSHAKE;
        if (join->root)
            handshake_begin_round(&join->handshake, join->round, join->ours);
        else
            broadcast_result(join);
        break;
    case STEP_HANDSHAKE:
        return advance_handshake(join);
    case STEP_RESULT:
        apply_result(join);
        break;
    case STEP_MEMBERS:
        take_members(join);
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
    if (join->collective.status == COMM_PENDING || join->cancel.status == COMM_PENDING)
        return true;
    finish(join);
    return true;
}

static void resume(join_t *join)
{
    task_start(&join->joins->engine->loop, &join->task);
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
static bool uses_group(const observer_t *observer, const comm_group_t *group)
{
    return CONTAINER_OF(observer, const join_t, observer)->group == group;
}

static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    join_t *join = CONTAINER_OF(observer, join_t, observer);

    if (group == join->side)
        join->side = NULL;
    if (group == join->members.group)
        join->members.group = NULL;
    if (group == join->group) {
        join->group = NULL;
        join->freed = true;
        member_list_release(&join->members, group->engine, false);
        resume(join);
    }
}

static void on_destroyed(observer_t *observer)
{
    join_t *join = CONTAINER_OF(observer, join_t, observer);

    set_status(join, COMM_ERR_CANCELED, "the context was finalized");
    finish(join);
}

static void cancel(comm_request_t *request)
{
    join_t *join = request->operation.state;

    join->handshake.canceled = true;
    resume(join);
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const join_t *join = request->operation.state;
    const comm_request_t *collective = &join->collective;
    char endpoint[LISTENER_ADDRESS_MAX];

    snprintf(text, capacity, "%s, ", request->type->name);
    if (collective->status == COMM_PENDING && join->step != STEP_RESULT && collective->type->describe) {
        const size_t used = strlen(text);
        collective->type->describe(collective, text + used, capacity - used);
    } else if (join->step == STEP_HANDSHAKE && join->round == ROUND_MEET) {
        const handshake_t *handshake = &join->handshake;
        listener_endpoint_format(
            handshake->listener ? &listener_address(handshake->listener)->net : &handshake->address.net, endpoint);
        text_append(text, capacity, "which needs the other side to %s at %s",
                    handshake->accepting ? "connect" : "accept", endpoint);
    } else {
        text_append(text, capacity, "which needs %s",
                    join->root ? "the other side's answer" : "a message from its group's rank 0");
    }
}

static const request_class_t accept_class = {REQUEST_COMPOUND, "accept", cancel, describe};
static const request_class_t connect_class = {REQUEST_COMPOUND, "connect", cancel, describe};

static void init_subrequest(join_t *join, comm_request_t *request)
{
    request_init(request, &join->joins->engine->requests);
    request->on_end = on_request_end;
    request->owner = join;
}

void join_start(comm_request_t *request, comm_group_t *group, const handshake_t *handshake, comm_status_t status,
                comm_group_t **joined)
{
    join_t *join = calloc(1, sizeof *join);

    request_begin(request, handshake->accepting ? &accept_class : &connect_class, COMM_NO_RANK, 0);
    if (!join) {
        coll_refuse(request, group);
        return;
    }
    request->operation.state = join;
    request->operation.part = &join->collective;
    join->request = request;
    join->handle = joined;
    join->joins = context_of(group->engine)->joins;
    join->group = group;
    join->root = group->rank == 0;
    join->handshake = *handshake;
    join->handshake.engine = group->engine;
    join->handshake.manager = &join->joins->manager;
    set_status(join, status, comm_last_error());
    list_append(&join->joins->pending, &join->sibling);
    task_init(&join->task, run);
    alarm_init(&join->alarm, on_alarm);
    init_subrequest(join, &join->collective);
    init_subrequest(join, &join->cancel);
    split_start_copy(&join->collective, group, COLL_FOR_JOIN, &join->side);
    /* After the copy's own observer, which ends its request when the engine goes. */
    join->observer = (observer_t){.group_changed = on_group_changed,
                                  .uses_group = uses_group,
                                  .group_freed = on_group_freed,
                                  .destroyed = on_destroyed};
    groups_observe(&group->engine->groups, &join->observer);
}

bool joins_poll(joins_t *joins)
{
    if (!connection_manager_poll(&joins->manager))
        return false;
    LIST_EACH (node, &joins->pending)
        resume(CONTAINER_OF(node, join_t, sibling));
    return true;
}

void joins_forget_listener(joins_t *joins, const listener_t *listener)
{
    LIST_EACH (node, &joins->pending) {
        join_t *join = CONTAINER_OF(node, join_t, sibling);

        if (join->handshake.listener == listener) {
            join->handshake.listener = NULL;
            resume(join);
        }
    }
}
