/* The entry points for users' operators, and the local reduction. */
#include <comm/reduction.h>

#include "core/api/coll/collective.h"

/* Leaves room to multiply it by the size of any type, and to hold a few elements in scratch. */
#define WIDTH_MAX (SIZE_MAX >> 16)

comm_status_t comm_op_create(const char *name, comm_op_fn function, void *arg, size_t width, unsigned flags,
                             comm_op_t *op)
{
    const size_t most = flags & COMM_OP_IN_CALLS ? WIDTH_MAX : KERNEL_ELEMENT_MAX;
    comm_status_t status;

    if (!name || !function || !op)
        return error_set(COMM_ERR_INVALID, "comm_op_create: name, function and op must not be NULL");
    if (flags & ~(unsigned)(COMM_OP_COMMUTATIVE | COMM_OP_IN_CALLS))
        return error_set(COMM_ERR_INVALID,
                         "comm_op_create: flags are %#x; give 0, COMM_OP_COMMUTATIVE or COMM_OP_IN_CALLS", flags);
    if (width == 0 || width > most)
        return error_set(width ? COMM_ERR_LIMIT : COMM_ERR_INVALID, "comm_op_create: width is %zu; give 1 to %zu",
                         width, most);
    status = kernel_user_create(name, function, arg, width, flags, op);
    return status == COMM_OK ? status : error_set(status, "comm_op_create: %s", comm_last_error());
}

comm_status_t comm_op_free(comm_op_t op)
{
    comm_status_t status = kernel_user_free(op);

    return status == COMM_OK ? status : error_set(status, "comm_op_free: %s", comm_last_error());
}

comm_status_t comm_reduce_local(const void *left, void *right, size_t count, comm_type_t type, comm_op_t op)
{
    coll_call_t call = {0};
    kernel_t kernel;
    const comm_status_t status = collective_check_reduction(__func__, &call, count, type, op, &kernel);

    if (status != COMM_OK || count == 0)
        return status;
    if (call.length > PTRDIFF_MAX)
        return collective_too_long(__func__);
    if (!left || !right || !collective_apart(left, call.length, right, call.length))
        return error_set(COMM_ERR_INVALID, "%s: `left` and `right` must neither be NULL nor overlap", __func__);
    if (kernel.size > KERNEL_ELEMENT_MAX && ((uintptr_t)left | (uintptr_t)right) & kernel_misalignment(&kernel))
        return error_set(COMM_ERR_INVALID, "%s: elements of %zu bytes must be aligned", __func__, kernel.size);
    kernel_apply(&kernel, left, right, count);
    return COMM_OK;
}
