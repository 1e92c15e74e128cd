/*
 * The handshake. Each side dials and says hello with a fresh token; a path is up for a side once the other has shown
 * that token, which proves both directions. Giving up a working path starts a new epoch, with new tokens and
 * sequence numbers, so nothing that still comes by the old lane is believed.
 */
#include "proto/link_state.h"

/* A path that fails sooner than this after rising counts as a failed attempt. */
#define STEADY SECOND
#define DIALS_AHEAD_MAX 65536

static void trouble(link_t *link)
{
    link->troubled = true;
    link_touch(link);
}

static void forget_tokens(path_t *path)
{
    map_remove(&path->link->links->tokens, path->token);
    path->token = 0;
    path->remote_token = 0;
}

void path_drop(path_t *path, loss_t loss)
{
    link_t *link = path->link;
    const nanos_t now = link->links->now;

    if (path->state == PATH_DOWN)
        return;
    if (path->state == PATH_UP) {
        if (now - path->changed_at >= STEADY)
            path->attempts = 0;
        path_abandon(path);
        forget_tokens(path);
        path->epoch++;
        path->notice_owed = true;
        path->loss = path->chosen ? loss : LOSS_NONE;
        path->changed_at = now;
        link->lost_at = now;
    }
    /* The first attempt is at once, since a refusal is how a death shows. Silence has been a pause already. */
    path->deadline = now;
    if (path->attempts && loss != LOSS_SILENT)
        path->deadline += MIN(LINK_TICK / 4 << MIN(path->attempts, 16), path_patience(path) / 2);
    path->attempts++;
    path->state = PATH_DOWN;
    link_choose_paths(link);
    trouble(link);
}

void path_on_failure(path_t *path, bool refused)
{
    if (path->state != PATH_UP) {
        path->erred = true;
        path->refused = refused;
    }
    path_drop(path, LOSS_BROKEN);
    trouble(path->link);
}

static void path_rise(path_t *path)
{
    link_t *link = path->link;

    path->state = PATH_UP;
    path->sent = path->received = 0;
    path->ack_owed = path->ack_urgent = path->late = false;
    path->erred = path->refused = path->blocked = false;
    path->silence = path->suspicion = path->ping_at = 0;
    path->changed_at = link->links->now;
    path->proven = path->carried = link->met = true;
    meter_init(&path->meter, link->links->now);
    path_log_return(path);
    link_choose_paths(link);
}

static path_t *find_path(link_t *link, unsigned local, unsigned remote)
{
    LINK_EACH_PATH (path, link)
        if (path->local == local && path->remote == remote)
            return path;
    return NULL;
}

/* A lane that is still greeting is kept: closing it could break the peer's new one, and so on for ever. */
static void adopt_epoch(path_t *path, uint32_t epoch)
{
    if (!sequence_before(path->epoch, epoch))
        return;
    if (path->state == PATH_UP)
        path_drop(path, LOSS_REMOTE);
    else if (path->remote_token)
        path->link->lost_at = path->link->links->now;
    forget_tokens(path);
    path->epoch = epoch;
    path->hello_owed = true;
    trouble(path->link);
}

void path_on_notice(link_t *link, const frame_t *frame)
{
    path_t *path = find_path(link, frame->pad, frame->kind);

    if (path)
        adopt_epoch(path, (uint32_t)frame->value);
}

/* Where a device's put and get run in software, nothing revokes a window. Only closing our lane stops what the peer's
 * old lane still brings, and only if the two are a pair, which UCX decides by counting the lanes that each side has
 * made. */
static bool must_match_dials(const path_t *path)
{
    const rndv_mode_t mode = path->link->links->engine->settings.rndv_mode;

    return path->remote_dials ||
           (path->one_sided && !path_device(path)->rdma && (mode == RNDV_PUT || mode == RNDV_GET));
}

static void greet(path_t *path)
{
    link_t *link = path->link;
    links_t *links = link->links;

    if (!path->token) {
        const uint64_t token = engine_random(links->engine) | 1;

        if (!map_put(&links->tokens, token, path))
            return;
        path->token = token;
    }
    const hello_t hello = {.from = links->engine->self,
                           .to = link->peer->proc,
                           .secret = link->secret,
                           .token = path->token,
                           .link = link->id,
                           .to_link = link->remote_id,
                           .epoch = path->epoch,
                           .from_device = path->local,
                           .to_device = path->remote,
                           .dials = must_match_dials(path) ? path->dials : 0};

    path->hello_owed = !path_signal(path, PACKET_HELLO, &hello);
}

void path_on_hello(link_t *link, const packet_t *packet, const hello_t *hello)
{
    path_t *path = find_path(link, hello->to_device, hello->from_device);

    if (!path || !hello->token || (hello->to_link && hello->to_link != link->id))
        return;
    if (link->remote_id && link->remote_id != hello->link) {
        /* It has forgotten the link that we know, and with it what was delivered. */
        link->parted = true;
        trouble(link);
        return;
    }
    link->remote_id = hello->link;
    link->heard = link->heard_in_tick = path->heard = true;
    adopt_epoch(path, hello->epoch);
    if (hello->dials <= path->dials + DIALS_AHEAD_MAX)
        path->remote_dials = MAX(path->remote_dials, hello->dials);
    if (path->state == PATH_UP && path->dials < path->remote_dials)
        path_drop(path, LOSS_REMOTE);
    if (hello->epoch == path->epoch) {
        path->remote_token = hello->token;
        if (path->state == PATH_GREETING && path->token && packet->token == path->token &&
            (!must_match_dials(path) || (hello->dials == path->dials && path->dials == path->remote_dials)))
            path_rise(path);
    }
    path->hello_owed |= packet->flags & PACKET_URGENT;
    /* The answer must be ahead of any frame that a handler sends in this same progress. */
    if (path->state == PATH_UP && path->hello_owed)
        greet(path);
    if (path->state == PATH_DOWN && path->loss != LOSS_GARBLED && path->loss != LOSS_MEMORY)
        path->deadline = MIN(path->deadline, link->links->now + (path->attempts > 2 ? LINK_TICK : 0));
    trouble(link);
}

static void dial(path_t *path)
{
    links_t *links = path->link->links;
    device_t *device = path_device(path);
    const remote_device_t *remote = &path->link->remotes[path->remote];
    const comm_status_t status = device->ops->connect(device, remote->address, remote->card.length, path, &path->lane);
    const nanos_t patience = path_patience(path);

    path->state = PATH_GREETING;
    path->hello_owed = true;
    /* Uneven, so that the two sides do not keep hanging up on each other. */
    path->deadline = links->now + patience + engine_random(links->engine) % (patience / 4);
    if (status == COMM_OK) {
        path->dials++;
        return;
    }
    path->lane = NULL;
    log_line(&links->engine->log, LOG_DEBUG, "lane %s to rank %d: %s", device->name, path->link->peer->proc.rank,
             comm_last_error());
    if (status == COMM_ERR_LIMIT && !path->link->met)
        peer_fail(path->link->peer, status, "cannot be contacted: %s", comm_last_error());
    if (status == COMM_ERR_NO_MEMORY)
        path_drop(path, LOSS_MEMORY);
    else
        path_on_failure(path, false);
}

void path_hang_up(path_t *path)
{
    const device_ops_t *ops = path_device(path)->ops;

    if (!path->lane)
        return;
    if (path->carried && ops->sever)
        ops->sever(path->lane);
    ops->close(path->lane);
    path->lane = NULL;
    path->carried = false;
}

static void mend(path_t *path)
{
    link_t *link = path->link;

    if (path->state == PATH_GREETING && path->dials < path->remote_dials) {
        path->state = PATH_DOWN;
        path->deadline = 0;
    }
    if (path->state == PATH_DOWN)
        path_hang_up(path);
    if (path->state == PATH_DOWN && path->deadline <= link->links->now && !link->parted)
        dial(path);
    if (path->state == PATH_GREETING && path->dials < path->remote_dials)
        trouble(link);
    else if (path->state != PATH_DOWN && path->hello_owed)
        greet(path);
    if (path->notice_owed) {
        const frame_t notice = {
            .type = FRAME_LANE_LOST, .kind = (uint8_t)path->local, .pad = path->remote, .value = path->epoch};

        /* Without it the peer could hand back a buffer that the old lane still reaches. */
        path->notice_owed = false;
        if (link->path_count > 1 && !link_post(link, &notice) && !list_empty(&link->transfers))
            peer_fail(link->peer, COMM_ERR_NO_MEMORY, "was given up: no memory to move its traffic to another lane");
    }
}

void paths_mend(link_t *link)
{
    link->troubled = false;
    LINK_EACH_PATH (path, link)
        mend(path);
    link_judge(link);
}
