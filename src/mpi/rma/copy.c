/* Put and get. */
#include "calls.h"
#include "mpi/rma/site.h"

static int copy(comm_action_t action, void *buffer, MPI_Count count, const datatype_t *type, site_t *site, form_t form)
{
    static const buffer_names_t names = {"origin_addr", "origin_count", "origin_datatype"};
    const bool puts = action == COMM_PUT;
    comm_access_t access;
    comm_data_t *origin = puts ? &access.operand : &access.result;
    int code = site_find(site);

    access_init(&access, action, COMM_UINT8, 0);
    if (code != MPI_SUCCESS || site->rank == MPI_PROC_NULL)
        return code == MPI_SUCCESS ? site_done(form) : code;
    if ((code = datatype_describe(buffer, count, type, &names, origin)) != MPI_SUCCESS)
        return code;
    /* As with a message, the side that is written may be the longer. */
    if (puts ? origin->length > site->length : origin->length < site->length)
        return error_make(MPI_ERR_TRUNCATE, "the origin has %zu bytes, and the target %zu", origin->length,
                          site->length);
    origin->length = MIN(origin->length, site->length);
    if (origin->length && !site->base)
        return site_access(site, &access, type, type, false, form);
    if (origin->length) {
        const comm_data_t target =
            datatype_data(nest_address(site->base + site->offset, -site->low), site->count, site->type);
        datatype_copy(puts ? &target : origin, puts ? origin : &target);
    }
    return site_done(form);
}

int mpi_put(const void *origin_addr, MPI_Count origin_count, datatype_t *origin_datatype, int target_rank,
            MPI_Aint target_disp, MPI_Count target_count, datatype_t *target_datatype, window_t *win, form_t form)
{
    site_t site;

    site_init(&site, win, target_rank, target_disp, target_count, target_datatype);
    return copy(COMM_PUT, (void *)origin_addr, origin_count, origin_datatype, &site, form);
}

int mpi_get(void *origin_addr, MPI_Count origin_count, datatype_t *origin_datatype, int target_rank,
            MPI_Aint target_disp, MPI_Count target_count, datatype_t *target_datatype, window_t *win, form_t form)
{
    site_t site;

    site_init(&site, win, target_rank, target_disp, target_count, target_datatype);
    return copy(COMM_GET, origin_addr, origin_count, origin_datatype, &site, form);
}
