/*
 * An attached buffer serves as a budget: a message is charged its length and MPI_BSEND_OVERHEAD, and its copy lies on
 * the heap. So there is no fragmentation, and all fits that would fit in the standard's model implementation.
 */
#include "mpi/pt2pt/buffer.h"

#include <stdlib.h>

#include "calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/request/request.h"

typedef struct {
    list_t link;
    comm_request_t *native;
    uint64_t number; /* rises with each message of the process */
    size_t cost;
    char bytes[];
} buffered_t;

typedef struct {
    list_t link;
    const subject_t *owner; /* a communicator, a session, or NULL for the process */
    bool attached;          /* otherwise it only waits for its last messages */
    void *address;
    size_t size, used;
    size_t sweep_at; /* all messages are looked at once `used` has passed this */
    list_t messages; /* oldest first */
    int code;        /* the first failure of a send, until a flush reports it */
} buffer_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static list_t buffers = {&buffers, &buffers};
static uint64_t last_number;

/* ---- Under the mutex ---- */

static buffer_t *find(const subject_t *owner)
{
    LIST_EACH (link, &buffers) {
        buffer_t *buffer = CONTAINER_OF(link, buffer_t, link);
        if (buffer->attached && buffer->owner == owner)
            return buffer;
    }
    return NULL;
}

/* Frees the messages that have been sent: all, or those before the first that has not. Returns the number of that
 * first one, or UINT64_MAX. */
static uint64_t reclaim(buffer_t *buffer, bool all)
{
    uint64_t oldest = UINT64_MAX;

    LIST_EACH (link, &buffer->messages) {
        buffered_t *message = CONTAINER_OF(link, buffered_t, link);
        if (comm_request_peek(message->native, NULL) != COMM_PENDING) {
            const int code = error_check(comm_wait(&message->native, NULL));
            if (buffer->code == MPI_SUCCESS)
                buffer->code = code;
            buffer->used -= message->cost;
            list_remove(link);
            free(message);
        } else if (all) {
            oldest = MIN(oldest, message->number);
        } else {
            return message->number;
        }
    }
    buffer->sweep_at = 2 * buffer->used;
    return oldest;
}

static bool fits(const buffer_t *buffer, size_t cost)
{
    return buffer->address == MPI_BUFFER_AUTOMATIC || cost <= buffer->size - buffer->used;
}

static int send_from(buffer_t *buffer, comm_group_t *group, const envelope_t *envelope, const comm_data_t *data)
{
    const size_t cost = data->length + MPI_BSEND_OVERHEAD;

    if (!fits(buffer, cost))
        comm_progress(layer_context);
    reclaim(buffer, !fits(buffer, cost) || buffer->used > buffer->sweep_at);
    if (!fits(buffer, cost))
        return error_make(MPI_ERR_BUFFER,
                          "the message needs %zu bytes of the attached buffer, which has %zu, and %zu of them free",
                          cost, buffer->size, buffer->size - buffer->used);
    buffered_t *message = malloc(sizeof *message + data->length);
    if (!message)
        return error_no_memory();
    datatype_pack(data, 0, message->bytes, data->length);
    const comm_status_t status =
        comm_send_begin(group, envelope->rank, envelope->tag, message->bytes, data->length, &message->native);
    if (status != COMM_PENDING) {
        free(message);
        return error_check(status);
    }
    message->number = ++last_number;
    message->cost = cost;
    buffer->used += cost;
    list_append(&buffer->messages, &message->link);
    return MPI_SUCCESS;
}

/* Frees the detached buffers whose last messages have been sent. */
static void sweep_detached(void)
{
    LIST_EACH (link, &buffers) {
        buffer_t *buffer = CONTAINER_OF(link, buffer_t, link);
        if (!buffer->attached && reclaim(buffer, false) == UINT64_MAX) {
            list_remove(link);
            free(buffer);
        }
    }
}

/* ---- These take it ---- */

int buffer_send(communicator_t *comm, const envelope_t *envelope, const comm_data_t *data)
{
    if (envelope->rank == COMM_NO_RANK)
        return MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    buffer_t *buffer = find(&comm->subject);
    if (!buffer && comm->session)
        buffer = find(object_find(KIND_SESSION, comm->session));
    if (!buffer)
        buffer = find(NULL);
    const int code = buffer ? send_from(buffer, comm->native, envelope, data)
                            : error_make(MPI_ERR_BUFFER, "no buffer is attached; see MPI_Buffer_attach");
    pthread_mutex_unlock(&mutex);
    return code;
}

static int attach(const subject_t *owner, void *buffer, MPI_Count size)
{
    if (buffer == MPI_BUFFER_AUTOMATIC)
        size = 0;
    if (size < 0)
        return error_make(MPI_ERR_ARG, "size is %lld", (long long)size);
    if (!buffer && size)
        return error_make(MPI_ERR_BUFFER, "buffer is NULL");
    buffer_t *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory();
    *made = (buffer_t){.owner = owner, .attached = true, .address = buffer, .size = (size_t)size};
    list_init(&made->messages);
    pthread_mutex_lock(&mutex);
    const bool taken = find(owner) != NULL;
    if (!taken)
        list_append(&buffers, &made->link);
    pthread_mutex_unlock(&mutex);
    if (!taken)
        return MPI_SUCCESS;
    free(made);
    return error_make(MPI_ERR_BUFFER, "a buffer is attached already");
}

typedef struct {
    const subject_t *owner;
    uint64_t last; /* the number of the last message that it waits for */
} flush_t;

static int start_flush(request_t *request)
{
    pthread_mutex_lock(&mutex);
    ((flush_t *)request->state)->last = last_number;
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

static int poll_flush(request_t *request)
{
    const flush_t *flush = request->state;
    int code = MPI_SUCCESS;

    pthread_mutex_lock(&mutex);
    buffer_t *buffer = find(flush->owner);
    if (buffer && reclaim(buffer, false) <= flush->last) {
        code = REQUEST_LATER;
    } else if (buffer) {
        code = buffer->code;
        buffer->code = MPI_SUCCESS;
    }
    pthread_mutex_unlock(&mutex);
    return code;
}

static int flush(subject_t *owner, form_t form)
{
    static const request_class_t class = {
        .name = "a flush of buffered sends", .start = start_flush, .advance = poll_flush};
    communicator_t *comm = owner && owner->object.kind == KIND_COMM ? (communicator_t *)owner : NULL;
    request_t *request = request_create(&class, comm, 0, sizeof(flush_t));

    if (!request)
        return error_no_memory();
    ((flush_t *)request->state)->owner = owner;
    request_keep(request, owner);
    return request_submit(request, form, NULL);
}

static void detach(const subject_t *owner, void **address, MPI_Count *size)
{
    pthread_mutex_lock(&mutex);
    buffer_t *buffer = find(owner);
    *address = buffer ? buffer->address : NULL;
    *size = buffer ? (MPI_Count)buffer->size : 0;
    if (buffer) {
        buffer->attached = false;
        sweep_detached();
    }
    pthread_mutex_unlock(&mutex);
}

/* Libraries detach whatever the program may have attached, so it is no error if there is nothing. */
static int flush_and_detach(subject_t *owner, void *buffer_addr, MPI_Count *size)
{
    if (!buffer_addr)
        return error_make(MPI_ERR_ARG, "buffer_addr is NULL");
    const int code = flush(owner, (form_t){.kind = FORM_BLOCKING});
    if (code == MPI_SUCCESS)
        detach(owner, buffer_addr, size);
    return code;
}

int mpi_buffer_attach(void *buffer, MPI_Count size)
{
    return attach(NULL, buffer, size);
}

int mpi_buffer_flush(form_t form)
{
    return flush(NULL, form);
}

int mpi_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    return flush_and_detach(NULL, buffer_addr, size);
}

#define BUFFER_CALLS(name, type)                                                                                       \
    int mpi_##name##_attach_buffer(type *name, void *buffer, MPI_Count size)                                           \
    {                                                                                                                  \
        return attach((subject_t *)(name), buffer, size);                                                              \
    }                                                                                                                  \
    int mpi_##name##_flush_buffer(type *name, form_t form)                                                             \
    {                                                                                                                  \
        return flush((subject_t *)(name), form);                                                                       \
    }                                                                                                                  \
    int mpi_##name##_detach_buffer(type *name, void *buffer_addr, MPI_Count *size)                                     \
    {                                                                                                                  \
        return flush_and_detach((subject_t *)(name), buffer_addr, size);                                               \
    }
BUFFER_CALLS(comm, communicator_t) /* NOLINT(bugprone-macro-parentheses) */
BUFFER_CALLS(session, session_t)

void buffer_forget(const subject_t *owner)
{
    detach(owner, &(void *){NULL}, &(MPI_Count){0});
}

/* The copies stay in memory, since libcomm needs them until comm_finalize returns. */
void buffers_stop(void)
{
    LIST_EACH (link, &buffers) {
        LIST_EACH (node, &CONTAINER_OF(link, buffer_t, link)->messages)
            comm_request_release(&CONTAINER_OF(node, buffered_t, link)->native);
    }
}
