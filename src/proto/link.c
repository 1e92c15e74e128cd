/* A link's life: finding the paths to a peer, choosing its lanes among them, and closing. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/link_state.h"

/* For so long a path that has not answered yet keeps its devices from the lesser paths that have. */
#define GRACE (4 * LINK_TICK)

static bool parse_address(const char *address, size_t length, remote_device_t *remotes, size_t *count)
{
    for (*count = 0; length; ++*count) {
        remote_device_t *remote = &remotes[*count];

        if (*count == LIMIT_LANES || length < sizeof remote->card)
            return false;
        memcpy(&remote->card, address, sizeof remote->card);
        remote->card.name[sizeof remote->card.name - 1] = '\0';
        remote->address = address + sizeof remote->card;
        length -= sizeof remote->card;
        if (remote->card.length > length || remote->card.packet_max < FRAME_BODY_MIN)
            return false;
        address = remote->address + remote->card.length;
        length -= remote->card.length;
    }
    return true;
}

static void append_name(char *text, size_t capacity, const char *name)
{
    const size_t used = strlen(text);

    (void)snprintf(text + used, capacity - used, "%s%s", used ? ", " : "", name);
}

static void explain_no_lane(const peer_t *peer, const remote_device_t *remotes, size_t count)
{
    const links_t *links = peer->engine->links;
    char ours[160] = "";
    char theirs[160] = "";

    for (size_t i = 0; links && i < links->count; i++)
        append_name(ours, sizeof ours, links->ports[i].device->name);
    for (size_t i = 0; i < count; i++)
        append_name(theirs, sizeof theirs, remotes[i].card.name);
    error_format("no lane in common: rank %d offers %s and rank %d offers %s; set COMM_LANES to devices that reach "
                 "each other",
                 peer->engine->self.rank, *ours ? ours : "no network device", peer->proc.rank,
                 *theirs ? theirs : "no network device");
}

void link_fail_unreachable(link_t *link)
{
    explain_no_lane(link->peer, link->remotes, link->remote_count);
    peer_fail(link->peer, COMM_ERR_UNREACHABLE, "does not answer, or there is %s", comm_last_error());
}

typedef struct {
    uint16_t local, remote;
    reach_t reach;
} pair_t;

static size_t find_pairs(const links_t *links, const remote_device_t *remotes, size_t remote_count, pair_t *pairs)
{
    size_t count = 0;

    for (size_t i = 0; links && i < links->count; i++) {
        device_t *device = links->ports[i].device;

        for (size_t j = 0; j < remote_count; j++) {
            const reach_t reach = device->ops->reach(device, remotes[j].address, remotes[j].card.length);
            size_t at = count;

            if (reach == REACH_NONE)
                continue;
            for (count++; at > 0 && pairs[at - 1].reach < reach; at--)
                pairs[at] = pairs[at - 1];
            pairs[at] = (pair_t){.local = (uint16_t)i, .remote = (uint16_t)j, .reach = reach};
        }
    }
    return count;
}

static void on_overdue(alarm_t *alarm)
{
    link_t *link = CONTAINER_OF(alarm, link_t, overdue);

    link_touch(link);
    links_rouse(link->links);
    links_progress(link->links);
}

static void link_init(link_t *link, peer_t *peer, const pair_t *pairs)
{
    list_t *const lists[] = {&link->dirty, &link->frames,    &link->frame_queue,    &link->early,  &link->transfers,
                             &link->uncut, &link->fragments, &link->fragment_queue, &link->windows};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    alarm_init(&link->overdue, on_overdue);
    link->links = peer->engine->links;
    link->peer = peer;
    link->id = engine_random(peer->engine) | 1;
    link->packet_max = SIZE_MAX;
    link->move_max = MOVE_MAX;
    link->pinned = true;
    link->troubled = true;
    LINK_EACH_PATH (path, link) {
        const pair_t *pair = &pairs[path - link->paths];

        *path = (path_t){.link = link, .local = pair->local, .remote = pair->remote, .reach = pair->reach};
        path->one_sided = path_device(path)->one_sided && link->remotes[path->remote].card.one_sided;
        list_init(&path->flights);
        list_init(&path->moves);
        /* Any packet may have to be sent again on any other path. */
        link->packet_max = MIN(link->packet_max, path_device(path)->packet_max);
        link->packet_max = MIN(link->packet_max, link->remotes[path->remote].card.packet_max);
        link->pinned &= path_device(path)->pinned_weight != 0;
    }
    link->packet_max &= ~(LAYOUT_GRAIN - 1);
    LINK_EACH_PATH (path, link)
        if (!path->one_sided)
            link->move_max = MIN(link->packet_max, LINK_BODY_MAX);
}

comm_status_t link_open(peer_t *peer, uint64_t secret, const void *address, size_t length)
{
    links_t *links = peer->engine->links;
    remote_device_t remotes[LIMIT_LANES];
    pair_t pairs[LIMIT_LANES * LIMIT_LANES];
    size_t remote_count;

    if (!parse_address(address, length, remotes, &remote_count))
        return error_set(COMM_ERR_INVALID, "the address of rank %d is malformed", peer->proc.rank);

    const size_t count = find_pairs(links, remotes, remote_count, pairs);
    if (!count) {
        explain_no_lane(peer, remotes, remote_count);
        return COMM_ERR_UNREACHABLE;
    }
    link_t *link = calloc(1, sizeof *link + count * sizeof(path_t) + length);
    if (!link)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for a link to rank %d", peer->proc.rank);

    parse_address(memcpy(&link->paths[count], address, length), length, link->remotes, &link->remote_count);
    link->path_count = count;
    link->secret = secret;
    link_init(link, peer, pairs);
    list_append(&links->all, &link->sibling);
    peer->link = link;

    links_read_clock(links);
    if (list_empty(&links->tick.link)) {
        links->ticked_at = links->now;
        alarm_set(links->engine, &links->tick, links->now + LINK_TICK);
    }
    paths_mend(link);
    return COMM_OK;
}

void link_close(link_t *link)
{
    links_t *links = link->links;

    links_read_clock(links);
    LINK_EACH_PATH (path, link) {
        if (path->state == PATH_UP)
            path_signal(path, PACKET_BYE, NULL);
        path_abandon(path);
        map_remove(&links->tokens, path->token);
        path_hang_up(path);
    }
    while (!list_empty(&link->transfers))
        transfer_end(CONTAINER_OF(link->transfers.next, transfer_t, sibling), COMM_ERR_PEER_FAILED);
    LIST_EACH (node, &link->frames)
        cargo_settle(link, CONTAINER_OF(node, cargo_t, kept));
    LIST_EACH (node, &link->early)
        cargo_release(links, CONTAINER_OF(node, cargo_t, kept));
    if (link->reserved)
        cargo_release(links, link->reserved);
    link_orphan_windows(link);
    alarm_clear(&link->overdue);
    list_remove(&link->dirty);
    list_remove(&link->sibling);
    links_rouse(links);
    link->peer->link = NULL;
    free(link);
}

/* First paths whose devices are both unused, then direct ones that bring in one more device. A lane that is down
 * keeps its devices, and spares step in only when none is left. The two sides need not choose alike. */
void link_choose_paths(link_t *link)
{
    unsigned locals = 0;
    unsigned remotes = 0;
    size_t chosen = 0;

    LINK_EACH_PATH (path, link) {
        path->chosen = false;
        path->striped = 0;
    }
    for (int pass = 0; pass < 2; pass++) {
        LINK_EACH_PATH (path, link) {
            const unsigned used = (locals >> path->local & 1) + (remotes >> path->remote & 1);

            if (used > (pass && path->reach == REACH_DIRECT) || chosen == LIMIT_LANES ||
                !(path->proven || (link->age < GRACE && !path->erred)))
                continue;
            path->chosen = true;
            locals |= 1U << path->local;
            remotes |= 1U << path->remote;
            chosen++;
        }
    }
    link->stripe_count = 0;
    LINK_EACH_PATH (path, link)
        if (path->chosen && path->state == PATH_UP)
            link->stripe[link->stripe_count++] = path;
    LINK_EACH_PATH (path, link) {
        if (!link->stripe_count && path->state == PATH_UP) {
            path->chosen = true;
            link->stripe[link->stripe_count++] = path;
        }
    }
    link->quickest = link->stripe_count ? link->stripe[0] : NULL;
    link_touch(link);
}

void link_serve(link_t *link)
{
    if (UNLIKELY(link->troubled))
        paths_mend(link);
    if (UNLIKELY(!list_empty(&link->early)))
        link_deliver_early(link);
    link_rescue(link);
    link_send_frames(link);
    link_send_fragments(link);
    link_send_acks(link, false);
    if (link->starved && link->kept < LINK_KEPT_MAX) {
        link->starved = false;
        peer_resume(link->peer);
    }
}

bool link_heard(link_t *link)
{
    const bool heard = link->heard;

    link->heard = false;
    return heard;
}

static bool is_lane(const path_t *path)
{
    return path->chosen && path->proven;
}

/* What a spare carried while it stood in counts for the lane on the same device, or else for the first. */
static const path_t *lane_of(const path_t *path)
{
    const path_t *lane = NULL;

    if (is_lane(path))
        return path;
    LINK_EACH_PATH (other, path->link)
        if (is_lane(other) && (!lane || other->local == path->local))
            lane = other;
    return lane;
}

size_t link_lanes(const link_t *link, size_t capacity, comm_lane_info_t *lanes)
{
    weights_t weights;
    size_t count = 0;
    size_t live = 0;

    link_weigh(link, &weights);
    for (const path_t *path = link->paths; path < link->paths + link->path_count; path++) {
        if (!is_lane(path))
            continue;

        comm_lane_info_t info = {.up = path->state == PATH_UP};
        for (const path_t *other = link->paths; other < link->paths + link->path_count; other++)
            if (other->bytes_sent && lane_of(other) == path)
                info.bytes_sent += other->bytes_sent;
        if (info.up)
            info.weight = weights.lanes[live++].weight;
        (void)snprintf(info.name, sizeof info.name, "%s", path_device(path)->name);
        if (count < capacity)
            lanes[count] = info;
        count++;
    }
    return count;
}
