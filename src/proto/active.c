#include "proto/active.h"

#include <stdlib.h>

#include "proto/arrival.h"
#include "proto/message.h"
#include "proto/upcall.h"

/* An inbox holds this many messages and this share of COMM_UNEXPECTED_LIMIT, or one message of any length. */
enum {
    INBOX_MESSAGES = 64,
    INBOX_SHARE = 4,
    POOLED_LENGTH = 256
};

typedef struct active_inbox {
    comm_group_t *group;
    comm_handler_fn handler;
    void *arg;
    list_t arriving, queued; /* before and after they became upcalls */
    size_t count, bytes;
    list_t spare; /* short ones, so that they cost no allocation */
    task_t task;
} inbox_t;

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
} letter_t;

static letter_t *letter_at(list_t *node)
{
    return CONTAINER_OF(node, letter_t, sibling);
}

static void letter_free(letter_t *letter)
{
    inbox_t *inbox = letter->inbox;

    list_remove(&letter->sibling);
    if (inbox) {
        inbox->count--;
        inbox->bytes -= letter->length;
        if (!list_empty(&inbox->group->matchers[SPACE_ACTIVE].arrivals))
            active_wake(inbox->group);
    }
    if (inbox && letter->length <= POOLED_LENGTH)
        list_append(&inbox->spare, &letter->sibling);
    else
        free(letter);
}

static void call(const upcall_t *upcall, const comm_info_t *info)
{
    const letter_t *letter = CONTAINER_OF(upcall, letter_t, upcall);

    letter->handler(letter->group, info, letter->data, letter->arg);
}

static void release(upcall_t *upcall)
{
    letter_free(CONTAINER_OF(upcall, letter_t, upcall));
}

static void on_received(comm_request_t *request)
{
    letter_t *letter = CONTAINER_OF(request, letter_t, request);

    if (letter->inbox)
        active_wake(letter->group);
    else
        letter_free(letter);
}

static letter_t *letter_new(inbox_t *inbox, size_t length)
{
    letter_t *letter = NULL;

    if (length <= POOLED_LENGTH && !list_empty(&inbox->spare)) {
        letter = letter_at(inbox->spare.prev);
        list_remove(&letter->sibling);
    } else if (length <= PTRDIFF_MAX - sizeof *letter) {
        letter = malloc(sizeof *letter + MAX(length, POOLED_LENGTH));
    }
    if (!letter)
        return NULL;
    letter->inbox = inbox;
    letter->upcall = (upcall_t){.request = &letter->request, .call = call, .release = release};
    letter->group = inbox->group;
    letter->handler = inbox->handler;
    letter->arg = inbox->arg;
    letter->length = length;
    letter->orphan = false;
    request_init(&letter->request, inbox->group->engine);
    list_append(&inbox->arriving, &letter->sibling);
    inbox->count++;
    inbox->bytes += length;
    return letter;
}

/* Starts to receive the oldest message, if there is one and it has room. */
static bool take_next(inbox_t *inbox)
{
    comm_group_t *group = inbox->group;
    matcher_t *matcher = &group->matchers[SPACE_ACTIVE];
    const size_t room = group->engine->settings.unexpected_limit / INBOX_SHARE;

    if (list_empty(&matcher->arrivals) || inbox->count == INBOX_MESSAGES)
        return false;
    arrival_t *arrival = CONTAINER_OF(matcher->arrivals.next, arrival_t, match.all);
    if (inbox->count && (inbox->bytes > room || arrival->length > room - inbox->bytes))
        return false;
    letter_t *letter = letter_new(inbox, arrival->length);
    if (letter) {
        message_receive(&letter->request, group, SPACE_ACTIVE, COMM_ANY_SOURCE, COMM_ANY_TAG, 0,
                        layout_of(letter->data, letter->length));
        letter->request.on_end = on_received;
    } else if (arrival->offered) {
        arrival_drop(matcher, arrival, COMM_ERR_NO_MEMORY);
    } else {
        active_wake(group); /* its sender has completed, so it must not be lost */
        return false;
    }
    return true;
}

static bool held_up(const inbox_t *inbox, const letter_t *letter)
{
    for (list_t *node = inbox->arriving.next; node != &letter->sibling; node = node->next)
        if (letter_at(node)->request.source == letter->request.source)
            return true;
    return false;
}

/* A failed sender's messages stop at the first that is lost, since the handler would not know of a gap. */
static void drop_the_rest(inbox_t *inbox, int source)
{
    matcher_t *matcher = &inbox->group->matchers[SPACE_ACTIVE];

    LIST_EACH (node, &inbox->arriving)
        letter_at(node)->orphan |= letter_at(node)->request.source == source;
    for (match_arrival_t *found; (found = match_find_arrival(matcher, source, COMM_ANY_TAG, 0));)
        arrival_drop(matcher, CONTAINER_OF(found, arrival_t, match), COMM_ERR_PEER_FAILED);
}

static bool run(task_t *task)
{
    inbox_t *inbox = CONTAINER_OF(task, inbox_t, task);
    bool worked = false;

    task_stop(task);
    while (take_next(inbox))
        worked = true;
    LIST_EACH (node, &inbox->arriving) {
        letter_t *letter = letter_at(node);
        if (letter->request.status == COMM_PENDING || held_up(inbox, letter))
            continue;
        worked = true;
        if (letter->request.status == COMM_ERR_PEER_FAILED)
            drop_the_rest(inbox, letter->request.source);
        if (letter->request.status != COMM_OK || letter->orphan) {
            letter_free(letter);
            continue;
        }
        list_remove(node);
        list_append(&inbox->queued, node);
        list_append(&inbox->group->engine->upcalls, &letter->upcall.link);
    }
    return worked;
}

void active_wake(comm_group_t *group)
{
    if (group->inbox)
        task_start(group->engine, &group->inbox->task);
}

comm_status_t active_open(comm_group_t *group, comm_handler_fn handler, void *arg)
{
    if (group->inbox)
        return error_set(COMM_ERR_INVALID, "%s has a handler already; comm_group_dup makes room for another",
                         group_name(group).text);
    inbox_t *inbox = malloc(sizeof *inbox);
    if (!inbox)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *inbox = (inbox_t){.group = group, .handler = handler, .arg = arg};
    list_init(&inbox->arriving);
    list_init(&inbox->queued);
    list_init(&inbox->spare);
    task_init(&inbox->task, run);
    group->inbox = inbox;
    active_wake(group);
    return COMM_OK;
}

/* One that a lane or its handler still uses frees itself later. */
static void disown(letter_t *letter, bool in_use)
{
    letter->inbox = NULL;
    list_remove(&letter->sibling);
    if (!in_use)
        free(letter);
}

void active_close(comm_group_t *group)
{
    inbox_t *inbox = group->inbox;

    if (!inbox)
        return;
    LIST_EACH (node, &inbox->arriving)
        disown(letter_at(node), letter_at(node)->request.status == COMM_PENDING);
    LIST_EACH (node, &inbox->queued) {
        const bool running = list_empty(&letter_at(node)->upcall.link);
        list_remove(&letter_at(node)->upcall.link);
        disown(letter_at(node), running);
    }
    LIST_EACH (node, &inbox->spare)
        free(letter_at(node));
    task_stop(&inbox->task);
    group->inbox = NULL;
    free(inbox);
}
