/* The public calls on a group that involve no other member. */
#include "base/text.h"
#include "core/progress/entry.h"
#include "proto/am/active.h"

comm_group_t *comm_world(comm_context_t *context)
{
    return context ? context->engine.groups.world : NULL;
}

comm_group_t *comm_self(comm_context_t *context)
{
    return context ? context->engine.groups.alone : NULL;
}

int comm_rank(const comm_group_t *group)
{
    return group ? group->rank : COMM_NO_RANK;
}

int comm_size(const comm_group_t *group)
{
    return group ? group->size : 0;
}

static bool has_members(const comm_group_t *group)
{
    return group && context_of(group->engine)->state != CONTEXT_FINALIZED;
}

comm_process_t comm_group_process(const comm_group_t *group, int rank)
{
    if (!has_members(group) || rank < 0 || rank >= group->size)
        return (comm_process_t){.rank = COMM_NO_RANK};
    const proc_t proc = group_proc(group, rank);
    return (comm_process_t){proc.job, proc.rank};
}

int comm_group_rank_of(const comm_group_t *group, comm_process_t process)
{
    return has_members(group) ? group_rank_of(group, (proc_t){.job = process.job, .rank = process.rank}) : COMM_NO_RANK;
}

int comm_group_translate(const comm_group_t *from, int rank, const comm_group_t *to)
{
    return comm_group_rank_of(to, comm_group_process(from, rank));
}

comm_status_t comm_group_set_name(comm_group_t *group, const char *name)
{
    if (!group || !name)
        return entry_null(__func__, group ? "name" : "group");
    comm_context_t *context = context_of(group->engine);
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    text_copy_printable(group->name, sizeof group->name, name);
    return entry_leave(context, __func__, COMM_OK);
}

comm_status_t comm_set_words(comm_context_t *context, const comm_words_t *words)
{
    const comm_status_t status = entry_lock(context, __func__);

    if (status != COMM_OK)
        return status;
    context->engine.groups.words = words ? *words : (comm_words_t){0};
    return entry_leave(context, __func__, COMM_OK);
}

static comm_status_t dispose(const char *call, comm_group_t *group, void (*how)(comm_group_t *group))
{
    if (!group)
        return entry_null(call, "group");
    comm_context_t *context = context_of(group->engine);
    if (group == context->engine.groups.world || group == context->engine.groups.alone)
        return error_set(COMM_ERR_INVALID, "%s: the %s group lasts until comm_finalize", call,
                         group == context->engine.groups.world ? "world" : "self");
    const comm_status_t status = context_enter(context, call);
    if (status != COMM_OK)
        return status;
    how(group);
    context_progress(context);
    return entry_leave(context, call, COMM_OK);
}

comm_status_t comm_group_free(comm_group_t *group)
{
    return dispose(__func__, group, group_free);
}

static void release(comm_group_t *group)
{
    active_close(group);
    group_release(group);
}

comm_status_t comm_group_release(comm_group_t *group)
{
    return dispose(__func__, group, release);
}

comm_status_t comm_lanes(comm_group_t *group, int rank, size_t capacity, comm_lane_info_t *lanes, size_t *count)
{
    if (!group || !count || (!lanes && capacity))
        return entry_null("comm_lanes", !group ? "group" : !count ? "count" : "lanes");
    if (rank < 0 || rank >= group->size)
        return entry_no_rank(__func__, group, rank);
    comm_context_t *context = context_of(group->engine);
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    const peer_t *peer = peer_find(&group->engine->peers, group_proc(group, rank));
    *count = peer ? peer_lanes(peer, capacity, lanes) : 0;
    return entry_leave(context, __func__, COMM_OK);
}

typedef struct {
    groups_t *groups;
    bool all;
    uint64_t id; /* another thread may free the group meanwhile */
} drain_t;

static const comm_request_t *first_undrained(const drain_t *drain)
{
    LIST_EACH (link, &drain->groups->all) {
        comm_group_t *group = CONTAINER_OF(link, comm_group_t, sibling);

        if (!drain->all && group->id != drain->id)
            continue;
        LIST_EACH (node, &group->tag.messages) {
            const comm_request_t *request = CONTAINER_OF(node, comm_request_t, message.sibling);

            if (request->message.stage != MESSAGE_CLAIMED && request->message.space == SPACE_USER)
                return request;
        }
    }
    return NULL;
}

static bool is_drained(waiter_t *waiter)
{
    return !first_undrained(waiter->arg);
}

static void describe_drain(const waiter_t *waiter, char *text, size_t capacity)
{
    const comm_request_t *request = first_undrained(waiter->arg);

    if (request)
        wait_describe_request(request, text, capacity);
}

comm_status_t comm_drain(comm_context_t *context, comm_group_t *group)
{
    if (context && group && context_of(group->engine) != context)
        return error_set(COMM_ERR_INVALID, "%s: the group is of another context", __func__);
    const comm_status_t status = entry_lock(context, __func__);
    if (status != COMM_OK)
        return status;
    drain_t drain = {&context->engine.groups, !group, group ? group->id : 0};
    entry_poll(context);
    wait_until(context, &(waiter_t){.ready = is_drained, .describe = describe_drain, .arg = &drain}, -1);
    return entry_leave(context, __func__, COMM_OK);
}
