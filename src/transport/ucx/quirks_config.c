/* Settings that keep UCX away from its faults, and the ways in which its versions take settings. */
#include <stdio.h>
#include <stdlib.h>

#include "transport/ucx/quirks.h"

static bool version_at_least(unsigned minor)
{
    unsigned its_major, its_minor, release;

    ucp_get_version(&its_major, &its_minor, &release);
    return its_major > 1 || its_minor >= minor;
}

/* A key must carry the name of its transport in newer versions, and must not in older ones.
 * UCX: changed in 1.17.
 * Test: device/packets_of_every_length_arrive_in_order, which needs the segment size that we set. */
ucs_status_t quirks_config_set(ucp_config_t *config, const char *transport, const char *key, const char *value)
{
    char name[64];

    snprintf(name, sizeof name, "%s%s", version_at_least(17) ? transport : "", key);
    return ucp_config_modify(config, name, value);
}

ucs_status_t quirks_config_suggest(ucp_config_t *config, const char *transport, const char *key, const char *value)
{
    char variable[64];

    snprintf(variable, sizeof variable, "UCX_%s%s", transport, key);
    return getenv(variable) ? UCS_OK : quirks_config_set(config, transport, key, value);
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
