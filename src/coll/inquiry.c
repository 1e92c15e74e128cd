/* What reports and queries ask about a group's collectives: where they stand, and how a call would run. */
#include "base/text.h"
#include "coll/alg/algorithm.h"
#include "coll/state.h"
#include "proto/group/words.h"

size_t coll_list_awaited(const sequence_t *sequence, int ranks[AWAITED_MAX])
{
    const coll_group_t *state = CONTAINER_OF(sequence, const coll_group_t, sequence);

    return executor_awaited(&state->executor, ranks,
                            state->stage == STAGE_PROVIDER ? provider->awaited(state->provided, ranks) : 0);
}

void coll_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const coll_group_t *state = request->operation.state;
    const history_t *history = &state->sequence.own.history;
    int ranks[AWAITED_MAX];

    text[0] = '\0';
    if (!state->sequence.group)
        return;
    text_append(text, capacity, "%s%s, collective number %zu on %s",
                request == state->request ? "" : "its turn behind ",
                signature_text(state->sequence.group, history_latest(history)).text, (size_t)history->started,
                group_name(state->sequence.group).text);
    const size_t count = coll_list_awaited(&state->sequence, ranks);
    for (size_t i = 0; i < count; i++)
        text_append(text, capacity, "%s %d", i ? "," : count > 1 ? ", missing ranks" : ", missing rank", ranks[i]);
    if (count)
        text_append(text, capacity, " of that %s", words_term(state->sequence.group->groups, "group"));
}

bool coll_get_wait(const comm_request_t *request, coll_wait_t *wait)
{
    const coll_group_t *state = request->type->describe == coll_describe ? request->operation.state : NULL;

    if (!state || !state->sequence.group)
        return false;
    wait->group = state->sequence.group;
    wait->number = state->sequence.own.history.started;
    wait->count = coll_list_awaited(&state->sequence, wait->ranks);
    return true;
}

uint64_t coll_count(const comm_group_t *group)
{
    return state_of(group) ? state_of(group)->accepted : 0;
}

signature_text_t coll_call_text(const comm_group_t *group, uint64_t before)
{
    const history_t *history = state_of(group) ? &state_of(group)->sequence.own.history : NULL;

    if (!history || before >= history->started || history->started - before > HISTORY_CALLS)
        return (signature_text_t){"a collective"};
    return signature_text(group, &history->calls[before % HISTORY_CALLS].signature);
}

const comm_group_t *coll_group_of(const comm_request_t *request)
{
    const coll_group_t *state = request->type->describe == coll_describe ? request->operation.state : NULL;

    return state ? state->sequence.group : NULL;
}

size_t coll_quota_used(const engine_t *engine)
{
    return engine->coll->providers.quota_used;
}

coll_route_t coll_route(comm_group_t *group, const coll_call_t *call)
{
    const coll_group_t *state = state_of(group);
    const bool opened = state && state->opened;
    coll_call_t plain = *call;
    const char *algorithm = NULL;
    widen_t widen;

    plain.forced = group->engine->coll ? group->engine->coll->forced[call->kind] : FORCED_AUTO;
    if (widen_needed(call)) {
        widen_begin(&widen, &plain, group->rank, group->size);
        plain = widen.segment;
    }
    if (choice_allows_provider(&plain) && call->kind != COLL_EXCHANGE && group->size > 1 &&
        (!opened || state->provided))
        algorithm = provider->query(opened ? state->provided : NULL, group, &plain);
    return algorithm ? (coll_route_t){provider->name, algorithm}
                     : (coll_route_t){NULL, choice_find(&plain, group->size)->name};
}
