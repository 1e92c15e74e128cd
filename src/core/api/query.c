/* comm_query. A topic is a function that reports its facts, and a row in `topics`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "coll/alg/algorithm.h"
#include "core/progress/context.h"

typedef struct {
    comm_context_t *context; /* may be NULL */
    const char *topic;
    comm_fact_fn visit;
    void *arg;
} query_t;

static comm_fact_t fact_of(const query_t *query, const char *name, const char *value, const char *help)
{
    return (comm_fact_t){
        .topic = query->topic, .name = name, .value = value, .help = help, .origin = "", .fallback = "", .allowed = ""};
}

static void report(const query_t *query, const char *name, const char *value, const char *help)
{
    const comm_fact_t fact = fact_of(query, name, value, help);

    query->visit(&fact, query->arg);
}

static void report_number(const query_t *query, const char *name, uint64_t number, const char *help)
{
    char value[24] = "";
    comm_fact_t fact = fact_of(query, name, value, help);

    text_append(value, sizeof value, "%" PRIu64, number);
    fact.number = number;
    query->visit(&fact, query->arg);
}

static comm_status_t report_versions(const query_t *query)
{
    const char *ucx, *pmix;

    transport_versions(&ucx, &pmix);
    report(query, "libcomm", COMM_VERSION_STRING, "");
    report_number(query, "wire", WIRE_VERSION, "peers must have the same");
    report(query, "UCX", ucx, "");
    report(query, "PMIx", bootstrap_version(), pmix);
    return COMM_OK;
}

static comm_status_t report_devices(const query_t *query)
{
    device_info_t *devices = NULL;
    size_t capacity = 0;
    size_t count;

    /* A device may come up between two calls. */
    while ((count = devices_describe(devices, capacity)) > capacity) {
        free(devices);
        capacity = count;
        devices = calloc(capacity, sizeof *devices);
        if (!devices)
            return error_set(COMM_ERR_NO_MEMORY, "comm_query: out of memory");
    }
    report(query, "shm", "memory", "between ranks of one node");
    for (size_t i = 0; devices && i < count; i++)
        report(query, devices[i].name, devices[i].kind, "");
    free(devices);
    return COMM_OK;
}

static comm_status_t report_limits(const query_t *query)
{
    report_number(query, "ranks", LIMIT_RANKS, "members of a group");
    report_number(query, "groups", LIMIT_GROUPS, "groups of a context at once");
    report_number(query, "lanes", LIMIT_LANES, "network lanes to a peer");
    report_number(query, "requests", LIMIT_REQUESTS, "outstanding requests of a context");
    report_number(query, "local_guests", LIMIT_LOCAL_GUESTS, "peers on this node from other jobs at once");
    report_number(query, "settings_file", LIMIT_SETTINGS_FILE, "bytes in the settings file");
    return COMM_OK;
}

static comm_status_t report_settings(const query_t *query)
{
    static const char *const origins[] = {[ORIGIN_DEFAULT] = "default",
                                          [ORIGIN_FILE] = "file",
                                          [ORIGIN_ENVIRONMENT] = "environment",
                                          [ORIGIN_CODE] = "code"};
    setting_description_t setting;
    settings_t resolved;
    /* A context's settings never change, so they are read without its lock. */
    const settings_t *settings = query->context ? &query->context->engine.env.settings : &resolved;
    const comm_status_t status = query->context ? COMM_OK : settings_resolve(NULL, &resolved);

    for (size_t row = 0; status == COMM_OK && settings_describe(settings, row, &setting); row++) {
        char name[64] = "COMM_";
        comm_fact_t fact = fact_of(query, name, setting.value, setting.help);

        text_append(name, sizeof name, "%s", setting.name);
        fact.origin = origins[setting.origin];
        fact.fallback = setting.fallback;
        fact.allowed = setting.allowed;
        fact.number = setting.number;
        query->visit(&fact, query->arg);
    }
    return status;
}

/* The least and the greatest power of two at which the cost model takes that row among so many members. */
static void append_range(char *text, size_t capacity, const coll_algorithm_t *row, int members)
{
    const size_t longest =
        row->kind == COLL_GATHERV || row->kind == COLL_SCATTERV || row->kind == COLL_ALLTOALLV ? 1 : 1024 * MIB;
    size_t first = 0, last = 0;

    for (size_t length = 1; length <= longest; length *= 2) {
        if (choice_cheapest(row->kind, members, length, row->own_order) == row) {
            first = first ? first : length;
            last = length;
        }
    }
    if (!first)
        return;
    text_append(text, capacity, "; %d members", members);
    if (first > 1)
        text_append(text, capacity, " from %zu", first);
    if (last < longest)
        text_append(text, capacity, " up to %zu", last);
    text_append(text, capacity, "%s", first > 1 || last < longest ? " bytes" : "");
}

static comm_status_t report_algorithms(const query_t *query)
{
    for (const coll_algorithm_t *row = coll_algorithms; row < coll_algorithms + coll_algorithm_count; row++) {
        char ranges[256] = "";

        if (row == coll_algorithms || row->kind != row[-1].kind) {
            report(query, coll_kind_name(row->kind), "tree", "where members share memory, and it offers to");
            for (const tree_algorithm_info_t *tree = tree_algorithms; tree < tree_algorithms + TREE_ALGORITHMS; tree++)
                if (tree->kinds >> row->kind & 1)
                    report(query, coll_kind_name(row->kind), tree->name, tree->when);
        }
        for (int members = 3; members <= 3000; members *= 10)
            append_range(ranges, sizeof ranges, row, members);
        text_append(ranges, sizeof ranges, "%s", ranges[0] && row->own_order ? "; built-in operators on integers" : "");
        report(query, coll_kind_name(row->kind), row->name, ranges[0] ? ranges + 2 : "when forced, or at other sizes");
    }
    return COMM_OK;
}

static comm_status_t report_job(const query_t *query)
{
    const bootstrap_t *bootstrap = query->context ? query->context->engine.env.bootstrap : NULL;

    if (bootstrap && bootstrap->knows_application)
        report_number(query, "application", (uint64_t)bootstrap->application, "the index of this rank's program");
    if (bootstrap && bootstrap->universe)
        report_number(query, "universe", (uint64_t)bootstrap->universe, "ranks that are worth running in all");
    return COMM_OK;
}

static comm_status_t report_counters(const query_t *query)
{
    uint64_t counters[COUNTERS] = {0};

    /* Copied, since the visitor may call the library. */
    if (query->context) {
        const comm_status_t status = context_enter(query->context, "comm_query");
        if (status != COMM_OK)
            return status;
        memcpy(counters, query->context->engine.loop.counters, sizeof counters);
        context_leave(query->context);
    }
    for (size_t i = 0; i < COUNTERS; i++)
        report_number(query, counter_infos[i].name, counters[i], counter_infos[i].help);
    return COMM_OK;
}

static const struct {
    const char *name;
    comm_status_t (*report)(const query_t *query);
} topics[] = {
    {"versions", report_versions}, {"devices", report_devices},       {"limits", report_limits},
    {"settings", report_settings}, {"algorithms", report_algorithms}, {"job", report_job},
    {"counters", report_counters},
};

comm_status_t comm_query(comm_context_t *context, const char *topic, comm_fact_fn visit, void *arg)
{
    char known[ERROR_LINE_MAX] = "";

    if (!visit)
        return error_set(COMM_ERR_INVALID, "comm_query: visit is NULL");
    if (context && context->state != CONTEXT_OPEN)
        return context_refuse(context, __func__);
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        text_append(known, sizeof known, "%s%s", i ? ", " : "", topics[i].name);
        if (topic && strcmp(topic, topics[i].name) != 0)
            continue;
        const comm_status_t status = topics[i].report(&(query_t){context, topics[i].name, visit, arg});
        if (status != COMM_OK || topic)
            return status;
    }
    return topic ? error_set(COMM_ERR_UNSUPPORTED, "there is no topic \"%.100s\"; there are: %s", topic, known)
                 : COMM_OK;
}
