#include "proto/credit.h"

#define CREDIT_WINDOW MIB
#define SMALLEST_GRANT (4 * KIB) /* unless it was asked for */

void credit_init(engine_t *engine, int ranks)
{
    const size_t limit = engine->settings.unexpected_limit;

    engine->credit_initial = MIN(CREDIT_WINDOW, limit / 4 / (size_t)ranks);
    engine->credit_free = limit - engine->credit_initial * (size_t)ranks;
}

void credit_top_up(peer_t *peer, size_t need)
{
    engine_t *engine = peer->engine;
    const size_t available = engine->credit_free + peer->granted;
    /* A sixteenth of what is left: windows shrink as peers multiply, and none takes it all. */
    const size_t window = MAX(MIN(CREDIT_WINDOW, available / 16), need);
    frame_t frame = {.type = FRAME_CREDIT};

    peer->grant_below = 0;
    if (peer->state >= PEER_FAILING)
        return;
    if (window <= available && (need || window >= peer->granted + SMALLEST_GRANT)) {
        frame.value = window - peer->granted;
        engine->credit_free -= frame.value;
        peer->granted = window;
        peer->grant_below = window / 2;
    }
    if (frame.value || need)
        peer_post(peer, &frame, NULL);
}

void credit_ask(peer_t *peer, size_t need)
{
    if (peer->credit_state != CREDIT_FLOWING)
        return;
    peer->credit_state = CREDIT_ASKED;
    peer_post(peer, &(frame_t){.type = FRAME_CREDIT_ASK, .value = need}, NULL);
}

comm_status_t credit_on_ask(peer_t *peer, const frame_t *frame, const void *body)
{
    (void)body;
    /* Otherwise a grant that is on its way answers it. */
    if (frame->value > peer->granted)
        credit_top_up(peer, frame->value);
    return COMM_OK;
}

comm_status_t credit_on_grant(peer_t *peer, const frame_t *frame, const void *body)
{
    (void)body;
    if (frame->value > SIZE_MAX - peer->credit)
        return COMM_ERR_INVALID;
    peer->credit += frame->value;
    peer->credit_state = frame->value ? CREDIT_FLOWING : CREDIT_DRY;
    if (!frame->value || !list_empty(&peer->ordered))
        peer_resume(peer);
    return COMM_OK;
}
