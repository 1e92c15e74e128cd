/*
 * Transfers, and their striping. A fragment is cut only when a lane has room for it, and only from that lane's share
 * of all that is still to arrive. So the lanes finish together, and a wrong weight costs no more than a window.
 */
#include <stdlib.h>

#include "proto/link_state.h"

#define FRAGMENT_TIME (250 * MICROSECOND)     /* how long a fragment should take */
#define CHAT_FRAGMENT_TIME (40 * MICROSECOND) /* on a lane that small messages share */
#define DOUBTFUL_MAX (32 * KIB)               /* so that a lane that proves very slow is still heard from */
#define RDMA_MIN (64 * KIB)                   /* below this, registering costs more than copying */
#define TURN (4 * MIB)                        /* of one transfer, while others wait */

move_t link_choose_move(const link_t *link, size_t length)
{
    static const move_t forced[] = {[RNDV_GET] = MOVE_GET, [RNDV_PUT] = MOVE_PUT, [RNDV_AM] = MOVE_FRAGMENTS};
    const rndv_mode_t mode = link->links->engine->settings.rndv_mode;

    if (mode != RNDV_AUTO)
        return forced[mode];
    for (size_t i = 0; i < link->stripe_count; i++)
        if (!path_device(link->stripe[i])->rdma)
            return MOVE_FRAGMENTS;
    return link->stripe_count && length >= RDMA_MIN ? MOVE_GET : MOVE_FRAGMENTS;
}

static bool carries_chat(const path_t *path)
{
    return path == path->link->quickest && path->link->links->now < path->link->chat_until;
}

static weight_input_t weigh(const path_t *path)
{
    const nanos_t time = carries_chat(path) ? CHAT_FRAGMENT_TIME : FRAGMENT_TIME;
    const size_t largest = (size_t)(path->meter.rate * (double)time) & ~(LAYOUT_GRAIN - 1);

    return (weight_input_t){.rate = path->link->pinned ? path_device(path)->pinned_weight : path->meter.rate,
                            .smallest = METER_FRAGMENT_MIN,
                            .largest = MIN(MAX(largest, METER_FRAGMENT_MIN), MOVE_MAX)};
}

static void weigh_paths(path_t *const *paths, size_t count, weights_t *weights)
{
    weight_input_t inputs[LIMIT_LANES];

    for (size_t i = 0; i < count; i++)
        inputs[i] = weigh(paths[i]);
    weights_set(weights, inputs, count);
}

void link_weigh(const link_t *link, weights_t *weights)
{
    weigh_paths(link->stripe, link->stripe_count, weights);
}

/* The lanes that may take fragments now, and how much each may be given. */
typedef struct {
    path_t *paths[LIMIT_LANES];
    weights_t weights;
    size_t allowances[LIMIT_LANES];
} plan_t;

/* What counts against a lane's share. Its latency is worth the bytes that it could have carried meanwhile, and some
 * more, so that there is time to send them again. */
static size_t commitment(const path_t *path, nanos_t least_latency)
{
    if (path->link->pinned)
        return path->striped;
    return path->in_flight + (size_t)(path->meter.rate * (double)(path->meter.latency - least_latency) * 1.5);
}

static bool make_plan(const link_t *link, plan_t *plan)
{
    nanos_t least_latency = NEVER;
    size_t total = link->backlog;
    size_t count = 0;

    for (size_t i = 0; i < link->stripe_count; i++) {
        if (!link->stripe[i]->late) {
            plan->paths[count++] = link->stripe[i];
            least_latency = MIN(least_latency, link->stripe[i]->meter.latency);
        }
    }
    if (!count)
        return false;
    LIST_EACH (node, &link->fragment_queue)
        total += CONTAINER_OF(node, cargo_t, queued)->frame.length;
    for (size_t i = 0; i < count; i++)
        total += commitment(plan->paths[i], least_latency);
    weigh_paths(plan->paths, count, &plan->weights);
    weights_split(&plan->weights, total, plan->allowances);
    for (size_t i = 0; i < count; i++)
        plan->allowances[i] -= MIN(plan->allowances[i], commitment(plan->paths[i], least_latency));
    return true;
}

/* The lane with an allowance and room whose queue is shortest; the number of lanes if there is none. */
static size_t pick_lane(const plan_t *plan)
{
    size_t best = plan->weights.count;
    nanos_t best_time = NEVER;

    for (size_t i = 0; i < plan->weights.count; i++) {
        const path_t *path = plan->paths[i];
        const weight_t *lane = &plan->weights.lanes[i];
        const nanos_t time = meter_duration(&path->meter, path->in_flight + lane->smallest);
        const size_t least = i == plan->weights.heaviest ? 1 : lane->smallest;

        if ((plan->allowances[i] >= least || (plan->allowances[i] && !path->in_flight)) && time < best_time &&
            path->in_flight < MAX(meter_window(&path->meter, carries_chat(path)), 2 * lane->smallest)) {
            best = i;
            best_time = time;
        }
    }
    return best;
}

/* A lane that may prove slow gets a copy, so that another lane can finish the transfer and free the user's buffer. */
static bool needs_copy(const path_t *path, const link_job_t *job)
{
    const link_t *link = path->link;

    return job->move == MOVE_FRAGMENTS &&
           (job->data->ops || (link->stripe_count > 1 && !link->pinned && !meter_trusted(&path->meter)));
}

static cargo_t *cut(link_t *link, const path_t *path, const weight_t *lane, size_t allowance)
{
    transfer_t *transfer = CONTAINER_OF(link->uncut.next, transfer_t, turn);
    const link_job_t *job = transfer->job;
    const size_t left = job->end - transfer->next;
    size_t most = job->move == MOVE_FRAGMENTS ? link->packet_max : link->move_max;

    if (!list_empty(&link->fragments) &&
        link->next_fragment - CONTAINER_OF(link->fragments.next, cargo_t, kept)->frame.sequence >= LINK_FRAGMENT_SPAN)
        return NULL;
    cargo_t *cargo = cargo_new(link->links, 0);
    if (!cargo)
        return NULL;

    if (needs_copy(path, job))
        most = MIN(most, job->data->ops ? LINK_BODY_MAX : DOUBTFUL_MAX);
    size_t length = MIN(MIN(round_up(MAX(allowance, lane->smallest), LAYOUT_GRAIN), lane->largest), most);
    if (left < length + lane->smallest && left <= most)
        length = left;

    cargo->transfer = transfer;
    cargo->frame = (frame_t){.sequence = link->next_fragment++,
                             .type = FRAME_DATA,
                             .length = (uint32_t)length,
                             .id = job->remote,
                             .value = transfer->next};
    list_append(&link->fragments, &cargo->kept);
    list_append(&link->fragment_queue, &cargo->queued);
    transfer->unsettled++;
    transfer->next += length;
    link->backlog -= length;
    if (length == left || transfer->next % TURN < length)
        list_remove(&transfer->turn);
    if (length < left && list_empty(&transfer->turn))
        list_append(&link->uncut, &transfer->turn);
    return cargo;
}

/* False when out of memory. */
static bool launch(path_t *path, cargo_t *cargo)
{
    transfer_t *transfer = cargo->transfer;
    const link_job_t *job = transfer->job;
    const size_t length = cargo->frame.length;
    flight_t *flight = flight_new(path, cargo);

    if (!flight)
        return false;
    if (needs_copy(path, job) && length <= LINK_BODY_MAX) {
        flight->copy = cargo_new(flight->links, length);
        if (!flight->copy) {
            flight_free(flight);
            return false;
        }
        layout_read(job->data, cargo->frame.value, flight->copy->body, length);
    } else {
        flight->holder = transfer;
        transfer->holds++;
    }
    list_remove(&cargo->queued);
    path->striped += length;
    if (job->move == MOVE_FRAGMENTS) {
        flight_send(flight, flight->copy ? flight->copy->body : (char *)job->data->base + cargo->frame.value);
        return true;
    }
    if (!path->one_sided) {
        access_start(flight);
        return true;
    }
    const char *key = transfer->keys;
    for (size_t i = 0; i < path->remote; i++)
        key += transfer->window.key_lengths[i];
    flight_move(flight, key, transfer->window.key_lengths[path->remote]);
    return true;
}

void link_send_fragments(link_t *link)
{
    plan_t plan;
    size_t sent = 0;

    while ((!list_empty(&link->fragment_queue) || !list_empty(&link->uncut)) && make_plan(link, &plan)) {
        const size_t i = pick_lane(&plan);

        if (i == plan.weights.count)
            break;
        /* A fragment of the largest size for each lane, then the devices are polled again. */
        if (sent >= plan.weights.lanes[plan.weights.count - 1].largest_sum) {
            link_touch(link);
            break;
        }
        cargo_t *cargo = list_empty(&link->fragment_queue)
                             ? cut(link, plan.paths[i], &plan.weights.lanes[i], plan.allowances[i])
                             : CONTAINER_OF(link->fragment_queue.next, cargo_t, queued);
        if (!cargo)
            break;
        sent += cargo->frame.length;
        if (!launch(plan.paths[i], cargo))
            break;
        links_read_clock(link->links);
    }
    if (sent)
        link_rescue(link);
}

static comm_status_t read_window(transfer_t *transfer, const char *description, size_t length)
{
    size_t keys_length = 0;

    if (length < sizeof transfer->window)
        return COMM_ERR_INVALID;
    memcpy(&transfer->window, description, sizeof transfer->window);
    for (size_t i = 0; i < LIMIT_LANES; i++) {
        if (transfer->window.key_lengths[i] > DEVICE_KEY_MAX)
            return COMM_ERR_INVALID;
        keys_length += transfer->window.key_lengths[i];
    }
    if (length != sizeof transfer->window + keys_length || transfer->job->end > transfer->window.length ||
        transfer->window.check != window_card_check(&transfer->window))
        return COMM_ERR_INVALID;
    transfer->keys = malloc(keys_length + 1);
    if (!transfer->keys)
        return COMM_ERR_NO_MEMORY;
    memcpy(transfer->keys, description + sizeof transfer->window, keys_length);
    return COMM_OK;
}

comm_status_t link_job_start(link_t *link, link_job_t *job, const void *description, size_t description_length)
{
    links_t *links = link->links;
    transfer_t *transfer = pool_get(&links->transfers);

    if (!transfer)
        return COMM_ERR_NO_MEMORY;
    *transfer = (transfer_t){.links = links, .link = link, .job = job, .next = job->start};

    const comm_status_t status =
        job->move == MOVE_FRAGMENTS ? COMM_OK : read_window(transfer, description, description_length);
    if (status != COMM_OK) {
        pool_put(&links->transfers, transfer);
        return status;
    }
    job->state = transfer;
    list_append(&link->transfers, &transfer->sibling);
    list_append(&link->uncut, &transfer->turn);
    link->backlog += job->end - job->start;
    link_touch(link);
    /* No progress may follow for a while. */
    if (!links->busy) {
        links_read_clock(links);
        link_send_fragments(link);
    }
    return COMM_OK;
}

void transfer_check(transfer_t *transfer)
{
    if (transfer->link && !transfer->unsettled && transfer->next == transfer->job->end) {
        transfer->link = NULL;
        list_remove(&transfer->sibling);
    }
    if (!transfer->link && !transfer->holds && list_empty(&transfer->sibling))
        list_append(&transfer->links->finished, &transfer->sibling);
}

void transfer_end(transfer_t *transfer, comm_status_t status)
{
    link_t *link = transfer->link;

    if (!link)
        return;
    transfer->status = status;
    link->backlog -= transfer->job->end - transfer->next;
    transfer->next = transfer->job->end;
    list_remove(&transfer->turn);
    LIST_EACH (node, &link->fragments)
        if (CONTAINER_OF(node, cargo_t, kept)->transfer == transfer)
            cargo_settle(link, CONTAINER_OF(node, cargo_t, kept));
    transfer_check(transfer);
}

void link_job_stop(link_job_t *job)
{
    if (job->state)
        transfer_end(job->state, COMM_ERR_CANCELED);
}

void links_finish_transfers(links_t *links)
{
    while (!list_empty(&links->finished)) {
        transfer_t *transfer = CONTAINER_OF(links->finished.next, transfer_t, sibling);
        link_job_t *job = transfer->job;
        const comm_status_t status = transfer->status;

        list_remove(&transfer->sibling);
        free(transfer->keys);
        transfer->keys = NULL;
        pool_put(&links->transfers, transfer);
        job->state = NULL;
        job->done(job, status);
    }
}
