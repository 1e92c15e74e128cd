#include "proto/peer/credit.h"

#define CREDIT_WINDOW MIB
#define SMALLEST_GRANT (4 * KIB) /* unless it was asked for */

void credit_open(peer_t *peer)
{
    peer->credit.granted = peer->proc.job == peer->peers->env->self.job ? peer->peers->credit.initial : 0;
    peer->credit.grant_below = peer->credit.granted / 2;
}

void credit_reclaim(peer_t *peer)
{
    credit_release(peer, peer->credit.granted);
    peer->credit.granted = peer->credit.grant_below = 0;
}

void credit_top_up(peer_t *peer, size_t need)
{
    peers_t *peers = peer->peers;
    const size_t available = peers->credit.free + peer->credit.granted;
    /* A sixteenth of what is left: windows shrink as peers multiply, and none takes it all. */
    const size_t window = MAX(MIN(CREDIT_WINDOW, available / 16), need);
    frame_t frame = {.type = FRAME_CREDIT};

    peer->credit.grant_below = 0;
    if (peer->state >= PEER_FAILING)
        return;
    if (window <= available && (need || window >= peer->credit.granted + SMALLEST_GRANT)) {
        frame.value = window - peer->credit.granted;
        peers->credit.free -= frame.value;
        peer->credit.granted = window;
        peer->credit.grant_below = window / 2;
    }
    if (frame.value || need)
        peer_post(peer, &frame, NULL);
}

void credit_ask(peer_t *peer, size_t need)
{
    if (peer->credit.state != CREDIT_FLOWING)
        return;
    peer->credit.state = CREDIT_ASKED;
    peer->peers->env->loop->counters[COUNTER_CREDIT_WAITS]++;
    peer_post(peer, &(frame_t){.type = FRAME_CREDIT_ASK, .value = need}, NULL);
}

static comm_status_t on_ask(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    (void)arg;
    (void)body;
    /* Otherwise a grant that is on its way answers it. */
    if (frame->value > peer->credit.granted)
        credit_top_up(peer, frame->value);
    return COMM_OK;
}

static comm_status_t on_grant(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    (void)arg;
    (void)body;
    if (frame->value > SIZE_MAX - peer->credit.available)
        return COMM_ERR_INVALID;
    credit_receive(peer, frame->value);
    peer->credit.state = frame->value ? CREDIT_FLOWING : CREDIT_DRY;
    if (!frame->value || !list_empty(&peer->queue.ordered))
        peer_resume(peer);
    return COMM_OK;
}

void credit_init(peers_t *peers)
{
    const size_t limit = peers->env->settings.unexpected_limit;
    const size_t ranks = (size_t)peers->env->bootstrap->size;

    peers->credit.initial = MIN(CREDIT_WINDOW, limit / 4 / ranks);
    peers->credit.free = limit - peers->credit.initial * ranks;
    peers_handle(peers, FRAME_CREDIT, on_grant, NULL);
    peers_handle(peers, FRAME_CREDIT_ASK, on_ask, NULL);
}
