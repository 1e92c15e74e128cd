#include "mpi/comm/registry.h"

#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static list_t all = {&all, &all};
static size_t count;

void registry_add(communicator_t *comm)
{
    pthread_mutex_lock(&mutex);
    list_append(&all, &comm->registered);
    count++;
    pthread_mutex_unlock(&mutex);
}

void registry_remove(communicator_t *comm)
{
    pthread_mutex_lock(&mutex);
    if (comm->registered.next) {
        list_remove(&comm->registered);
        comm->registered.next = NULL;
        count--;
    }
    pthread_mutex_unlock(&mutex);
}

/* One whose last reference has gone is still listed until its destructor gets the mutex. */
static bool hold_if_alive(object_t *object)
{
    uint32_t references = atomic_load(&object->references);

    while (references && !atomic_compare_exchange_weak(&object->references, &references, references + 1))
        continue;
    return references || object_is_predefined(object);
}

bool registry_select(bool (*wanted)(const communicator_t *comm, const void *arg), const void *arg,
                     communicators_t *found)
{
    pthread_mutex_lock(&mutex);
    *found = (communicators_t){.items = calloc(count + 1, sizeof(communicator_t *))};
    LIST_EACH (link, &all) {
        communicator_t *comm = CONTAINER_OF(link, communicator_t, registered);

        if (found->items && wanted(comm, arg) && hold_if_alive(&comm->subject.object))
            found->items[found->count++] = comm;
    }
    pthread_mutex_unlock(&mutex);
    return found->items != NULL;
}

void registry_release(communicators_t *found)
{
    for (size_t i = 0; i < found->count; i++)
        object_release(found->items[i]);
    free(found->items);
}
