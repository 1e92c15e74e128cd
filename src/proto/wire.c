/* The table of frame types. */
#include "proto/wire.h"

#include "proto/credit.h"
#include "proto/leave.h"
#include "proto/message.h"
#include "proto/news.h"
#include "proto/rma.h"

static const frame_handler_t handlers[FRAME_TYPES] = {
    [FRAME_EAGER] = message_on_eager,     [FRAME_OFFER] = message_on_offer,
    [FRAME_CANCEL] = message_on_cancel,   [FRAME_CREDIT] = credit_on_grant,
    [FRAME_CREDIT_ASK] = credit_on_ask,   [FRAME_PULL] = bulk_on_pull,
    [FRAME_DATA] = bulk_on_data,          [FRAME_END] = bulk_on_end,
    [FRAME_GROUP_WATCH] = group_on_watch, [FRAME_GROUP_CLOSED] = group_on_closed,
    [FRAME_LEAVE] = leave_on_frame,       [FRAME_FAILED] = news_on_failure,
    [FRAME_REVOKE] = news_on_revocation,  [FRAME_RMA] = rma_on_frame,
};

comm_status_t frame_deliver(peer_t *peer, const frame_t *frame, const void *body)
{
    if (UNLIKELY(frame->type >= FRAME_TYPES))
        return COMM_ERR_INVALID;
    if (UNLIKELY(peer->state == PEER_FAILED))
        return COMM_OK;
    const frame_handler_t handler = handlers[frame->type] ? handlers[frame->type] : peer->engine->handlers[frame->type];
    return handler ? handler(peer, frame, body) : COMM_ERR_INVALID;
}
