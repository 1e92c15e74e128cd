/* The operations of the tests' plugin. */
#ifndef TESTS_OFFLOAD_PROBE_H
#define TESTS_OFFLOAD_PROBE_H

#include <stdint.h>

enum {
    PROBE_ECHO,
    PROBE_REFUSE,
    PROBE_CRASH,
    PROBE_HANG,
    PROBE_GETENV, /* replies with the value of the variable that it is given, if any */
    PROBE_FACTS
};

typedef struct {
    uint64_t worker_id, group_id, earlier_tasks;
    int service, cpu_count, last_cpu;
    int mapped; /* buffers */
} probe_facts_t;

#endif
