#include "coll/member_call.h"

#include <stdio.h>

void dup_world(sim_t *sim, int size, uint64_t id, comm_group_t **groups)
{
    for (int rank = 0; rank < size; rank++) {
        cr_assert_eq(group_create(&sim_engine(sim, rank)->groups, id, &groups[rank]), COMM_OK);
        cr_assert_eq(group_set_members(groups[rank], NULL, size), COMM_OK);
    }
}

static uint64_t digest(const trial_t *trial)
{
    uint64_t hash = 0;

    for (int i = 0; i < 2; i++)
        for (size_t at = 0; trial->buffers[i] && at < trial->extents[i]; at++)
            hash = hash * 31 + trial->buffers[i][at];
    return hash;
}

static void on_end(comm_request_t *request)
{
    member_call_t *part = request->owner;

    part->ends++;
    part->digest = digest(&part->trial);
    snprintf(part->cause, sizeof part->cause, "%s", request->status == COMM_OK ? "" : request_cause(request));
}

void member_call_prepare(member_call_t *part, const trial_plan_t *plan, int rank)
{
    *part = (member_call_t){0};
    trial_prepare(&part->trial, plan, rank);
}

void member_call_start(member_call_t *part, sim_t *sim, comm_group_t *group)
{
    coll_call_t call = trial_call(&part->trial);
    kernel_t kernel;

    if (coll_reduces(call.kind)) {
        cr_assert_eq(kernel_select(part->trial.type, part->trial.op, &kernel), COMM_OK);
        call.kernel = &kernel;
    }
    request_init(&part->request, &sim_engine(sim, group->rank)->requests);
    part->request.on_end = on_end;
    part->request.owner = part;
    part->started = true;
    coll_start(&part->request, group, &call);
}

void member_calls_wait(sim_t *sim, member_call_t *parts, size_t count, nanos_t limit)
{
    const nanos_t deadline = sim_now(sim) + limit;

    for (member_call_t *part = parts; part < parts + count; part++)
        if (part->started && sim_alive(sim, part->trial.rank))
            cr_assert_neq(sim_wait(sim, &part->request, deadline - MIN(deadline, sim_now(sim))), COMM_PENDING,
                          "%s hangs at rank %d", trial_describe(&part->trial.plan), part->trial.rank);
}

void member_calls_finish(member_call_t *parts, size_t count, bool checked)
{
    for (member_call_t *part = parts; part < parts + count; part++) {
        if (!part->started)
            continue;
        cr_assert_eq(part->ends, 1);
        cr_assert_eq(part->digest, digest(&part->trial), "a buffer changed after its call had ended");
        const char *fault = trial_finish(&part->trial);
        if (fault && checked && part->request.status == COMM_OK)
            cr_assert_fail("%s: at rank %d %s", trial_describe(&part->trial.plan), part->trial.rank, fault);
        part->started = false;
    }
}
