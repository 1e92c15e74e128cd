/* The entry points of the exact sum. */
#include <comm/collective.h>

#include "coll/derived/exact.h"
#include "core/progress/entry.h"

static comm_status_t exact_sum(const char *call, comm_group_t *group, const double *values, size_t count, double *sum,
                               comm_request_t **handle)
{
    comm_request_t own, *request;
    comm_context_t *context;
    comm_status_t status;
    exact_t exact;

    if (!group || !sum || (count && !values))
        return entry_null(call, !group ? "group" : !sum ? "sum" : "values");
    if (count > PTRDIFF_MAX / sizeof(*values))
        return error_set(COMM_ERR_INVALID, "%s: %zu doubles are more than a buffer can hold", call, count);
    /* It may take long, so it comes before the lock. */
    exact_accumulate(&exact, values, count);
    context = context_of(group->engine);
    OBSERVE(context, call, 0);
    status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    observe_collective(context, group);
    exact_start(request, group, &exact, sum);
    return entry_end(context, request, handle, NULL);
}

comm_status_t comm_exact_sum(comm_group_t *group, const double *values, size_t count, double *sum)
{
    return exact_sum(__func__, group, values, count, sum, NULL);
}

comm_status_t comm_iexact_sum(comm_group_t *group, const double *values, size_t count, double *sum,
                              comm_request_t **request)
{
    return request ? exact_sum(__func__, group, values, count, sum, request) : entry_null(__func__, "request");
}
