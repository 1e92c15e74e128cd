/* The public calls for going on after a failure. */
#include "coll/agree/agree.h"
#include "core/progress/entry.h"

static comm_status_t lock_group(comm_group_t *group, const char *call)
{
    return group ? context_enter(context_of(group->engine), call) : entry_null(call, "group");
}

comm_status_t comm_group_failed(comm_group_t *group, size_t capacity, int *ranks, size_t *count)
{
    static const char call[] = "comm_group_failed";
    const comm_status_t status =
        !count || (!ranks && capacity) ? entry_null(call, count ? "ranks" : "count") : lock_group(group, call);

    if (status != COMM_OK)
        return status;
    entry_poll(context_of(group->engine));
    *count = 0;
    for (int rank = 0; (rank = group_next_known(group, rank)) < group->size; rank++)
        if (member_failed(group_peek(group, rank)) && (*count)++ < capacity)
            ranks[*count - 1] = rank;
    context_leave(context_of(group->engine));
    return COMM_OK;
}

comm_status_t comm_group_ack_failure(comm_group_t *group, int rank)
{
    comm_status_t status = lock_group(group, "comm_group_ack_failure");

    if (status != COMM_OK)
        return status;
    if (rank >= 0 && rank < group->size && member_failed(group_peek(group, rank)))
        group_acknowledge(group, rank);
    else
        status = error_set(COMM_ERR_INVALID, "comm_group_ack_failure: rank %d of %s is not known to have failed", rank,
                           group_name(group).text);
    context_leave(context_of(group->engine));
    return status;
}

comm_status_t comm_group_revoke(comm_group_t *group)
{
    const comm_status_t status = lock_group(group, "comm_group_revoke");

    if (status != COMM_OK)
        return status;
    group_revoke(group);
    context_progress(context_of(group->engine));
    context_leave(context_of(group->engine));
    return COMM_OK;
}

static comm_status_t run_ballot(const char *call, comm_group_t *group, uint64_t *flags, comm_group_t **survivors,
                                bool revoke)
{
    comm_request_t request;
    comm_status_t status = lock_group(group, call);

    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    request_init(&request, &group->engine->requests);
    if (flags)
        recovery_agree(&request, group, flags);
    else
        (revoke ? recovery_shrink : recovery_gather_survivors)(&request, group, survivors);
    return entry_end(context, &request, NULL, NULL);
}

comm_status_t comm_group_agree(comm_group_t *group, uint64_t *flags)
{
    return flags ? run_ballot("comm_group_agree", group, flags, NULL, false) : entry_null("comm_group_agree", "flags");
}

comm_status_t comm_group_shrink(comm_group_t *group, comm_group_t **survivors)
{
    return survivors ? run_ballot("comm_group_shrink", group, NULL, survivors, true)
                     : entry_null("comm_group_shrink", "survivors");
}

comm_status_t comm_group_survivors(comm_group_t *group, comm_group_t **survivors)
{
    return survivors ? run_ballot(__func__, group, NULL, survivors, false) : entry_null(__func__, "survivors");
}
