/* Giving a new worker its CPUs, environment and plugins. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "offloadd.h"

/* The CPU_*_S macros take an array of sets for one large one. */
typedef cpu_set_t cpus_t[WIRE_CPUS / CPU_SETSIZE];

/* The kernel narrows this to the CPUs of our control group. */
void setup_unbind(void)
{
    cpus_t all;

    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all);
}

static void describe_cpus(const cpus_t cpus, char *text, size_t capacity)
{
    for (size_t first = 0, used = 0; first < WIRE_CPUS && used < capacity; first++) {
        size_t last = first;
        if (!CPU_ISSET_S(first, sizeof(cpus_t), cpus))
            continue;
        while (CPU_ISSET_S(last + 1, sizeof(cpus_t), cpus))
            last++;
        used += (size_t)snprintf(text + used, capacity - used, last > first ? "%s%zu-%zu" : "%s%zu", used ? "," : "",
                                 first, last);
        first = last;
    }
}

static comm_status_t bind_to(const uint8_t *bits)
{
    cpus_t allowed, wanted;
    char text[WIRE_LINE_MAX / 2] = "";

    CPU_ZERO_S(sizeof wanted, wanted);
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        memset(allowed, 0xff, sizeof allowed);
    for (size_t cpu = 0; cpu < WIRE_CPUS; cpu++) {
        if (!(bits[cpu / 8] >> cpu % 8 & 1))
            continue;
        if (!CPU_ISSET_S(cpu, sizeof allowed, allowed)) {
            describe_cpus(allowed, text, sizeof text);
            return offload_fail(COMM_ERR_CONFIG, "CPU %zu is not among the service's, which are %s", cpu, text);
        }
        CPU_SET_S(cpu, sizeof wanted, wanted);
    }
    if (CPU_COUNT_S(sizeof wanted, wanted) && sched_setaffinity(0, sizeof wanted, wanted) != 0)
        return offload_fail(COMM_ERR_CONFIG, "cannot bind the worker to its CPUs: %s", strerror(errno));
    return COMM_OK;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Too many libraries load code that a variable names for a list of forbidden ones to be complete. */
static bool is_allowed(const char *variable)
{
    for (size_t i = 0; i < options.allowed_count; i++)
        if (starts_with(variable, options.allowed[i]))
            return true;
    return options.private || starts_with(variable, "OFFLOAD_") ||
           (starts_with(variable, "COMM_") && !starts_with(variable, "COMM_CONFIG_FILE="));
}

static comm_status_t set_variable(const char *variable)
{
    const int length = (int)strcspn(variable, "=");

    if (!length || !variable[length])
        return offload_fail(COMM_ERR_INVALID, "'%s' in the environment is not NAME=VALUE", variable);
    if (starts_with(variable, "LD_"))
        return offload_fail(COMM_ERR_ACCESS, "a client cannot set %.*s: code comes only from the plugin folder", length,
                            variable);
    if (!is_allowed(variable))
        return offload_fail(COMM_ERR_ACCESS, "the service does not let clients set %.*s; see comm-offloadd --allow-env",
                            length, variable);
    return putenv((char *)variable) == 0 ? COMM_OK : offload_no_memory();
}

/* The environment keeps pointers into `command`. */
comm_status_t setup_worker(const command_t *command, size_t size)
{
    const char *end = (const char *)command + size;
    comm_status_t status = COMM_OK;
    uint32_t index = 0;

    if (!command->depth || command->depth > COMM_OFFLOAD_MAX_DEPTH || (end > command->strings && end[-1]))
        return offload_fail(COMM_ERR_INVALID, "the command for the worker is malformed");
    for (const char *text = command->strings; text < end && status == COMM_OK; text += strlen(text) + 1)
        if (index++ >= command->plugin_count)
            status = set_variable(text);
    if (status == COMM_OK)
        status = bind_to(command->cpus);
    index = 0;
    for (const char *text = command->strings; text < end && status == COMM_OK; text += strlen(text) + 1)
        if (index++ < command->plugin_count)
            status = plugins_load(text);
    return status;
}

comm_status_t setup_listen(comm_context_t *context, comm_listener_t **listener)
{
    char host[WIRE_LINE_MAX];

    snprintf(host, sizeof host, "%s", options.listen ? options.listen : "");
    char *port = strrchr(host, ':');
    if (port && (port == strchr(host, ':') || port[-1] == ']'))
        *port = '\0';
    return comm_listen(context, *host ? host : NULL, listener);
}
