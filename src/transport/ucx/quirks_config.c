/* Settings that keep UCX away from its faults, and the ways in which its versions take settings. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <uct/api/uct.h>
#include <unistd.h>

#include "transport/ucx/quirks.h"

static char *customised; /* lines UCX_KEY=VALUE, for the settings that differ from their defaults */

static bool version_at_least(unsigned minor)
{
    unsigned its_major, its_minor, release;

    ucp_get_version(&its_major, &its_minor, &release);
    return its_major > 1 || its_minor >= minor;
}

/* Every setting as `ucx_info -c` prints it, or NULL. A prefix that no variable has gives the defaults. The function
 * got its last parameter in 1.19, and earlier versions ignore it. */
static char *print_settings(const char *prefix)
{
    void (*print)(FILE *, const char *, ucs_config_print_flags_t, void *, const char *);
    void *ucs = dlopen("libucs.so.0", RTLD_LAZY | RTLD_NOLOAD);
    char *text = NULL;
    size_t length;

    if (!ucs)
        return NULL;
    *(void **)&print = dlsym(ucs, "ucs_config_parser_print_all_opts");

    void *tables = dlsym(ucs, "ucs_config_global_list");
    FILE *stream = print && tables ? open_memstream(&text, &length) : NULL;
    if (stream) {
        print(stream, prefix, UCS_CONFIG_PRINT_CONFIG, tables, NULL);
        fclose(stream);
    }
    dlclose(ucs);
    return text;
}

/* ucp_config_modify overrides what the user has put in ucx.conf, and no call tells what that is. So we compare all
 * settings with their defaults, once, since UCX also reads its files only once.
 * UCX: 1.13 to 1.22.
 * Test: narrowed.sh. */
static void find_customised(void)
{
    uct_component_h *components;
    unsigned count;

    /* This loads the transports, which bring settings of their own. */
    if (uct_query_components(&components, &count) == UCS_OK)
        uct_release_component_list(components);

    char *actual = print_settings("UCX_"), *defaults = print_settings("NIL_"), *end = actual;
    const char *line = actual, *default_line = defaults;
    for (size_t length; line && default_line && *line && *default_line; line += length) {
        const size_t prefix = strlen("UCX_"), default_length = strcspn(default_line, "\n") + 1;

        length = strcspn(line, "\n") + 1;
        if (length > prefix && strncmp(line + prefix, default_line + prefix, length - prefix) != 0)
            end = (char *)memmove(end, line, length) + length;
        default_line += default_length;
    }
    if (end)
        *end = '\0';
    customised = actual;
    free(defaults);
}

__attribute__((destructor)) static void forget_customised(void)
{
    free(customised);
    customised = NULL;
}

/* Whether a line NAME=VALUE sets that key. The RDMA transports have a tree of names, from IB_ down to RC_VERBS_. */
static bool line_sets(const char *line, const char *transport, const char *key)
{
    const bool rdma = *transport && strcmp(transport, "TCP_") != 0;
    char name[128], wanted[128];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(line, "=\n") + 1, line);
    if (!rdma) {
        snprintf(wanted, sizeof wanted, "UCX_%s%s=", transport, key);
        return strcmp(name, wanted) == 0;
    }
    snprintf(wanted, sizeof wanted, "_%s=", key);
    return strncmp(name, "UCX_", 4) == 0 && strncmp(name, "UCX_TCP_", 8) != 0 && strstr(name, wanted);
}

/* The value ends with its line. NULL if the user has not set that key. */
static const char *user_value(const char *transport, const char *key)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_customised);
    for (char **variable = environ; variable && *variable; variable++)
        if (line_sets(*variable, transport, key))
            return strchr(*variable, '=') + 1;
    for (const char *line = customised; line && *line; line += strcspn(line, "\n") + 1)
        if (line_sets(line, transport, key))
            return strchr(line, '=') + 1;
    return NULL;
}

/* A TCP key must carry the name of its transport in newer versions, and must not in older ones.
 * UCX: changed in 1.17.
 * Test: device/packets_of_every_length_arrive_in_order, which needs the segment size that we set. */
ucs_status_t quirks_config_suggest(ucp_config_t *config, const char *transport, const char *key, const char *value)
{
    const bool bare = strcmp(transport, "TCP_") == 0 && !version_at_least(17);
    char name[64];

    snprintf(name, sizeof name, "%s%s", bare ? "" : transport, key);
    return user_value(transport, key) ? UCS_OK : ucp_config_modify(config, name, value);
}

bool quirks_config_is_narrowed(void)
{
    return user_value("", "TLS") || user_value("", "NET_DEVICES");
}

/* A leading ^ inverts UCX_NET_DEVICES, but older versions take it as part of a name. For those we apply the list.
 * UCX: before 1.21.
 * Test: narrowed.sh. */
static const char *inverted_devices(void)
{
    const char *list = user_value("", "NET_DEVICES");

    return list && list[0] == '^' && !version_at_least(21) ? list + 1 : NULL;
}

static bool list_names(const char *list, const char *name)
{
    for (size_t length; list && *list && *list != '\n'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",\n");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}

ucs_status_t quirks_config_survey(ucp_config_t *config)
{
    bool short_only;
    const ucs_status_t status = inverted_devices() ? ucp_config_modify(config, "NET_DEVICES", "all") : UCS_OK;

    return status == UCS_OK ? quirks_config_tcp(config, &short_only) : status;
}

bool quirks_config_names_cache(void)
{
    return user_value("", "RCACHE_ENABLE") || user_value("IB_", "REG_METHODS");
}

/* No call lists the transports and devices of a context. Its description has a line for each, which ends in
 * TRANSPORT/DEVICE.
 * UCX: 1.13 to 1.22.
 * Test: narrowed.sh, and ucx_settings in tests/rdma. */
comm_status_t quirks_config_keep_usable(ucp_context_h context, nic_list_t *nics)
{
    char *text = NULL, ending[LIMIT_DEVICE_NAME + 2];
    size_t length, kept = 0;
    FILE *stream = open_memstream(&text, &length);

    if (stream && context)
        ucp_context_print_info(context, stream);
    if (!stream || fclose(stream) || !text) {
        free(text);
        return error_set(COMM_ERR_NO_MEMORY, "no memory to list the network devices");
    }
    for (const nic_t *nic = nics->items; nic < nics->items + nics->count; nic++) {
        snprintf(ending, sizeof ending, "/%s\n", nic->name);
        if ((strstr(text, ending) && !list_names(inverted_devices(), nic->name)) ||
            (nic->fabric == FABRIC_TCP && net_is_loopback(&nic->net)))
            nics->items[kept++] = *nic;
    }
    nics->count = kept;
    free(text);
    return COMM_OK;
}

/* Makes every packet a "short" send where that is possible, which quirks_tcp_send needs. It would wait for ever on any
 * other kind, so the user has no say. From 1.16 on UCX chooses by cost, and the thresholds are only a preference. */
static bool force_short_sends(ucp_config_t *config)
{
    return ucp_config_modify(config, "ZCOPY_THRESH", "inf") == UCS_OK &&
           ucp_config_modify(config, "RNDV_THRESH", "inf") == UCS_OK && !version_at_least(16) &&
           ucp_config_modify(config, "PROTO_ENABLE", "n") == UCS_OK;
}

ucs_status_t quirks_config_tcp(ucp_config_t *config, bool *short_only)
{
    *short_only = force_short_sends(config);
    /* Bridges are passed over by default. Not every such version knows the key.
     * UCX: 1.17 to 1.22.
     * Test: bridge.sh. */
    if (version_at_least(17))
        (void)quirks_config_suggest(config, "TCP_", "BRIDGE_ENABLE", "y");

    /* By default connect() blocks, for minutes if the link is silent, and one that fails can abort UCX.
     * UCX: 1.13 to 1.22.
     * Test: quirks/connecting_to_a_silent_peer_does_not_block. */
    const ucs_status_t status = quirks_config_suggest(config, "TCP_", "CONN_NB", "y");
    /* An event can fail another endpoint, and UCX aborts if that one's event comes later in the same batch.
     * UCX: 1.13; not seen in 1.22.
     * Test: quirks/a_handler_may_fail_an_endpoint_whose_own_event_is_waiting. */
    return status == UCS_OK ? quirks_config_suggest(config, "TCP_", "MAX_POLL", "1") : status;
}
