#include "core/progress/entry.h"

#include <unistd.h>

#include "base/text.h"
#include "proto/group/words.h"

comm_status_t entry_begin(comm_context_t *context, const char *call, comm_request_t **handle, comm_request_t *own,
                          comm_request_t **request)
{
    const comm_status_t status = entry_lock(context, call);

    if (UNLIKELY(status != COMM_OK))
        return status;
    pool_t *pool = &context->engine.requests.pool;
    *request = handle ? pool_get(pool) : own;
    if (UNLIKELY(!*request)) {
        const bool full = pool->capacity == pool->limit;
        context_leave(context);
        return full ? error_set(COMM_ERR_LIMIT, "%s: a context holds at most %d requests; complete some", call,
                                LIMIT_REQUESTS)
                    : error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for a request", call);
    }
    request_init(*request, &context->engine.requests);
    return COMM_OK;
}

comm_status_t entry_end(comm_context_t *context, comm_request_t *request, comm_request_t **handle, comm_info_t *info)
{
    comm_status_t status = COMM_OK;

    if (handle) {
        *handle = request;
        /* Starts it now, since the program may not call again for a while. */
        if (request->status == COMM_PENDING && !list_empty(&context->engine.loop.tasks))
            context_progress(context);
    } else {
        if (request->status == COMM_PENDING)
            wait_for_request(context, request);
        status = entry_report(request, info);
    }
    context_leave(context);
    return status;
}

void entry_abandon(comm_context_t *context, comm_request_t *request, comm_request_t **handle)
{
    if (handle)
        pool_put(&context->engine.requests.pool, request);
    context_leave(context);
}

bool entry_poll(comm_context_t *context)
{
    if (context_progress_in_call(context))
        return true;
    /* The engine runs its timers only every so many polls, and the next call may be far off. */
    return loop_run_alarms(&context->engine.loop) && context_progress(context);
}

group_name_t entry_group_name(const comm_group_t *group)
{
    comm_context_t *context = context_of(group->engine);

    if (context_enter(context, "") != COMM_OK)
        return (group_name_t){"the group"};
    const group_name_t name = group_name(group);
    context_leave(context);
    return name;
}

comm_status_t entry_no_rank(const char *call, const comm_group_t *group, int rank)
{
    return error_set(COMM_ERR_INVALID, "%s: there is no rank %d in %s, which has %d", call, rank,
                     entry_group_name(group).text, group->size);
}

static member_phrase_t name_source(const comm_request_t *request)
{
    groups_t *groups = &request_engine(request)->groups;
    const comm_group_t *group = group_find(groups, request->counted_in);
    member_phrase_t phrase = {""};

    if (request->counted_in == COUNTED_IN_WORLD)
        text_append(phrase.text, sizeof phrase.text, "world rank %d", request->source);
    else if (!group)
        text_append(phrase.text, sizeof phrase.text, "rank %d of a freed %s", request->source,
                    words_term(groups, "group"));
    else
        phrase = words_member(group, request->source);
    return phrase;
}

/* Without a record to save, the signal would have ended the process before it saw its peers end too. */
static void halt_if_dying(comm_context_t *context)
{
    if (!context->is_dying || !context->is_dying())
        return;
    context_leave(context);
    for (;;)
        pause();
}

void entry_explain(const comm_request_t *request)
{
    const char *name = words_term(request->requests->groups, request->type->name);

    halt_if_dying(context_of(request_engine(request)));
    if (!*request->type->name)
        error_format("%s", request_cause(request));
    else if (request->source >= 0 && request->counted_in != COUNTED_UNKNOWN)
        error_format("%s (%s): %s", name, name_source(request).text, request_cause(request));
    else
        error_format("%s: %s", name, request_cause(request));
}
