/* A request's life: how it is made, started, carried through its stages, and freed. */
#include <stdlib.h>
#include <string.h>

#include "mpi/request/background.h"
#include "mpi/request/operation.h"
#include "mpi/request/plain.h"
#include "mpi/request/status.h"

request_t *request_complete;
handle_t request_complete_handle;

static void reset_outcome(request_t *request)
{
    request->code = MPI_SUCCESS;
    request->count = request->done = 0;
    atomic_store_explicit(&request->cancel_asked, false, memory_order_relaxed);
    status_set_empty(&request->status);
}

static void set_up(request_t *request, const request_class_t *class)
{
    request->phase = REQUEST_INACTIVE;
    request->persistent = false;
    request->class = class;
    request->state = request->inline_state;
    request->parts = request->inline_parts;
    request->gate = NULL;
    memset(request->kept, 0, sizeof request->kept);
    reset_outcome(request);
}

static void recycle(request_t *request)
{
    communicator_t *comm = request->comm;

    if (request->state != request->inline_state)
        free(request->state);
    if (request->parts != request->inline_parts)
        free(request->parts);
    for (size_t i = 0; i < REQUEST_KEPT; i++)
        object_release(request->kept[i]);
    request_pool_put(request);
    object_release(comm);
}

request_t *request_create(const request_class_t *class, communicator_t *comm, size_t parts, size_t state_size)
{
    request_t *request = request_pool_get();

    if (!request)
        return NULL;
    set_up(request, class);
    request->comm = object_hold(comm);
    if (parts > REQUEST_INLINE_PARTS)
        request->parts = calloc(parts, sizeof(comm_request_t *));
    if (state_size > REQUEST_INLINE_STATE)
        request->state = calloc(1, state_size);
    else
        memset(request->inline_state, 0, sizeof request->inline_state);
    if (request->parts && request->state)
        return request;
    recycle(request);
    return NULL;
}

void request_keep(request_t *request, void *object)
{
    size_t at = 0;

    if (!object || object_is_predefined(object))
        return;
    while (request->kept[at])
        at++;
    request->kept[at] = object_hold(object);
}

bool request_open(request_t *request)
{
    if (request->plain) {
        request->plain = 0;
        set_up(request, request->capacity == PLAIN_SEND ? &plain_send_class : &plain_receive_class);
        request->phase = REQUEST_ACTIVE;
        request->count = 1;
    }
    return request->phase != REQUEST_UNUSED;
}

int request_raise(const request_t *request, int code)
{
    const object_t *first = request->kept[0];

    if (code != MPI_SUCCESS && request->comm)
        call_raise_on(&request->comm->subject);
    else if (code != MPI_SUCCESS && first && (first->kind == KIND_WIN || first->kind == KIND_FILE))
        call_raise_on(request->kept[0]);
    return code;
}

int request_drop(request_t *request)
{
    if (request == request_complete || object_count(&request->object, UINT32_MAX) != 0)
        return MPI_SUCCESS;
    const int code = request->class->clear ? request->class->clear(request) : MPI_SUCCESS;
    for (; request->done < request->count; request->done++)
        comm_request_release(&request->parts[request->done]);
    if (request->gate)
        comm_request_release(&request->gate);
    recycle(request);
    return code;
}

/* ---- The parts of one stage ---- */

static comm_request_t **next_part(request_t *request)
{
    while (request->done < request->count && !request->parts[request->done])
        request->done++;
    return request->done < request->count ? &request->parts[request->done] : NULL;
}

/* An operation whose peer has left has had no effect either, so it counts as cancelled if that was asked for. */
static void note_part(request_t *request, const comm_info_t *info)
{
    const bool cancelled = (info->status == COMM_ERR_CANCELED || info->status == COMM_ERR_PEER_CLOSED) &&
                           atomic_load_explicit(&request->cancel_asked, memory_order_relaxed);

    if (request->done == 0 && cancelled)
        abi_status_set(&request->status, 0, true);
    else if (request->done == 0 && request->class->receives)
        status_set_received(&request->status, request->comm, info, request->capacity);
    if (info->status != COMM_OK && !cancelled && request->code == MPI_SUCCESS)
        request->code = error_of_status(info->status);
    request->done++;
}

static void wait_native(comm_request_t **native, comm_info_t *info)
{
    *info = (comm_info_t){.source = COMM_NO_RANK};
    info->status = comm_wait(native, info);
}

static bool take_native(comm_request_t **native, comm_info_t *info)
{
    if (comm_request_peek(*native, NULL) == COMM_PENDING)
        return false;
    *info = (comm_info_t){.source = COMM_NO_RANK};
    info->status = comm_test(native, info);
    return info->status != COMM_PENDING;
}

static void wait_for_parts(request_t *request)
{
    comm_info_t info;

    for (comm_request_t **part; (part = next_part(request));) {
        wait_native(part, &info);
        note_part(request, &info);
    }
}

/* A cancelled part may let another thread's wait return, and the request be used again, so they are read first. */
int request_cancel_parts(request_t *request)
{
    comm_request_t *parts[REQUEST_INLINE_PARTS] = {NULL};

    memcpy(parts, request->parts, MIN(request->count, COUNT_OF(parts)) * sizeof(comm_request_t *));
    atomic_store_explicit(&request->cancel_asked, true, memory_order_relaxed);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            comm_cancel(parts[i]);
    return MPI_SUCCESS;
}

/* ---- Stages ---- */

/* A stage that could not be started whole: the peers may never answer the parts that it has. */
static void break_off(request_t *request, int code)
{
    request->code = code;
    for (size_t i = 0; i < request->count; i++)
        if (request->parts[i])
            comm_cancel(request->parts[i]);
}

typedef enum {
    STAGE_STARTED,
    STAGE_LATER,
    STAGE_NONE
} next_stage_t;

/* Once all parts have been completed. */
static next_stage_t next_stage(request_t *request)
{
    if (request->code != MPI_SUCCESS || !request->class->advance)
        return STAGE_NONE;
    request->count = request->done = 0;
    const int code = request->class->advance(request);
    if (code == REQUEST_LATER)
        return STAGE_LATER;
    if (code != MPI_SUCCESS)
        break_off(request, code);
    return request->count ? STAGE_STARTED : STAGE_NONE;
}

bool request_run_stages(request_t *request)
{
    next_stage_t next;
    comm_info_t info;

    do {
        for (comm_request_t **part; (part = next_part(request)); note_part(request, &info))
            if (!take_native(part, &info))
                return false;
    } while ((next = next_stage(request)) == STAGE_STARTED);
    return next == STAGE_NONE;
}

int request_close_gate(request_t *request)
{
    const int code = error_check(comm_request_create(layer_context, request->class->name, &request->gate));

    if (code == MPI_SUCCESS)
        object_count(&request->object, 1);
    return code;
}

/* The reference goes first, so that a waiter has the last one, and its call is the one that frees the request. */
int request_open_gate(request_t *request)
{
    comm_request_t *gate = request->gate;
    const int code = request_drop(request);

    comm_request_end(gate, NULL);
    return code;
}

static int first_stage(request_t *request)
{
    reset_outcome(request);
    const int code = request->class->start ? request->class->start(request) : MPI_SUCCESS;
    if (UNLIKELY(code != MPI_SUCCESS)) {
        break_off(request, code);
        wait_for_parts(request);
    }
    return code;
}

int request_start(request_t *request)
{
    const bool staged = request->class->advance != NULL;
    int code = staged ? request_close_gate(request) : MPI_SUCCESS;

    if (code != MPI_SUCCESS)
        return code;
    code = first_stage(request);
    if (code == MPI_SUCCESS)
        request->phase = REQUEST_ACTIVE;
    if (staged && code == MPI_SUCCESS) {
        background_carry_on(request);
    } else if (staged) {
        request_open_gate(request);
        comm_request_release(&request->gate);
    }
    return code;
}

/* A blocking call runs the stages itself, unless one has to be polled. */
static int run(request_t *request, MPI_Status *status)
{
    int code = first_stage(request);
    next_stage_t next = STAGE_STARTED;

    while (code == MPI_SUCCESS && next == STAGE_STARTED) {
        wait_for_parts(request);
        next = next_stage(request);
    }
    if (next == STAGE_LATER)
        code = request_close_gate(request);
    if (code != MPI_SUCCESS)
        return code;
    request->phase = REQUEST_ACTIVE;
    if (next == STAGE_LATER)
        background_carry_on(request);
    request_wait(request);
    return request_report(request, status);
}

int request_submit(request_t *request, form_t form, MPI_Status *status)
{
    int code = MPI_SUCCESS;

    request->persistent = form.kind == FORM_PERSISTENT;
    if (form.kind == FORM_BLOCKING)
        code = run(request, status);
    else if (form.kind == FORM_NONBLOCKING)
        code = request_start(request);
    if (form.kind != FORM_BLOCKING && code == MPI_SUCCESS)
        *form.request = request;
    else
        request_drop(request);
    return code;
}

/* ---- As the program sees it ---- */

comm_request_t **request_awaited(request_t *request)
{
    if (request->phase != REQUEST_ACTIVE)
        return NULL;
    comm_request_t **native = request->gate ? &request->gate : next_part(request);
    if (native)
        return native;
    request->phase = REQUEST_ENDED;
    if (request->class->finish && request->code == MPI_SUCCESS)
        request->code = request->class->finish(request);
    return NULL;
}

/* By the time that a gate opens, there are no parts left. */
void request_note(request_t *request, const comm_info_t *info)
{
    if (request->done == request->count)
        return;
    if (LIKELY(!request->parts[request->done])) {
        note_part(request, info);
        return;
    }
    request->phase = REQUEST_ENDED;
    request->code = error_make(MPIX_ERR_PROC_FAILED_PENDING, "%s", comm_last_error());
}

bool request_poll(request_t *request)
{
    comm_info_t info;

    for (comm_request_t **native; (native = request_awaited(request)); request_note(request, &info))
        if (!take_native(native, &info))
            return false;
    return true;
}

void request_wait(request_t *request)
{
    comm_info_t info;

    for (comm_request_t **native; (native = request_awaited(request)); request_note(request, &info))
        wait_native(native, &info);
}

int request_report(request_t *request, MPI_Status *status)
{
    MPI_Status own;

    if (!status && !request->class->query)
        return request->code;
    if (!status)
        status = &own;
    const int error = status == &own ? MPI_SUCCESS : status->MPI_ERROR;
    *status = request->status;
    status->MPI_ERROR = error;
    return request->class->query ? request->class->query(request, status) : request->code;
}

int requests_start(void)
{
    static const request_class_t complete_class = {.name = "nothing"};

    if (layer_threaded)
        plain_unused = NULL; /* of an earlier context */
    request_complete = request_create(&complete_class, NULL, 0, 0);
    if (!request_complete)
        return error_no_memory();
    request_complete->phase = REQUEST_ENDED;
    request_complete_handle = request_complete->object.handle;
    return error_check(
        comm_set_orphan_policy(layer_context, layer_threaded ? COMM_ORPHANS_STAY : COMM_ORPHANS_FAIL_IN_WAIT));
}
