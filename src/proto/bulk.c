/*
 * fragments  sink: PULL                        source: DATA ...    sink: END, on a link
 * put        sink: PULL with its window        source: puts, END
 * get        source: its window in the offer   sink: gets, END     source: END, to confirm that it had not given up
 *
 * A link's acknowledgements are not ordered with its frames, so only that END keeps the sink's farewell from arriving
 * before the news of its success. Either side may end a transfer early with an END that carries an error. A side with
 * an open window stays until the other's END, because until then its buffer can be reached.
 */
#include "proto/bulk.h"

#include "proto/channel.h"

/* A multiple of LAYOUT_GRAIN with the frame before it, so that chunks in a ring start on a cache line. */
typedef struct {
    uint64_t id, length;
    uint32_t window_length, prefix_length;
    uint64_t zero;
} offer_header_t;

enum {
    DATA_PAD = CACHE_LINE - sizeof(frame_t),
    STREAM_BATCH = 4
};

static void settle(bulk_t *bulk);

static void post_end(peer_t *peer, uint64_t theirs, uint64_t ours, comm_status_t status)
{
    peer_post(peer, &(frame_t){.type = FRAME_END, .source = status, .id = theirs, .value = ours}, NULL);
}

void bulk_refuse(peer_t *peer, uint64_t id, comm_status_t status)
{
    post_end(peer, id, 0, status);
}

/* The first error stands, and beats success. */
static void conclude(bulk_t *bulk, comm_status_t status)
{
    if (bulk->status >= COMM_OK)
        bulk->status = status;
}

static void window_closed(void *arg)
{
    bulk_t *bulk = arg;

    bulk->moving = false;
    settle(bulk);
}

static void settle(bulk_t *bulk)
{
    if (bulk->status == COMM_PENDING || bulk->moving)
        return;
    if (bulk->owing) {
        bulk->owing = false;
        post_end(bulk->peer, bulk->remote, bulk->id,
                 bulk->status == COMM_ERR_CANCELED ? COMM_ERR_PEER_CLOSED : bulk->status);
    }
    if (bulk->listening)
        return;
    if (bulk->window) {
        link_window_t *window = bulk->window;
        bulk->window = NULL;
        bulk->moving = !link_window_close(window, window_closed, bulk);
        if (bulk->moving)
            return;
    }
    list_remove(&bulk->sibling);
    map_remove(&bulk->peer->engine->transfers, bulk->id);
    bulk->done(bulk, bulk->status);
}

static void stop(bulk_t *bulk, comm_status_t status)
{
    conclude(bulk, status);
    if (!list_empty(&bulk->stream)) {
        list_remove(&bulk->stream);
        bulk->moving = false;
    }
    if (bulk->job.done)
        link_job_stop(&bulk->job);
    else
        settle(bulk);
}

void bulk_abort(bulk_t *bulk, comm_status_t status)
{
    bulk->owing |= bulk->status >= COMM_OK;
    stop(bulk, status);
}

void bulks_abandon(peer_t *peer)
{
    LIST_EACH (node, &peer->bulks) {
        bulk_t *bulk = CONTAINER_OF(node, bulk_t, sibling);
        /* A finished put whose window is still closing has all its data. */
        if (bulk->status == COMM_OK && !bulk->listening)
            continue;
        bulk->listening = false;
        stop(bulk, peer->failure);
    }
}

static void job_done(link_job_t *job, comm_status_t status)
{
    bulk_t *bulk = CONTAINER_OF(job, bulk_t, job);

    job->done = NULL;
    bulk->moving = false;
    if (bulk->status == COMM_OK && status == COMM_ERR_CANCELED)
        status = COMM_OK; /* the sink's END came before the last acknowledgement */
    bulk->owing |= status != COMM_OK && bulk->status >= COMM_OK;
    conclude(bulk, status);
    settle(bulk);
}

static void start_job(bulk_t *bulk, move_t move, const void *window, size_t window_length)
{
    bulk->job.move = move;
    bulk->job.data = bulk->data;
    bulk->job.remote = bulk->remote;
    bulk->job.done = job_done;
    bulk->moving = true;
    const comm_status_t status = link_job_start(bulk->peer->link, &bulk->job, window, window_length);
    if (status != COMM_OK)
        job_done(&bulk->job, status == COMM_ERR_NO_MEMORY ? status : COMM_ERR_IO);
}

static bool enlist(bulk_t *bulk, peer_t *peer, bool source)
{
    engine_t *engine = peer->engine;

    *bulk = (bulk_t){.data = bulk->data,
                     .done = bulk->done,
                     .peer = peer,
                     .id = ++engine->last_transfer,
                     .status = COMM_PENDING,
                     .source = source};
    list_init(&bulk->stream);
    if (!map_put(&engine->transfers, bulk->id, bulk))
        return false;
    list_append(&peer->bulks, &bulk->sibling);
    return true;
}

static bulk_t *find(const peer_t *peer, uint64_t id)
{
    bulk_t *bulk = map_get(&peer->engine->transfers, id);

    return bulk && bulk->peer == peer ? bulk : NULL;
}

static bool moves_by(const peer_t *peer, const layout_t *data, size_t length, move_t move)
{
    return peer->link && length && !data->ops && link_choose_move(peer->link, length) == move;
}

/* The length of the window's description, or 0 if the transfer has to do without. */
static size_t open_window(bulk_t *bulk, move_t move, size_t length, void *description)
{
    size_t description_length;

    if (link_window_open(bulk->peer->link, move, bulk->data->base, length, &bulk->window, description,
                         &description_length) != COMM_OK) {
        bulk->window = NULL;
        return 0;
    }
    bulk->listening = true;
    return description_length;
}

size_t bulk_prefix_max(const peer_t *peer, size_t head_length)
{
    return (peer->body_max - head_length - sizeof(offer_header_t) - (peer->link ? LINK_WINDOW_MAX : 0)) &
           ~(LAYOUT_GRAIN - 1);
}

comm_status_t bulk_offer(bulk_t *bulk, peer_t *peer, frame_t *frame, const void *head, size_t head_length,
                         size_t prefix)
{
    const size_t length = bulk->data->length;
    const bool by_get = prefix < length && moves_by(peer, bulk->data, length, MOVE_GET);
    char *body = peer_reserve(peer, head_length + sizeof(offer_header_t) + (by_get ? LINK_WINDOW_MAX : 0) + prefix);

    if (!body)
        return COMM_PENDING;
    if (!enlist(bulk, peer, true))
        return COMM_ERR_NO_MEMORY;
    char *rest = body + head_length + sizeof(offer_header_t);
    const size_t window_length = by_get ? open_window(bulk, MOVE_GET, length, rest) : 0;
    const offer_header_t header = {
        .id = bulk->id, .length = length, .window_length = (uint32_t)window_length, .prefix_length = (uint32_t)prefix};
    bulk->owing = bulk->listening;
    bulk->job.start = prefix;
    channel_fill(peer, bulk->data, 0, rest + window_length, prefix);
    if (head_length)
        memcpy(body, head, head_length);
    memcpy(body + head_length, &header, sizeof header);
    frame->length = (uint32_t)(head_length + sizeof header + window_length + prefix);
    peer_commit(peer, frame);
    return COMM_OK;
}

bool bulk_parse(const void *bytes, size_t length, offer_t *offer)
{
    offer_header_t header;

    if (length < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (length - sizeof header != (size_t)header.window_length + header.prefix_length || header.id == 0 ||
        header.window_length > LINK_WINDOW_MAX || header.prefix_length > header.length ||
        (header.prefix_length % LAYOUT_GRAIN && header.prefix_length != header.length))
        return false;
    *offer = (offer_t){.id = header.id,
                       .length = header.length,
                       .window = (const char *)bytes + sizeof header,
                       .window_length = header.window_length,
                       .prefix = (const char *)bytes + sizeof header + header.window_length,
                       .prefix_length = header.prefix_length};
    return true;
}

static void pull(bulk_t *bulk)
{
    struct {
        uint64_t id;
        char window[LINK_WINDOW_MAX];
    } body;
    const size_t end = bulk->job.end;
    const size_t window_length =
        moves_by(bulk->peer, bulk->data, end, MOVE_PUT) ? open_window(bulk, MOVE_PUT, end, body.window) : 0;

    body.id = bulk->id;
    bulk->missing = window_length ? 0 : end - bulk->job.start;
    peer_post(
        bulk->peer,
        &(frame_t){
            .type = FRAME_PULL, .length = (uint32_t)(sizeof body.id + window_length), .id = bulk->remote, .value = end},
        &body);
}

void bulk_accept(bulk_t *bulk, peer_t *peer, const offer_t *offer)
{
    const size_t end = MIN(offer->length, bulk->data->length);
    const size_t start = MIN(offer->prefix_length, end);
    comm_status_t status = COMM_PENDING;

    if (start == end)
        status = COMM_OK;
    else if (peer->state == PEER_FAILED)
        status = peer->failure;
    else if (!enlist(bulk, peer, false))
        status = COMM_ERR_NO_MEMORY;
    if (status != COMM_PENDING) {
        layout_write(bulk->data, 0, offer->prefix, start);
        bulk_refuse(peer, offer->id, status);
        bulk->peer = peer;
        bulk->done(bulk, status);
        return;
    }
    bulk->remote = offer->id;
    bulk->job.start = start;
    bulk->job.end = end;
    const bool by_get = offer->window_length && peer->link && !bulk->data->ops;
    /* The source gets going while we copy the prefix. */
    if (!by_get)
        pull(bulk);
    layout_write(bulk->data, 0, offer->prefix, start);
    if (by_get) {
        bulk->owing = bulk->listening = true;
        start_job(bulk, MOVE_GET, offer->window, offer->window_length);
    }
}

comm_status_t bulk_on_pull(peer_t *peer, const frame_t *frame, const void *body)
{
    bulk_t *bulk = find(peer, frame->id);
    uint64_t sink;

    if (frame->length < sizeof sink)
        return COMM_ERR_INVALID;
    memcpy(&sink, body, sizeof sink);
    if (!bulk) {
        bulk_refuse(peer, sink, COMM_ERR_PEER_CLOSED);
        return COMM_OK;
    }
    const size_t window_length = frame->length - sizeof sink;
    if (!bulk->source || bulk->remote || !sink || frame->value > bulk->data->length ||
        frame->value <= bulk->job.start || (window_length && !peer->link))
        return COMM_ERR_INVALID;
    bulk->remote = sink;
    bulk->job.end = frame->value;
    bulk->listening = false;
    bulk->owing = window_length != 0;
    if (bulk->status != COMM_PENDING) {
        settle(bulk);
    } else if (peer->link) {
        /* Scattered data cannot be put. A sink takes fragments in its place, and still waits for the END. */
        start_job(bulk, window_length && !bulk->data->ops ? MOVE_PUT : MOVE_FRAGMENTS, (const char *)body + sizeof sink,
                  window_length);
    } else {
        bulk->moving = true;
        list_append(&peer->streams, &bulk->stream);
        peer_resume(peer);
    }
    return COMM_OK;
}

/* Small enough that the sink starts early on a short transfer, and that the ring holds several. */
static size_t chunk_size(const peer_t *peer, const link_job_t *job)
{
    const size_t largest = peer->arena.ring_size / 8;

    return MIN(MAX(round_up(job->end / 8, 4 * KIB), 16 * KIB), largest);
}

bool bulk_stream(peer_t *peer)
{
    unsigned chunks = 0;

    for (; chunks < STREAM_BATCH && !list_empty(&peer->streams); chunks++) {
        bulk_t *bulk = CONTAINER_OF(peer->streams.next, bulk_t, stream);
        link_job_t *job = &bulk->job;
        const size_t length = MIN(chunk_size(peer, job), job->end - job->start);
        char *body = peer_reserve(peer, DATA_PAD + length);
        if (!body)
            break;
        channel_fill(peer, bulk->data, job->start, body + DATA_PAD, length);
        peer_commit(peer, &(frame_t){.type = FRAME_DATA,
                                     .pad = DATA_PAD,
                                     .length = (uint32_t)(DATA_PAD + length),
                                     .id = bulk->remote,
                                     .value = job->start});
        job->start += length;
        if (job->start == job->end)
            stop(bulk, COMM_OK);
    }
    return chunks;
}

comm_status_t bulk_on_data(peer_t *peer, const frame_t *frame, const void *body)
{
    bulk_t *bulk = find(peer, frame->id);

    if (frame->pad >= frame->length)
        return COMM_ERR_INVALID;
    if (!bulk || bulk->status != COMM_PENDING)
        return COMM_OK;
    const size_t length = frame->length - frame->pad;
    if (bulk->source || frame->value < bulk->job.start || frame->value > bulk->job.end ||
        length > bulk->job.end - frame->value || (!bulk->window && length > bulk->missing))
        return COMM_ERR_INVALID;
    layout_write(bulk->data, frame->value, (const char *)body + frame->pad, length);
    if (!bulk->window && (bulk->missing -= length) == 0) {
        bulk->owing = peer->link != NULL;
        stop(bulk, COMM_OK);
    }
    return COMM_OK;
}

/* A source that gives up before it is pulled knows the transfer only by its own name for it. */
static bulk_t *find_sink(const peer_t *peer, uint64_t remote)
{
    LIST_EACH (node, &peer->bulks) {
        bulk_t *bulk = CONTAINER_OF(node, bulk_t, sibling);
        if (!bulk->source && bulk->remote == remote)
            return bulk;
    }
    return NULL;
}

comm_status_t bulk_on_end(peer_t *peer, const frame_t *frame, const void *body)
{
    bulk_t *bulk = frame->id ? find(peer, frame->id) : find_sink(peer, frame->value);

    (void)body;
    if (frame->source > COMM_OK || frame->source < COMM_ERR_IO)
        return COMM_ERR_INVALID;
    if (!bulk)
        return COMM_OK;
    const bool we_move_bytes = bulk->job.done && (bulk->job.move != MOVE_FRAGMENTS || bulk->owing);
    if (frame->source == COMM_OK && (bulk->missing || we_move_bytes || !list_empty(&bulk->stream)))
        return COMM_ERR_INVALID;
    bulk->listening = false;
    if (frame->value)
        bulk->remote = frame->value;
    else
        bulk->owing = false; /* the other side keeps no record to answer to */
    stop(bulk, (comm_status_t)frame->source);
    return COMM_OK;
}
