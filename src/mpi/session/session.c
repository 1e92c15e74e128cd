/* Sessions and their process sets. They share one context, so a session isolates nothing but its errors and buffer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/base/errhandler.h"
#include "mpi/comm/registry.h"
#include "mpi/env/runtime.h"
#include "mpi/group/group.h"
#include "mpi/info/info.h"
#include "mpi/pt2pt/buffer.h"
#include "mpi/session/session.h"

struct session {
    subject_t subject;
    int thread_level;
};

static const struct {
    const char *name;
    comm_group_t *(*members)(comm_context_t *context);
} psets[] = {{"mpi://WORLD", comm_world}, {"mpi://SELF", comm_self}};

static void destroy(object_t *object)
{
    session_t *session = (session_t *)object;

    buffer_forget(&session->subject);
    object_release(session->subject.errhandler);
    free(session);
}

int mpi_session_init(info_t *info, errhandler_t *errhandler, session_t **session)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int level = MPI_THREAD_MULTIPLE;

    if (info_find(info, "thread_level", value) && !thread_level_find(value, &level))
        return error_make(MPI_ERR_ARG, "thread_level is \"%.40s\", which is not the name of a level", value);
    session_t *made = object_create(KIND_SESSION, sizeof *made, destroy);
    if (!made)
        return error_no_memory();
    int code = errhandler_set(&made->subject, errhandler);
    if (code == MPI_SUCCESS)
        code = runtime_enter(&level);
    if (code != MPI_SUCCESS) {
        object_release(made);
        return code;
    }
    made->thread_level = level;
    *session = made;
    return MPI_SUCCESS;
}

static bool is_of(const communicator_t *comm, const void *session)
{
    return comm->session == ((const object_t *)session)->handle;
}

int mpi_session_finalize(session_t *session)
{
    communicators_t ours;
    int code = mpi_session_flush_buffer(session, (form_t){.kind = FORM_BLOCKING});

    if (code != MPI_SUCCESS)
        return code;
    if (!registry_select(is_of, session, &ours))
        return error_no_memory();
    for (size_t i = 0; i < ours.count; i++)
        comm_drain(layer_context, ours.items[i]->native);
    registry_release(&ours);
    code = runtime_leave(false);
    if (code == MPI_SUCCESS)
        object_release(session);
    return code;
}

int mpi_session_get_info(session_t *session, info_t **info_used)
{
    const info_pair_t pairs[] = {{"thread_level", thread_level_name(session->thread_level)},
                                 {"mpi_memory_alloc_kinds", INFO_MEMORY_KINDS}};

    return info_make(pairs, COUNT_OF(pairs), info_used);
}

int mpi_session_get_num_psets(session_t *session, info_t *info, int *npset_names)
{
    (void)session, (void)info;
    *npset_names = COUNT_OF(psets);
    return MPI_SUCCESS;
}

int mpi_session_get_nth_pset(session_t *session, info_t *info, int n, int *pset_len, char *pset_name)
{
    (void)session, (void)info;
    if (n < 0 || n >= (int)COUNT_OF(psets))
        return error_make(MPI_ERR_ARG, "n is %d, and there are %zu process sets", n, COUNT_OF(psets));
    if (*pset_len < 0)
        return error_make(MPI_ERR_ARG, "pset_len is %d", *pset_len);
    const int code = argument_pointer(pset_name || *pset_len == 0, "pset_name");
    if (code == MPI_SUCCESS)
        *pset_len = snprintf(pset_name, (size_t)*pset_len, "%s", psets[n].name) + 1;
    return code;
}

/* Programs spell the names in either case. */
comm_group_t *session_find_pset(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(psets); i++)
        if (strcasecmp(name, psets[i].name) == 0)
            return psets[i].members(layer_context);
    return NULL;
}

static int no_such_pset(const char *name)
{
    return error_make(MPI_ERR_ARG, "pset_name is \"%.100s\"; there are mpi://WORLD and mpi://SELF", name);
}

int mpi_session_get_pset_info(session_t *session, const char *pset_name, info_t **info)
{
    const comm_group_t *members = session_find_pset(pset_name);
    char size[16];

    (void)session;
    snprintf(size, sizeof size, "%d", comm_size(members));
    return members ? info_make(&(info_pair_t){"mpi_size", size}, 1, info) : no_such_pset(pset_name);
}

int mpi_group_from_session_pset(session_t *session, const char *pset_name, group_t **newgroup)
{
    const comm_group_t *members = session_find_pset(pset_name);

    return members ? group_from_native(members, 0, comm_size(members), session->subject.object.handle, newgroup)
                   : no_such_pset(pset_name);
}
