/* Ends a profile or a trace, at finalize or as the process dies, and writes it. */
#include "core/profiling/profiling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/progress/wait.h"
#include "profile/summary.h"

static void complain(const profiling_t *profiling, comm_status_t status)
{
    if (status != COMM_OK)
        log_line(&profiling->context->engine.env.log, LOG_ERROR, "%s", comm_last_error());
}

static comm_status_t no_memory(const output_t *output)
{
    return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for the report", output->setting);
}

static comm_status_t write_trace(const profiling_t *profiling)
{
    const env_t *env = &profiling->context->engine.env;
    const record_t *record = &profiling->record;
    trace_writer_t writer = {
        .trace = &record->trace, .groups = &record->groups, .rank = env->self.rank, .origin = profiling->origin};
    comm_status_t status = COMM_OK;

    for (bool more = record->trace.events; more && status == COMM_OK;) {
        char *text = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&text, &length);
        if (out)
            more = trace_write(&writer, out);
        status = out && fclose(out) == 0 && text ? output_append(&profiling->trace, text, length)
                                                 : no_memory(&profiling->trace);
        free(text);
    }
    map_destroy(&writer.sequences);
    return status;
}

static void warn_of_drops(const profiling_t *profiling, part_t *const *parts)
{
    const env_t *env = &profiling->context->engine.env;
    uint64_t dropped = 0;
    int ranks = 0;

    for (int rank = 0; rank < env->bootstrap->size; rank++) {
        dropped += parts[rank] ? parts[rank]->dropped : 0;
        ranks += parts[rank] && parts[rank]->dropped;
    }
    if (dropped)
        log_line(&env->log, LOG_WARN,
                 "COMM_TRACE: %" PRIu64 " events at %d rank%s were dropped; raise COMM_TRACE_LIMIT", dropped, ranks,
                 ranks == 1 ? "" : "s");
}

static comm_status_t write_summary_as(const profiling_t *profiling, const summary_t *summary, bool json)
{
    comm_status_t status = COMM_OK;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);

    if (out)
        (json ? summary_write_json : summary_write_text)(summary, out);
    if (!out || fclose(out) != 0 || !text)
        status = no_memory(&profiling->profile);
    else if (json)
        status = (summary->complete ? output_replace : output_append)(&profiling->profile, text, length);
    else
        log_write(STDERR_FILENO, text, length);
    free(text);
    return status;
}

/* What cannot go to the file goes to standard error, if this rank `may_print`. */
static comm_status_t write_summary(const profiling_t *profiling, part_t *const *parts, bool complete, bool may_print)
{
    const env_t *env = &profiling->context->engine.env;
    const bool has_file = profiling->profile.fd >= 0;
    summary_t summary;

    if (may_print)
        warn_of_drops(profiling, parts);
    if (!profiling->summary)
        return COMM_OK;
    if (!summary_init(&summary, env->self.job, env->bootstrap->size, parts, complete))
        return no_memory(&profiling->profile);
    const comm_status_t status = has_file ? write_summary_as(profiling, &summary, true) : COMM_OK;
    if (may_print && (!has_file || status != COMM_OK))
        complain(profiling, write_summary_as(profiling, &summary, false));
    summary_destroy(&summary);
    return status;
}

void profiling_stop(comm_context_t *context)
{
    profiling_t *profiling = context->profiling;

    if (!observe_record(context))
        return;
    context->record = NULL;
    record_stop(&profiling->record);
    profiling->collect.parts[context->engine.env.self.rank] = record_pack(&profiling->record);
}

void profiling_save(salvage_t *salvage, bool culprit)
{
    profiling_t *profiling = CONTAINER_OF(salvage, profiling_t, salvage);
    comm_context_t *context = profiling->context;
    const env_t *env = &context->engine.env;

    lock_acquire(&context->lock);
    profiling_stop(context);
    profiling->saved = profiling->started;
    /* After a signal the lock is kept, which stops the program at its next call. */
    if (culprit)
        context_leave(context);
    if (!profiling->saved)
        return;
    part_t **alone = calloc((size_t)env->bootstrap->size, sizeof(part_t *));
    if (alone) {
        alone[env->self.rank] = profiling->collect.parts[env->self.rank];
        complain(profiling, write_summary(profiling, alone, false, culprit || env->self.rank == 0));
    }
    free((void *)alone);
    complain(profiling, write_trace(profiling));
}

static bool is_collected(waiter_t *waiter)
{
    return collect_done(waiter->arg);
}

void profiling_collect(comm_context_t *context)
{
    profiling_t *profiling = context->profiling;

    if (!profiling || !profiling->started)
        return;
    collect_start(&profiling->collect);
    wait_until(context, &(waiter_t){.ready = is_collected, .arg = &profiling->collect}, -1);
}

static void write_all(salvage_t *salvage)
{
    const profiling_t *profiling = CONTAINER_OF(salvage, profiling_t, salvage);

    if (!profiling->started || profiling->saved)
        return;
    if (profiling->collect.state == COLLECT_RELEASING)
        complain(profiling, write_summary(profiling, profiling->collect.parts, true, true));
    complain(profiling, write_trace(profiling));
}

void profiling_end(comm_context_t *context)
{
    profiling_t *profiling = context->profiling;

    if (!profiling)
        return;
    if (profiling->salvaging)
        salvage_remove(&profiling->salvage, write_all);
    if (profiling->recording)
        record_destroy(&profiling->record);
    if (profiling->collecting)
        collect_destroy(&profiling->collect);
    output_close(&profiling->profile, profiling->started);
    output_close(&profiling->trace, profiling->started);
    free(profiling);
    context->profiling = NULL;
}
