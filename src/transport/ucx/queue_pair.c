/* Queue pairs and their work. UCT's callbacks only record results; ucx_card_progress runs the caller's. */
#include <stdlib.h>

#include "transport/ucx/card.h"

enum {
    PAIR_DEPTH = 64, /* within the send queue, at two requests for a write */
    IDLE_POLLS = 256 /* with no work under way, UCT still has destroyed queue pairs to clear away */
};

struct queue_pair {
    ucx_card_t *card;
    uct_ep_h ep;
    list_t requests;
    size_t outstanding;
};

typedef struct {
    list_t sibling, finished;
    uct_completion_t completion;
    queue_pair_t *pair;
    qp_work_t *work;
} request_t;

void ucx_card_init_requests(ucx_card_t *card)
{
    pool_init(&card->requests, sizeof(request_t), SIZE_MAX);
    list_init(&card->finished);
}

static void request_free(request_t *request)
{
    ucx_card_t *card = request->pair->card;

    request->pair->outstanding--;
    card->outstanding--;
    list_remove(&request->sibling);
    list_remove(&request->finished);
    pool_put(&card->requests, request);
}

/* UCT puts the queue pair into the error state before this returns, and completes its requests as canceled. */
static void destroy(queue_pair_t *pair)
{
    const log_t *outer = ucx_log_divert(&pair->card->device->log);

    if (pair->ep)
        uct_ep_destroy(pair->ep);
    ucx_log = outer;
    LIST_EACH (node, &pair->requests)
        request_free(CONTAINER_OF(node, request_t, sibling));
    free(pair);
}

/* An address is the length of the device's, the device's, and the queue pair's. */
static queue_pair_t *create(device_t *base, qp_address_t *address)
{
    ucx_card_t *card = ucx_card(base);
    queue_pair_t *pair = card ? calloc(1, sizeof *pair) : NULL;

    if (!pair)
        return NULL;
    pair->card = card;
    list_init(&pair->requests);
    *address = (qp_address_t){{(uint8_t)card->device_address_length}};

    const uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = card->iface};
    const log_t *outer = ucx_log_divert(&card->device->log);
    const bool made = uct_iface_get_device_address(card->iface, (void *)&address->bytes[1]) == UCS_OK &&
                      uct_ep_create(&params, &pair->ep) == UCS_OK &&
                      uct_ep_get_address(pair->ep, (void *)&address->bytes[1 + address->bytes[0]]) == UCS_OK;
    ucx_log = outer;
    if (made)
        return pair;
    destroy(pair);
    return NULL;
}

static bool connect_pair(queue_pair_t *pair, const qp_address_t *peer)
{
    /* UCT is told no length, so the address gets room behind it. */
    const qp_address_t padded[2] = {*peer};
    const uint8_t *bytes = (const uint8_t *)padded;

    if (*bytes >= sizeof *peer)
        return false;

    const log_t *outer = ucx_log_divert(&pair->card->device->log);
    const ucs_status_t status =
        uct_ep_connect_to_ep(pair->ep, (const void *)&bytes[1], (const void *)&bytes[1 + *bytes]);
    ucx_log = outer;
    return status == UCS_OK;
}

static void on_complete(uct_completion_t *completion)
{
    request_t *request = CONTAINER_OF(completion, request_t, completion);

    list_append(&request->pair->card->finished, &request->finished);
}

static size_t copy_out(void *to, void *arg)
{
    const qp_work_t *work = arg;

    memcpy(to, work->buffer, work->length);
    return work->length;
}

static void copy_in(void *buffer, const void *from, size_t length)
{
    memcpy(buffer, from, length);
}

static void discard(void *buffer, const void *from, size_t length)
{
    (void)buffer, (void)from, (void)length;
}

/* A card acknowledges a write before its bytes are in memory, and a signal by another card could overtake them. It
 * answers a read only after the writes before it, so the write is done when its last byte has been read back. */
static ucs_status_t write_through(const queue_pair_t *pair, qp_work_t *work, const uct_iov_t *pinned,
                                  uct_completion_t *completion)
{
    ssize_t result;

    if (pinned)
        result = uct_ep_put_zcopy(pair->ep, pinned, 1, work->address, work->key, NULL);
    else if (work->length <= pair->card->inline_max)
        result = uct_ep_put_short(pair->ep, work->buffer, (unsigned)work->length, work->address, work->key);
    else
        result = uct_ep_put_bcopy(pair->ep, copy_out, work, work->address, work->key);
    if (result < 0)
        return (ucs_status_t)result;
    return uct_ep_get_bcopy(pair->ep, discard, NULL, 1, work->address + work->length - 1, work->key, completion);
}

static ucs_status_t start(const queue_pair_t *pair, qp_work_t *work, uct_completion_t *completion)
{
    /* UCT refuses to read a very short piece in place. */
    const bool in_place = work->length > QP_COPY_MAX;
    const uct_iov_t pinned = {.buffer = work->buffer,
                              .length = work->length,
                              .memh = in_place ? ucx_pin_handle(work->pin) : NULL,
                              .count = 1};

    switch (work->opcode) {
    case QP_WRITE:
        return write_through(pair, work, in_place ? &pinned : NULL, completion);
    case QP_READ:
        return in_place ? uct_ep_get_zcopy(pair->ep, &pinned, 1, work->address, work->key, completion)
                        : uct_ep_get_bcopy(pair->ep, copy_in, work->buffer, work->length, work->address, work->key,
                                           completion);
    case QP_ADD:
        return uct_ep_atomic64_fetch(pair->ep, UCT_ATOMIC_OP_ADD, work->operand, &work->previous, work->address,
                                     work->key, completion);
    default:
        return uct_ep_atomic_cswap64(pair->ep, work->expected, work->operand, work->address, work->key, &work->previous,
                                     completion);
    }
}

static comm_status_t post(queue_pair_t *pair, qp_work_t *work)
{
    ucx_card_t *card = pair->card;

    if (pair->outstanding == PAIR_DEPTH || (pair->outstanding && card->outstanding >= CARD_DEPTH))
        return COMM_ERR_LIMIT;

    request_t *request = pool_get(&card->requests);
    if (!request)
        return COMM_ERR_NO_MEMORY;
    *request =
        (request_t){.completion = {.func = on_complete, .count = 1, .status = UCS_OK}, .pair = pair, .work = work};
    list_init(&request->finished);
    list_append(&pair->requests, &request->sibling);
    pair->outstanding++;
    card->outstanding++;

    const log_t *outer = ucx_log_divert(&card->device->log);
    const ucs_status_t status = start(pair, work, &request->completion);
    ucx_log = outer;
    if (status == UCS_INPROGRESS)
        return COMM_PENDING;
    request_free(request);
    return COMM_ERR_IO;
}

unsigned ucx_card_progress(ucx_card_t *card)
{
    unsigned events = 0;

    if (!card->iface || (!card->outstanding && ++card->idle_polls % IDLE_POLLS))
        return 0;

    const log_t *outer = ucx_log_divert(&card->device->log);
    uct_worker_progress(card->worker);
    ucx_log = outer;
    for (; !list_empty(&card->finished); events++) {
        request_t *request = CONTAINER_OF(card->finished.next, request_t, finished);
        qp_work_t *work = request->work;
        const comm_status_t status = request->completion.status == UCS_OK ? COMM_OK : COMM_ERR_IO;

        request_free(request);
        work->done(work, status);
    }
    return events;
}

/* Arming also takes an event that has come off the descriptor. It does not show a completion that came before it. */
bool ucx_card_arm(ucx_card_t *card)
{
    if (!card->iface)
        return true;

    const log_t *outer = ucx_log_divert(&card->device->log);
    const bool idle = uct_iface_event_arm(card->iface, UCT_EVENT_SEND_COMP) == UCS_OK &&
                      !uct_worker_progress(card->worker) && list_empty(&card->finished);
    ucx_log = outer;
    return idle;
}

const qp_ops_t ucx_qp_ops = {.create = create,
                             .connect = connect_pair,
                             .destroy = destroy,
                             .post = post,
                             .open_region = ucx_open_region,
                             .close_region = ucx_close_region,
                             .pin = ucx_pin,
                             .unpin = ucx_unpin};
