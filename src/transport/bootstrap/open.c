#include "transport/bootstrap/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/system.h"
#include "transport/bootstrap/launcher.h"

/* N jobs of one rank each would look like success. */
static comm_status_t refuse(launcher_t launcher)
{
    if (strcmp(launcher.variable, "PMI_SIZE") == 0 && getenv("PMI_FD"))
        return error_set(
            COMM_ERR_UNREACHABLE,
            "started as one of %.20s processes, but the descriptor in PMI_FD has been closed, by a wrapper "
            "or an MPI; keep it open or use mpiexec -pmi-port, or unset PMI_SIZE to run alone",
            launcher.value);
    return error_set(COMM_ERR_UNREACHABLE,
                     "started as one of %.20s processes by a launcher without PMIx or PMI-1; use srun --mpi=pmix, "
                     "srun --mpi=pmi2, mpirun or comm_config_set_oob, or unset %s to run alone",
                     launcher.value, launcher.variable);
}

/* The environment decides, because PMIx_Init cannot tell a lone process from a broken launch. */
comm_status_t bootstrap_open(const oob_t *oob, const settings_t *settings, host_place_t place, bootstrap_t **bootstrap)
{
    const launcher_t launcher = launcher_find();

    if (!oob && launcher.kind == LAUNCHER_OTHER_SIZE)
        return refuse(launcher);
    launcher_claim();
    if (oob)
        return bootstrap_oob_open(oob, place, bootstrap);
    if (launcher.kind == LAUNCHER_PMIX)
        return bootstrap_pmix_open(settings, PREFETCH_AUTO, bootstrap);
    if (launcher.kind == LAUNCHER_PMI_PORT || (launcher.kind == LAUNCHER_PMI_FD && launcher_number("PMI_SIZE") != 1))
        return bootstrap_pmi_open(settings, launcher.kind == LAUNCHER_PMI_PORT, bootstrap);
    if (launcher.kind == LAUNCHER_OTHER_RANK)
        log_line(&(log_t){settings->log, -1}, LOG_WARN,
                 "running as a job of one: a launcher has set %s, but none of PMIX_NAMESPACE, PMI_FD and PMI_PORT",
                 launcher.variable);
    return bootstrap_single_open(bootstrap);
}

nanos_t bootstrap_deadline(const settings_t *settings)
{
    const nanos_t now = system_now(), timeout = settings->init_timeout;

    return timeout && timeout < NEVER - now ? now + timeout : NEVER;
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
    return error_set(status, "world rank %d could not start: %.*s", rank, (int)MIN(length, ERROR_LINE_MAX), line);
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
