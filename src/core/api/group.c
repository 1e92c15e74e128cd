/* The public calls on a group that involve no other member. */
#include "core/progress/entry.h"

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

int comm_group_translate(const comm_group_t *from, int rank, const comm_group_t *to)
{
    return has_members(from) && has_members(to) && rank >= 0 && rank < from->size
               ? group_rank_of(to, group_proc(from, rank))
               : COMM_NO_RANK;
}

comm_status_t comm_group_free(comm_group_t *group)
{
    if (!group)
        return entry_null("comm_group_free", "group");
    comm_context_t *context = context_of(group->engine);
    if (group == context->engine.groups.world || group == context->engine.groups.alone)
        return error_set(COMM_ERR_INVALID, "comm_group_free: %s lasts until comm_finalize", group_name(group).text);
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    group_free(group);
    context_progress(context);
    return entry_leave(context, __func__, COMM_OK);
}

comm_status_t comm_lanes(comm_group_t *group, int rank, size_t capacity, comm_lane_info_t *lanes, size_t *count)
{
    if (!group || !count || (!lanes && capacity))
        return entry_null("comm_lanes", !group ? "group" : !count ? "count" : "lanes");
    if (rank < 0 || rank >= group->size)
        return error_set(COMM_ERR_INVALID, "comm_lanes: there is no rank %d in a group of %d", rank, group->size);
    comm_context_t *context = context_of(group->engine);
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    const peer_t *peer = peer_find(&group->engine->peers, group_proc(group, rank));
    *count = peer ? peer_lanes(peer, capacity, lanes) : 0;
    return entry_leave(context, __func__, COMM_OK);
}
