/* What this library can do here, and how it is set. comm-info prints the same. */
#ifndef COMM_QUERY_H
#define COMM_QUERY_H

#include <comm/status.h>

COMM_BEGIN_DECLS

/* No string is NULL; one that does not apply is empty. */
typedef struct {
    const char *topic;
    const char *name;     /* a setting's is its environment variable's */
    const char *value;    /* a setting's is in a form that comm_config_set takes */
    const char *help;     /* one line for people, not to be parsed */
    const char *origin;   /* of a setting's value: "default", "file", "environment" or "code" */
    const char *fallback; /* a setting's default */
    const char *allowed;  /* the values that a setting takes, in words */
    uint64_t number;      /* a limit, a count, a size in bytes or a time in nanoseconds; otherwise 0 */
    uint64_t reserved[8];
} comm_fact_t;

/* The fact and its strings are the library's, and last only during the call. It may call the library. */
typedef void (*comm_fact_fn)(const comm_fact_t *fact, void *arg);

/* Calls `visit`, on this thread, for each fact of `topic`: "versions", "devices", "limits", "settings",
 * "algorithms" (of collectives, in order of preference), "job" (only with a context: "application", the index of this
 * rank's program, and "universe", how many ranks are worth running in all, if the launcher tells), "counters" (running
 * totals of `context`, or all 0 without one), or NULL for all in turn.
 * Later versions may add topics and facts. The settings are those of `context` or, if that is NULL, those that
 * comm_init would take from the environment and the settings file. Local; it needs no launcher. Errors:
 * COMM_ERR_UNSUPPORTED for an unknown topic, COMM_ERR_CONFIG or COMM_ERR_LIMIT for a bad setting. Some facts may have
 * been visited by then. */
comm_status_t comm_query(comm_context_t *context, const char *topic, comm_fact_fn visit, void *arg);

COMM_END_DECLS

#endif
