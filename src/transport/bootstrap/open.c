#include "transport/bootstrap/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

comm_status_t bootstrap_open(const oob_t *oob, const settings_t *settings, uint64_t host_id, bootstrap_t **bootstrap)
{
    if (oob)
        return bootstrap_oob_open(oob, host_id, bootstrap);
    /* PMIx_Init cannot tell a lone process from a broken launch, so the environment decides. */
    if (getenv("PMIX_NAMESPACE"))
        return bootstrap_pmix_open(settings, PREFETCH_AUTO, bootstrap);
    return bootstrap_single_open(bootstrap);
}

comm_status_t bootstrap_copy_address(const void *address, size_t length, void **copy, size_t *copy_length)
{
    void *bytes = malloc(MAX(length, 1));

    if (!bytes)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for a peer's address");
    *copy = memcpy(bytes, address, length);
    *copy_length = length;
    return COMM_OK;
}

comm_status_t bootstrap_peer_error(comm_status_t status, int rank, const char *line, size_t length)
{
    return error_set(status, "rank %d could not start: %.*s", rank, (int)MIN(length, ERROR_LINE_MAX), line);
}

int bootstrap_no_death(bootstrap_t *bootstrap)
{
    (void)bootstrap;
    return -1;
}

void bootstrap_no_abort(bootstrap_t *bootstrap, int exit_code)
{
    (void)bootstrap;
    (void)exit_code;
}
