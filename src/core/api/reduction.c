/* The entry points for users' operators. */
#include <comm/reduction.h>

#include "base/error.h"
#include "coll/op/kernel.h"

comm_status_t comm_op_create(const char *name, comm_op_fn function, void *arg, size_t width, unsigned flags,
                             comm_op_t *op)
{
    comm_status_t status;

    if (!name || !function || !op)
        return error_set(COMM_ERR_INVALID, "comm_op_create: name, function and op must not be NULL");
    if (flags & ~(unsigned)COMM_OP_COMMUTATIVE)
        return error_set(COMM_ERR_INVALID, "comm_op_create: flags are %#x; give 0 or COMM_OP_COMMUTATIVE", flags);
    if (width == 0 || width > KERNEL_ELEMENT_MAX)
        return error_set(width ? COMM_ERR_LIMIT : COMM_ERR_INVALID, "comm_op_create: width is %zu; give 1 to %d", width,
                         KERNEL_ELEMENT_MAX);
    status = kernel_user_create(name, function, arg, width, flags & COMM_OP_COMMUTATIVE, op);
    return status == COMM_OK ? status : error_set(status, "comm_op_create: %s", comm_last_error());
}

comm_status_t comm_op_free(comm_op_t op)
{
    comm_status_t status = kernel_user_free(op);

    return status == COMM_OK ? status : error_set(status, "comm_op_free: %s", comm_last_error());
}
