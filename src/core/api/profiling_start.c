/*
 * Starts a profile or a trace. Rank 0 chooses the files, and its plan goes down a binomial tree, on which each rank
 * also compares its clock with its parent's. The first failure then goes up the tree and down again.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/system.h"
#include "core/api/profiling_start.h"
#include "profile/summary.h"

enum {
    CLOCK_ROUNDS = 16
};

typedef struct {
    int32_t status;
    char line[ERROR_LINE_MAX];
} outcome_t;

typedef struct {
    uint64_t trace_limit;
    nanos_t origin; /* on the sender's clock */
    bool summary, profile_renamed, trace_renamed;
    char profile[PATH_MAX], trace[PATH_MAX];
} plan_t;

typedef struct {
    comm_group_t *world;
    int parent; /* -1 at rank 0 */
    int span;   /* the children are at the powers of two below this from us */
    outcome_t outcome;
} tree_t;

#define EACH_CHILD(child, tree)                                                                                        \
    for (int step = (tree)->span / 2, child; (child = (tree)->world->rank + step, step); step /= 2)                    \
        if ((child) < (tree)->world->size)

/* Keeps the first failure. */
static bool note(tree_t *tree, comm_status_t status)
{
    if (status != COMM_OK && tree->outcome.status == COMM_OK) {
        tree->outcome.status = status;
        snprintf(tree->outcome.line, sizeof tree->outcome.line, "%s", comm_last_error());
    }
    return status == COMM_OK;
}

static void give(tree_t *tree, int rank, const void *bytes, size_t length)
{
    note(tree, comm_send(tree->world, rank, 0, bytes, length));
}

static bool take(tree_t *tree, int rank, void *bytes, size_t length)
{
    return note(tree, comm_recv(tree->world, rank, 0, bytes, length, NULL));
}

static void take_outcome(tree_t *tree, int rank)
{
    outcome_t theirs = {0};

    if (take(tree, rank, &theirs, sizeof theirs) && theirs.status != COMM_OK)
        note(tree, error_set(theirs.status, "%.*s", (int)sizeof theirs.line - 1, theirs.line));
}

static void agree(tree_t *tree)
{
    EACH_CHILD(child, tree)
    take_outcome(tree, child);
    if (tree->parent >= 0) {
        give(tree, tree->parent, &tree->outcome, sizeof tree->outcome);
        take_outcome(tree, tree->parent);
    }
    EACH_CHILD(child, tree)
    give(tree, child, &tree->outcome, sizeof tree->outcome);
}

/* How far our clock is ahead of the parent's. Each of its readings lies between two of ours, which bounds that from
 * both sides. If 0 is within the bounds, the clock is most likely the same one. */
static int64_t measure_offset(tree_t *tree)
{
    int64_t least = INT64_MIN, most = INT64_MAX;

    for (int round = 0; round < CLOCK_ROUNDS; round++) {
        const nanos_t before = system_now();
        nanos_t theirs = before;
        give(tree, tree->parent, NULL, 0);
        take(tree, tree->parent, &theirs, sizeof theirs);
        const nanos_t after = system_now();
        least = MAX(least, (int64_t)(before - theirs));
        most = MIN(most, (int64_t)(after - theirs));
    }
    return least <= 0 && most >= 0 ? 0 : least / 2 + most / 2;
}

static void show_clock(tree_t *tree, int child)
{
    for (int round = 0; round < CLOCK_ROUNDS && take(tree, child, NULL, 0); round++)
        give(tree, child, &(nanos_t){system_now()}, sizeof(nanos_t));
}

static void spread(tree_t *tree, plan_t *plan)
{
    if (tree->parent >= 0 && take(tree, tree->parent, plan, sizeof *plan) && plan->trace[0])
        plan->origin += (nanos_t)measure_offset(tree);
    plan->profile[PATH_MAX - 1] = plan->trace[PATH_MAX - 1] = '\0';
    EACH_CHILD(child, tree)
    {
        give(tree, child, plan, sizeof *plan);
        if (plan->trace[0])
            show_clock(tree, child);
    }
}

static comm_status_t make_plan(profiling_t *profiling, plan_t *plan)
{
    const env_t *env = &profiling->context->engine.env;
    const settings_t *settings = &env->settings;
    const report_to_t profile = settings_report_to(settings->profile), trace = settings_report_to(settings->trace);
    comm_status_t status = COMM_OK;

    if (trace == REPORT_TO_TERMINAL || (trace == REPORT_TO_FILE && strcmp(settings->trace, settings->profile) == 0))
        return error_set(COMM_ERR_CONFIG, "COMM_TRACE needs a file of its own, such as trace.json");
    if (profile == REPORT_TO_FILE)
        status = output_choose(&profiling->profile, settings->profile, env->self.job);
    if (trace == REPORT_TO_FILE && status == COMM_OK)
        status = output_choose(&profiling->trace, settings->trace, env->self.job);
    if (status != COMM_OK)
        return status;
    *plan = (plan_t){.trace_limit = settings->trace_limit,
                     .origin = system_now(),
                     .summary = profile != REPORT_TO_NOBODY,
                     .profile_renamed = profiling->profile.renamed,
                     .trace_renamed = profiling->trace.renamed};
    memcpy(plan->profile, profiling->profile.path, PATH_MAX);
    memcpy(plan->trace, profiling->trace.path, PATH_MAX);
    return COMM_OK;
}

static comm_status_t open_output(output_t *output, const env_t *env, const char *path, bool renamed)
{
    memcpy(output->path, path, PATH_MAX);
    output->renamed = renamed;
    if (renamed && env->self.rank == 0)
        log_line(&env->log, LOG_WARN, "%s: another context or job has that file, so this one writes %s",
                 output->setting, path);
    return path[0] ? output_open(output) : COMM_OK;
}

static comm_status_t follow_plan(profiling_t *profiling, const plan_t *plan)
{
    comm_context_t *context = profiling->context;
    engine_t *engine = &context->engine;
    comm_status_t status = open_output(&profiling->profile, &engine->env, plan->profile, plan->profile_renamed);

    /* The others need the profile's file only if rank 0 is lost, and then standard error will do. */
    if (status != COMM_OK && engine->env.self.rank == 0)
        return status;
    status = open_output(&profiling->trace, &engine->env, plan->trace, plan->trace_renamed);
    if (status != COMM_OK)
        return error_set(status, "at world rank %d, %s", engine->env.self.rank, comm_last_error());
    profiling->summary = plan->summary;
    profiling->origin = plan->origin;
    context_enter(context, "comm_init");
    profiling->collecting = collect_init(&profiling->collect, &engine->peers);
    profiling->recording = record_init(&profiling->record, engine, plan->trace[0] ? MAX(plan->trace_limit, 1) : 0);
    context_leave(context);
    if (!profiling->collecting || !profiling->recording)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the profile, or for COMM_TRACE_LIMIT");
    status = salvage_add(&profiling->salvage);
    profiling->salvaging = status == COMM_OK;
    return status;
}

static profiling_t *create(comm_context_t *context)
{
    const env_t *env = &context->engine.env;
    profiling_t *profiling = malloc(sizeof *profiling);

    if (!profiling)
        return NULL;
    *profiling =
        (profiling_t){.context = context,
                      .profile = {.setting = "COMM_PROFILE", .tail = "\n]}\n", .fd = -1},
                      .trace = {.setting = "COMM_TRACE", .tail = "\n],\"displayTimeUnit\":\"ns\"}\n", .fd = -1},
                      .salvage.save = profiling_save};
    snprintf(profiling->profile.head, sizeof profiling->profile.head,
             "{\"version\":%d,\"job\":\"%016" PRIx64 "\",\"size\":%d,\"complete\":false,\"parts\":[\n", SUMMARY_VERSION,
             env->self.job, env->bootstrap->size);
    snprintf(profiling->trace.head, sizeof profiling->trace.head, "{\"job\":\"%016" PRIx64 "\",\"traceEvents\":[\n",
             env->self.job);
    return profiling;
}

comm_status_t profiling_start(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    const int rank = engine->env.self.rank;
    tree_t tree = {.world = engine->groups.world, .parent = rank ? rank & (rank - 1) : -1, .span = 1};

    if (!engine->env.observed)
        return COMM_OK;
    while (tree.span < tree.world->size && !(rank & tree.span))
        tree.span *= 2;
    plan_t *plan = calloc(1, sizeof *plan);
    profiling_t *profiling = context->profiling = create(context);
    if (!plan || !profiling) {
        free(plan);
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the profile");
    }
    if (rank == 0)
        note(&tree, make_plan(profiling, plan));
    spread(&tree, plan);
    if (tree.outcome.status == COMM_OK)
        note(&tree, follow_plan(profiling, plan));
    free(plan);
    agree(&tree);
    if (tree.outcome.status != COMM_OK)
        return error_set(tree.outcome.status, "%s", tree.outcome.line);

    context_enter(context, "comm_init");
    engine->loop.counters[COUNTER_UNEXPECTED_MESSAGES] = engine->loop.counters[COUNTER_UNEXPECTED_BYTES] = 0;
    record_start(&profiling->record);
    profiling->started = true;
    context->record = &profiling->record;
    context->direct_mask = 0;
    context->is_dying = salvage_is_signalled;
    context_leave(context);
    return COMM_OK;
}
