/* Checks of arguments, for entry points and chapters. Each returns MPI_SUCCESS, or an error that names the argument. */
#ifndef MPI_BASE_ARGUMENT_H
#define MPI_BASE_ARGUMENT_H

#include <limits.h>

#include "mpi/base/call.h"
#include "mpi/base/errhandler.h"

static inline int argument_pointer(bool present, const char *name)
{
    return LIKELY(present) ? MPI_SUCCESS : error_make(MPI_ERR_ARG, "%s is NULL", name);
}

static inline int argument_count(MPI_Count count, const char *name)
{
    return LIKELY(count >= 0) ? MPI_SUCCESS : error_make(MPI_ERR_COUNT, "%s is %lld", name, (long long)count);
}

/* An array of `count` entries, which may be NULL if it has none. */
static inline int argument_array(int count, const char *count_name, const void *array, const char *name)
{
    if (count < 0)
        return error_make(MPI_ERR_ARG, "%s is %d", count_name, count);
    return argument_pointer(array || count == 0, name);
}

static inline int argument_status(const MPI_Status *status, bool needed, const char *name)
{
    if (status == MPI_STATUS_IGNORE)
        return needed ? error_make(MPI_ERR_ARG, "%s cannot be MPI_STATUS_IGNORE", name) : MPI_SUCCESS;
    return argument_pointer(status != NULL, name);
}

static inline int argument_object(kind_t kind, handle_t handle, bool nullable, const char *name, void **object)
{
    *object = object_find(kind, handle);
    if (LIKELY(*object) || (nullable && handle == object_handle(kind, NULL)))
        return MPI_SUCCESS;
    return error_bad_handle(kind, handle, name);
}

/* The same for the object whose handler gets the call's errors. */
static inline int argument_subject(call_t *call, kind_t kind, handle_t handle, bool nullable, const char *name,
                                   void **object)
{
    const int code = argument_object(kind, handle, nullable, name, object);

    call->subject = *object || kind != KIND_FILE ? *object : &errhandler_no_file;
    return code;
}

/* A result for a call that has no room for large ones. */
static inline int argument_narrow(MPI_Count count)
{
    return count > INT_MAX || count < INT_MIN ? MPI_UNDEFINED : (int)count;
}

#endif
