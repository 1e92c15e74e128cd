#include "mpi/request/background.h"

#include "mpi/request/operation.h"

/* One thread at a time goes through a queue. It takes the requests out meanwhile, since their steps may call the
 * program, or add to the queue. */
typedef struct {
    list_t requests;
    _Atomic size_t count; /* those taken out too */
    bool busy;
} queue_t;

enum {
    ABANDONED_SLACK = 8
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static queue_t staged = {.requests = {&staged.requests, &staged.requests}};
static queue_t abandoned = {.requests = {&abandoned.requests, &abandoned.requests}};
static size_t abandoned_limit; /* the count at which they are next looked at */

static size_t count_of(const queue_t *queue)
{
    return atomic_load_explicit(&queue->count, memory_order_relaxed);
}

static void lock(void)
{
    if (layer_threaded)
        pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    if (layer_threaded)
        pthread_mutex_unlock(&mutex);
}

static void on_wait(void *arg)
{
    (void)arg;
    requests_advance();
}

/* Under the lock. Blocking calls run the stages only while there are any, since that slows their waiting. */
static void set_count(queue_t *queue, size_t count)
{
    if (queue == &staged && !count != !count_of(queue))
        comm_set_progress_callback(layer_context, count ? on_wait : NULL, NULL);
    atomic_store_explicit(&queue->count, count, memory_order_relaxed);
}

/* `step` returns true once it is done with a request, whose link it has then taken off the list. */
static void go_through(queue_t *queue, bool (*step)(list_t *link))
{
    list_t taken;
    size_t ended = 0;

    lock();
    const bool ours = !queue->busy;
    if (ours)
        list_move(&taken, &queue->requests);
    queue->busy = true;
    unlock();
    if (!ours)
        return;
    LIST_EACH (link, &taken)
        ended += step(link);
    lock();
    LIST_EACH (link, &queue->requests) {
        list_remove(link);
        list_append(&taken, link);
    }
    list_move(&queue->requests, &taken);
    if (queue == &abandoned)
        abandoned_limit = 2 * (count_of(queue) - ended) + ABANDONED_SLACK;
    set_count(queue, count_of(queue) - ended);
    queue->busy = false;
    unlock();
}

static bool step_staged(list_t *link)
{
    request_t *request = CONTAINER_OF(link, request_t, staged);

    if (!request_run_stages(request))
        return false;
    list_remove(link);
    request_open_gate(request);
    return true;
}

static bool step_abandoned(list_t *link)
{
    request_t *request = CONTAINER_OF(link, request_t, abandoned);

    if (!request_poll(request))
        return false;
    if (request_is_interrupted(request)) {
        request_resume(request);
        return false;
    }
    list_remove(link);
    request_drop(request);
    return true;
}

void requests_advance(void)
{
    if (count_of(&staged))
        go_through(&staged, step_staged);
}

void requests_progress(void)
{
    comm_progress(layer_context);
    requests_advance();
}

void background_carry_on(request_t *request)
{
    lock();
    list_append(&staged.requests, &request->staged);
    set_count(&staged, count_of(&staged) + 1);
    unlock();
    requests_advance();
}

void background_abandon(request_t *request)
{
    lock();
    list_append(&abandoned.requests, &request->abandoned);
    set_count(&abandoned, count_of(&abandoned) + 1);
    const bool due = count_of(&abandoned) >= abandoned_limit;
    unlock();
    if (due)
        go_through(&abandoned, step_abandoned);
}

/* What is still pending stays in memory, since its parts need it until comm_finalize returns. */
int requests_stop(void)
{
    requests_advance();
    go_through(&abandoned, step_abandoned);
    LIST_EACH (link, &abandoned.requests) {
        request_t *request = CONTAINER_OF(link, request_t, abandoned);
        for (size_t i = request->done; i < request->count; i++)
            comm_request_release(&request->parts[i]);
    }
    return error_check(comm_set_progress_callback(layer_context, NULL, NULL));
}
