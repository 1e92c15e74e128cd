#include "mpi/pt2pt/shortcut.h"

#include "mpi/comm/communicator.h"
#include "mpi/datatype/datatype.h"

shortcuts_t shortcuts;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t comms_end; /* past the last place that a communicator has had */

/* A vacant place holds a number that does not lead to it. Zero does for all but the first. */
static void vacate(handle_t *handles, size_t at)
{
    handles[at] = at == 0;
}

static bool is_vacant(const handle_t *handles, size_t at)
{
    return handles[at] <= 1;
}

static CONSTRUCTOR void vacate_first_places(void)
{
    vacate(shortcuts.comm_handles, 0);
    if (is_vacant(shortcuts.type_handles, 0))
        vacate(shortcuts.type_handles, 0);
}

void shortcut_add_communicator(communicator_t *comm)
{
    const size_t at = shortcut_index(comm->subject.object.handle);

    pthread_mutex_lock(&mutex);
    if (!comm->inter && is_vacant(shortcuts.comm_handles, at)) {
        shortcuts.groups[at] = comm->native;
        shortcuts.comms[at] = comm;
        shortcuts.comm_handles[at] = comm->subject.object.handle;
        comms_end = MAX(comms_end, at + 1);
    }
    pthread_mutex_unlock(&mutex);
}

/* The bound on the size keeps its product with an int from overflowing. */
void shortcut_add_datatype(const datatype_t *type)
{
    const size_t at = shortcut_index(type->object.handle);

    if (!type->committed || !type->contiguous || type->true_lb || type->size > INT32_MAX)
        return;
    pthread_mutex_lock(&mutex);
    if (is_vacant(shortcuts.type_handles, at)) {
        shortcuts.type_sizes[at] = (size_t)type->size;
        shortcuts.type_handles[at] = type->object.handle;
    }
    pthread_mutex_unlock(&mutex);
}

void shortcut_remove(const object_t *object)
{
    handle_t *handles = object->kind == KIND_COMM ? shortcuts.comm_handles : shortcuts.type_handles;
    const size_t at = shortcut_index(object->handle);

    pthread_mutex_lock(&mutex);
    if (handles[at] == object->handle)
        vacate(handles, at);
    pthread_mutex_unlock(&mutex);
}

communicator_t *shortcut_find(const comm_group_t *group)
{
    communicator_t *found = NULL;

    pthread_mutex_lock(&mutex);
    for (size_t at = 0; at < comms_end && !found; at++)
        if (!is_vacant(shortcuts.comm_handles, at) && shortcuts.groups[at] == group)
            found = object_hold(shortcuts.comms[at]);
    pthread_mutex_unlock(&mutex);
    return found;
}

void shortcuts_stop(void)
{
    for (size_t at = 0; at < comms_end; at++)
        vacate(shortcuts.comm_handles, at);
}
