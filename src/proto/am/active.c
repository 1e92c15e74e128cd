#include "proto/am/active.h"

#include <stdlib.h>

#include "proto/am/upcall.h"
#include "proto/tag/message.h"
#include "proto/tag/unexpected.h"

/* An inbox holds this many messages and this share of COMM_UNEXPECTED_LIMIT, or one message of any length. */
enum {
    INBOX_MESSAGES = 64,
    INBOX_SHARE = 4,
    POOLED_LENGTH = 256
};

typedef struct {
    comm_group_t *group;
    const env_t *env;
    requests_t *requests;
    list_t *upcalls;
    comm_handler_fn handler;
    void *arg;
    list_t arriving, queued; /* before and after they became upcalls */
    size_t count, bytes;
    list_t spare; /* short ones, so that they cost no allocation */
    task_t task;
} inbox_t;

/* One message, from its receive to the end of its handler. */
typedef struct {
    list_t sibling;
    inbox_t *inbox; /* NULL once the group is freed */
    upcall_t upcall;
    comm_group_t *group; /* the upcall's own copies of these three */
    comm_handler_fn handler;
    void *arg;
    size_t length;
    bool orphan; /* an earlier one died with its sender */
    comm_request_t request;
    _Alignas(max_align_t) char data[];
} delivery_t;

static void wake(inbox_t *inbox)
{
    task_start(inbox->env->loop, &inbox->task);
}

static delivery_t *delivery_at(list_t *node)
{
    return CONTAINER_OF(node, delivery_t, sibling);
}

static void delivery_free(delivery_t *delivery)
{
    inbox_t *inbox = delivery->inbox;

    list_remove(&delivery->sibling);
    if (inbox) {
        inbox->count--;
        inbox->bytes -= delivery->length;
        if (inbox->group->matchers[SPACE_ACTIVE].unexpected.count)
            wake(inbox);
    }
    if (inbox && delivery->length <= POOLED_LENGTH)
        list_append(&inbox->spare, &delivery->sibling);
    else
        free(delivery);
}

static void call(const upcall_t *upcall, const comm_info_t *info)
{
    const delivery_t *delivery = CONTAINER_OF(upcall, delivery_t, upcall);

    delivery->handler(delivery->group, info, delivery->data, delivery->arg);
}

static void release(upcall_t *upcall)
{
    delivery_free(CONTAINER_OF(upcall, delivery_t, upcall));
}

static void on_received(comm_request_t *request)
{
    delivery_t *delivery = CONTAINER_OF(request, delivery_t, request);

    if (delivery->inbox)
        wake(delivery->inbox);
    else
        delivery_free(delivery);
}

static delivery_t *delivery_new(inbox_t *inbox, size_t length)
{
    delivery_t *delivery = NULL;

    if (length <= POOLED_LENGTH && !list_empty(&inbox->spare)) {
        delivery = delivery_at(inbox->spare.prev);
        list_remove(&delivery->sibling);
    } else if (length <= PTRDIFF_MAX - sizeof *delivery) {
        delivery = malloc(sizeof *delivery + MAX(length, POOLED_LENGTH));
    }
    if (!delivery)
        return NULL;
    delivery->inbox = inbox;
    delivery->upcall = (upcall_t){.request = &delivery->request, .call = call, .release = release};
    delivery->group = inbox->group;
    delivery->handler = inbox->handler;
    delivery->arg = inbox->arg;
    delivery->length = length;
    delivery->orphan = false;
    request_init(&delivery->request, inbox->requests);
    list_append(&inbox->arriving, &delivery->sibling);
    inbox->count++;
    inbox->bytes += length;
    return delivery;
}

/* Starts to receive the oldest message, if there is one and it has room. */
static bool take_next(inbox_t *inbox)
{
    comm_group_t *group = inbox->group;
    match_message_t *oldest = match_first(&group->matchers[SPACE_ACTIVE].unexpected);
    const size_t room = inbox->env->settings.unexpected_limit / INBOX_SHARE;

    if (!oldest || inbox->count == INBOX_MESSAGES)
        return false;
    const size_t length = unexpected_length(oldest);
    if (inbox->count && (inbox->bytes > room || length > room - inbox->bytes))
        return false;
    delivery_t *delivery = delivery_new(inbox, length);
    if (delivery) {
        message_receive(&delivery->request, group, SPACE_ACTIVE, COMM_ANY_SOURCE, COMM_ANY_TAG, 0,
                        layout_of(delivery->data, delivery->length));
        delivery->request.on_end = on_received;
    } else if (unexpected_is_rts(oldest)) {
        unexpected_drop(group, SPACE_ACTIVE, oldest, COMM_ERR_NO_MEMORY);
    } else {
        wake(inbox); /* its sender has completed, so it must not be lost */
        return false;
    }
    return true;
}

static bool held_up(const inbox_t *inbox, const delivery_t *delivery)
{
    for (list_t *node = inbox->arriving.next; node != &delivery->sibling; node = node->next)
        if (delivery_at(node)->request.source == delivery->request.source)
            return true;
    return false;
}

/* A failed sender's messages stop at the first that is lost, since the handler would not know of a gap. */
static void drop_the_rest(inbox_t *inbox, int source)
{
    match_queue_t *queue = &inbox->group->matchers[SPACE_ACTIVE].unexpected;

    LIST_EACH (node, &inbox->arriving)
        delivery_at(node)->orphan |= delivery_at(node)->request.source == source;
    for (match_message_t *found; (found = match_find(queue, &(match_key_t){.source = source}));)
        unexpected_drop(inbox->group, SPACE_ACTIVE, found, COMM_ERR_PEER_FAILED);
}

static bool run(task_t *task)
{
    inbox_t *inbox = CONTAINER_OF(task, inbox_t, task);
    bool worked = false;

    task_stop(task);
    while (take_next(inbox))
        worked = true;
    LIST_EACH (node, &inbox->arriving) {
        delivery_t *delivery = delivery_at(node);
        if (delivery->request.status == COMM_PENDING || held_up(inbox, delivery))
            continue;
        worked = true;
        if (delivery->request.status == COMM_ERR_PEER_FAILED)
            drop_the_rest(inbox, delivery->request.source);
        if (delivery->request.status != COMM_OK || delivery->orphan) {
            delivery_free(delivery);
            continue;
        }
        list_remove(node);
        list_append(&inbox->queued, node);
        list_append(inbox->upcalls, &delivery->upcall.link);
    }
    return worked;
}

comm_status_t active_open(comm_group_t *group, requests_t *requests, list_t *upcalls, comm_handler_fn handler,
                          void *arg)
{
    if (group->tag.inbox)
        return error_set(COMM_ERR_INVALID, "%s has a handler already; comm_group_dup makes room for another",
                         group_name(group).text);
    inbox_t *inbox = malloc(sizeof *inbox);
    if (!inbox)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *inbox = (inbox_t){.group = group,
                       .env = group->groups->peers->env,
                       .requests = requests,
                       .upcalls = upcalls,
                       .handler = handler,
                       .arg = arg};
    list_init(&inbox->arriving);
    list_init(&inbox->queued);
    list_init(&inbox->spare);
    task_init(&inbox->task, run);
    group->tag.inbox = &inbox->task;
    wake(inbox);
    return COMM_OK;
}

/* One that a lane or its handler still uses frees itself later. */
static void disown(delivery_t *delivery, bool in_use)
{
    delivery->inbox = NULL;
    list_remove(&delivery->sibling);
    if (!in_use)
        free(delivery);
}

void active_close(comm_group_t *group)
{
    if (!group->tag.inbox)
        return;
    inbox_t *inbox = CONTAINER_OF(group->tag.inbox, inbox_t, task);
    LIST_EACH (node, &inbox->arriving)
        disown(delivery_at(node), delivery_at(node)->request.status == COMM_PENDING);
    LIST_EACH (node, &inbox->queued) {
        const bool running = list_empty(&delivery_at(node)->upcall.link);
        list_remove(&delivery_at(node)->upcall.link);
        disown(delivery_at(node), running);
    }
    LIST_EACH (node, &inbox->spare)
        free(delivery_at(node));
    task_stop(&inbox->task);
    group->tag.inbox = NULL;
    free(inbox);
}
