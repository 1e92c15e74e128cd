#include "coll/exec/executor.h"

#include <stdlib.h>

#include "coll/alg/algorithm.h"
#include "proto/tag/message.h"

#define LONG_WORK (32 * KIB)

enum {
    KEPT_STEPS = 256 /* longer schedules are freed after their call */
};

typedef struct executor_message {
    comm_request_t request;
    executor_t *executor;
    int peer;
    step_kind_t kind;
    size_t length;
    char *to;
    const char *own;
    scratch_t *staged; /* where an operand lands, unless it is combined as it arrives */
    bool at_most;      /* it may be shorter than `length` */
    uint64_t *note;    /* takes the length that came; may be NULL */
    side_t side;       /* in a packed call */
} executor_message_t;

static bool reduces_message(step_kind_t kind)
{
    return kind == STEP_RECEIVE_LEFT || kind == STEP_RECEIVE_RIGHT;
}

/* Channels cut messages at multiples of LAYOUT_GRAIN. If that may split an element, the operand lands whole first. */
static bool needs_staging(const executor_message_t *message)
{
    const kernel_t *kernel = message->executor->call.kernel;

    return LAYOUT_GRAIN % kernel->size != 0 || kernel->deferred;
}

static int group_rank(const executor_t *executor, int peer)
{
    return executor->ranks ? executor->ranks[peer] : executor->first + peer;
}

static void build(executor_t *executor, size_t pass)
{
    schedule_t *schedule = &executor->plan->schedule;

    schedule->pass = pass;
    if (pass == 0)
        schedule->passes = 1;
    schedule->count = schedule->scratch = 0;
    schedule->memory = executor->scratch ? executor->scratch->bytes : NULL;
    executor->algorithm->build(schedule, &executor->call);
}

static void enter_pass(executor_t *executor)
{
    const schedule_t *schedule = &executor->plan->schedule;

    executor->step = executor->offset = 0;
    if (schedule->failed ||
        (schedule->scratch && !scratch_reserve(&executor->pool->spares, &executor->scratch, schedule->scratch)))
        sequence_fail_memory(executor->sequence);
}

static bool same_plan(const plan_t *a, const plan_t *b)
{
    return a->algorithm && a->kind == b->kind && a->forced == b->forced && a->length == b->length &&
           a->unit == b->unit && a->kernel == b->kernel && a->root == b->root && a->in_place == b->in_place &&
           a->schedule.rank == b->schedule.rank && a->schedule.size == b->schedule.size;
}

void executor_begin(executor_t *executor, const coll_call_t *call, const subgroup_t *subset)
{
    const comm_group_t *group = executor->sequence->group;
    const coll_members_t members = coll_members(call, group->rank, group->size);
    const subgroup_t team = subset ? *subset : (subgroup_t){NULL, members.rank, members.size};
    const kernel_t *kernel = call->kernel;
    const bool reusable = !coll_is_uneven(call->kind) && team.size > 1;

    executor->call = *call;
    executor->call.in_place = coll_is_in_place(call, team.rank, team.size);
    executor->ranks = team.ranks;
    executor->first = members.first;
    executor->skip_sends = executor->skip_receives = 0;
    plan_t wanted = {.kind = call->kind,
                     .forced = call->forced,
                     .length = call->length,
                     .unit = kernel ? kernel->size : 0,
                     .kernel = kernel ? (uint64_t)kernel->signature << 32 | kernel->type : 0,
                     .root = call->root,
                     .in_place = executor->call.in_place,
                     .schedule = {.rank = team.rank, .size = team.size}};

    for (size_t i = 0; reusable && i < EXECUTOR_PLANS; i++) {
        if (same_plan(&executor->plans[i], &wanted)) {
            executor->plan = &executor->plans[i];
            enter_pass(executor);
            return;
        }
    }
    plan_t *plan = reusable ? &executor->plans[executor->evictions++ % EXECUTOR_PLANS] : &executor->uncached;
    wanted.schedule.steps = plan->schedule.steps;
    wanted.schedule.capacity = plan->schedule.capacity;
    executor->algorithm = wanted.algorithm = choice_find(call, team.size);
    *plan = wanted;
    executor->plan = plan;
    build(executor, 0);
    if (plan->schedule.passes > 1)
        plan->algorithm = NULL;
    enter_pass(executor);
}

/* An empty call may have NULL buffers. */
static char *locate(const executor_t *executor, place_t place)
{
    const void *base = executor->call.in;

    if (place.buffer == BUFFER_OUT)
        base = executor->call.out;
    else if (place.buffer == BUFFER_SCRATCH)
        base = executor->scratch ? executor->scratch->bytes : NULL;
    return base ? (char *)base + place.offset : NULL;
}

/* The same in a packed call. */
static side_t locate_side(const executor_t *executor, place_t place)
{
    const coll_options_t *options = executor->call.options;

    switch (place.buffer) {
    case BUFFER_IN:
        return side_after(options->in, place.offset);
    case BUFFER_OUT:
        return side_after(options->out, place.offset);
    case BUFFER_SENDS:
        return (side_t){.data = options->sends[place.offset].data};
    case BUFFER_RECEIVES:
        return (side_t){.data = options->receives[place.offset].data};
    case BUFFER_SCRATCH:
        break;
    }
    return side_of(locate(executor, place));
}

static layout_t layout_at(executor_message_t *message, place_t place)
{
    if (LIKELY(!message->executor->call.packed))
        return layout_of(locate(message->executor, place), message->length);
    message->side = locate_side(message->executor, place);
    return side_layout(&message->side, message->length);
}

static void combine_piece(layout_t *layout, size_t offset, const void *from, size_t length)
{
    const executor_message_t *message = layout->base;
    const kernel_t *kernel = message->executor->call.kernel;
    const void *own = message->own + offset;
    const bool left = message->kind == STEP_RECEIVE_LEFT;

    kernel_combine(kernel, message->to + offset, left ? from : own, left ? own : from, length / kernel->size);
}

/* The peer has left, or has given up this call, and the message does not say which. So it counts as pending until the
 * peer's notice or report fails the sequence with the true cause. */
static bool is_refused(const executor_message_t *message)
{
    return UNLIKELY(message->request.status == COMM_ERR_PEER_CLOSED) &&
           !sequence_has_failed(message->executor->sequence);
}

static void on_message_end(comm_request_t *request)
{
    const executor_message_t *message = request->owner;
    sequence_t *sequence = message->executor->sequence;
    const bool arrived = request->status == COMM_OK || request->status == COMM_ERR_TRUNCATED;

    sequence_wake(sequence);
    if (sequence_has_failed(sequence) || is_refused(message))
        return;
    if (UNLIKELY(!arrived))
        sequence_fail_member(sequence, request->status, message->peer, request_cause(request));
    else if (UNLIKELY(message->kind != STEP_SEND && request->length != message->length) &&
             !(message->at_most && request->length < message->length))
        sequence_fail_length(sequence, message->peer, request->length, message->length);
    else if (UNLIKELY(message->note != NULL))
        *message->note = request->length;
    else if (message->staged && !message->executor->call.kernel->deferred)
        combine_piece(&(layout_t){.base = request->owner}, 0, message->staged->bytes, message->length);
}

static void forget(executor_t *executor, executor_message_t *message)
{
    if (message->staged)
        scratch_release(&executor->pool->spares, &message->staged);
    pool_put(&executor->pool->messages, message);
}

static void start_message(executor_t *executor, const step_t *step)
{
    static const layout_ops_t combining = {.write = combine_piece};
    executor_message_t *message = pool_get(&executor->pool->messages);

    if (UNLIKELY(!message)) {
        sequence_fail_memory(executor->sequence);
        return;
    }
    message->executor = executor;
    message->peer = group_rank(executor, step->peer);
    message->kind = step->kind;
    message->length = step->length;
    message->staged = NULL;
    message->at_most = executor->call.at_most && step->to.buffer != BUFFER_SCRATCH;
    message->note = step->right.buffer == BUFFER_SCRATCH ? (void *)locate(executor, step->right) : NULL;
    if (reduces_message(step->kind) && step->length && needs_staging(message) &&
        !scratch_reserve(&executor->pool->spares, &message->staged, step->length)) {
        forget(executor, message);
        sequence_fail_memory(executor->sequence);
        return;
    }
    executor->window[executor->newest++ % SCHEDULE_WINDOW] = message;
    request_init(&message->request, &executor->sequence->group->engine->requests);
    message->request.on_end = on_message_end;
    message->request.owner = message;
    if (step->kind == STEP_SEND) {
        message_send(&message->request, executor->sequence->group, SPACE_COLL, message->peer, executor->sequence->hash,
                     layout_at(message, step->left));
        return;
    }
    layout_t data = layout_at(message, step->to);
    if (reduces_message(step->kind)) {
        message->to = data.base;
        message->own = locate(executor, step->left);
        if (message->staged)
            data.base = message->staged->bytes;
        else
            data = (layout_t){.base = message, .length = step->length, .ops = &combining};
    }
    message_receive(&message->request, executor->sequence->group, SPACE_COLL, message->peer, executor->sequence->hash,
                    TAG_EXACT, data);
}

static NOINLINE void defer(executor_t *executor, char *to, const char *left, const char *right, size_t length,
                           scratch_t *held)
{
    executor->deferred = (deferred_t){.sequence = executor->sequence,
                                      .spares = &executor->pool->spares,
                                      .kernel = executor->call.kernel,
                                      .to = to,
                                      .left = left,
                                      .right = right,
                                      .length = length,
                                      .held = held};
    deferred_start(&executor->deferred);
}

/* Forgets messages that have ended, oldest first. True if at most `left` are left. */
static bool retire(executor_t *executor, size_t left)
{
    for (; executor->newest - executor->oldest > left; executor->oldest++) {
        executor_message_t *message = executor->window[executor->oldest % SCHEDULE_WINDOW];

        if (message->request.status == COMM_PENDING || is_refused(message))
            return false;
        if (UNLIKELY(message->staged && executor->call.kernel->deferred) && !sequence_has_failed(executor->sequence)) {
            const char *theirs = message->staged->bytes;
            const bool first = message->kind == STEP_RECEIVE_LEFT;

            defer(executor, message->to, first ? theirs : message->own, first ? message->own : theirs, message->length,
                  message->staged);
            message->staged = NULL;
            return false;
        }
        forget(executor, message);
    }
    return true;
}

/* Does some of a copy or a reduction, and returns how many bytes that cost. */
static size_t work_locally(executor_t *executor, const step_t *step)
{
    const kernel_t *kernel = executor->call.kernel;
    size_t length = MIN(step->length - executor->offset, ADVANCE_BUDGET);

    if (UNLIKELY(executor->call.packed)) {
        side_copy(side_after(locate_side(executor, step->to), executor->offset),
                  side_after(locate_side(executor, step->left), executor->offset), length);
        executor->offset += length;
        return length;
    }
    char *to = locate(executor, step->to) + executor->offset;
    const char *left = locate(executor, step->left) + executor->offset;
    if (step->kind == STEP_REDUCE && UNLIKELY(kernel->deferred)) {
        defer(executor, to, left, locate(executor, step->right), step->length, NULL);
        executor->offset = step->length;
        return 0;
    }
    if (step->kind == STEP_REDUCE) {
        const size_t count = length / kernel->size;

        kernel_combine(kernel, to, left, locate(executor, step->right) + executor->offset, count);
        length = count * kernel->size;
    } else if (to == left) {
        executor->offset = step->length;
        return 0;
    } else {
        copy_bytes(to, left, length);
    }
    executor->offset += length;
    return length;
}

static NOINLINE void keep_books(executor_t *executor, const step_t *step)
{
    if (step->kind == STEP_MISMATCH) {
        sequence_fail_length(executor->sequence, group_rank(executor, step->peer), step->length, step->to.offset);
        return;
    }
    uint64_t *word = (void *)(executor->scratch->bytes + step->to.offset);
    *word = step->kind == STEP_STORE ? step->length
                                     : *word ^ *(uint64_t *)(void *)(executor->scratch->bytes + step->left.offset);
}

static void finish(executor_t *executor)
{
    if (executor->scratch)
        scratch_release(&executor->pool->spares, &executor->scratch);
    if (executor->plan->schedule.capacity > KEPT_STEPS) {
        free(executor->plan->schedule.steps);
        *executor->plan = (plan_t){0};
    }
}

/* After retire has said no. A new chore counts as progress, so that no thread goes to sleep on it. */
static advance_t held_up(const executor_t *executor, advance_t result)
{
    return executor->deferred.busy ? ADVANCE_MOVED : result;
}

advance_t executor_advance(executor_t *executor)
{
    const schedule_t *schedule = &executor->plan->schedule;
    advance_t result = ADVANCE_BLOCKED;

    for (size_t spent = 0; !sequence_has_failed(executor->sequence) && spent < ADVANCE_BUDGET; result = ADVANCE_MOVED) {
        if (UNLIKELY(executor->deferred.busy))
            return result;
        if (executor->step == schedule->count) {
            if (!retire(executor, 0))
                return held_up(executor, result);
            if (schedule->pass + 1 >= schedule->passes) {
                finish(executor);
                return ADVANCE_DONE;
            }
            build(executor, schedule->pass + 1);
            enter_pass(executor);
            continue;
        }
        const step_t *step = &schedule->steps[executor->step];
        if (step->kind == STEP_WAIT) {
            if (!retire(executor, step->length))
                return held_up(executor, result);
        } else if (step->kind == STEP_COPY || step->kind == STEP_REDUCE) {
            /* Without a poll first, the receivers of our long messages would take us for gone, and pull them. */
            if (spent && step->length >= LONG_WORK)
                return ADVANCE_MOVED;
            spent += work_locally(executor, step);
            if (executor->offset < step->length)
                continue;
            executor->offset = 0;
        } else if (UNLIKELY(step->kind >= STEP_STORE && step->kind <= STEP_MISMATCH)) {
            keep_books(executor, step);
        } else if (!((step->kind == STEP_SEND ? executor->skip_sends : executor->skip_receives) >> step->peer % 64 &
                     1)) {
            if (!retire(executor, SCHEDULE_WINDOW - 1))
                return held_up(executor, result);
            start_message(executor, step);
            spent += MIN(step->length, FRAME_BODY_MIN);
        }
        executor->step++;
    }
    return ADVANCE_MOVED;
}

size_t executor_awaited(const executor_t *executor, int ranks[AWAITED_MAX], size_t count)
{
    for (size_t i = executor->oldest; i < executor->newest && count < AWAITED_MAX; i++) {
        const executor_message_t *message = executor->window[i % SCHEDULE_WINDOW];
        const bool unmatched = message->request.status == COMM_PENDING && message_is_unmatched(&message->request);
        size_t at = 0;

        if (!(unmatched || is_refused(message)) || message->peer == executor->sequence->group->rank)
            continue;
        while (at < count && ranks[at] != message->peer)
            at++;
        if (at == count)
            ranks[count++] = message->peer;
    }
    return count;
}

bool executor_stop(executor_t *executor)
{
    for (size_t i = executor->oldest; i < executor->newest; i++) {
        comm_request_t *request = &executor->window[i % SCHEDULE_WINDOW]->request;

        if (request->status == COMM_PENDING && request->on_end) {
            request->on_end = NULL;
            message_abort(request, COMM_ERR_CANCELED);
        }
    }
    if (!deferred_stop(&executor->deferred) || !retire(executor, 0))
        return false;
    scratch_release(&executor->pool->spares, &executor->scratch);
    return true;
}

void executor_pool_init(executor_pool_t *pool)
{
    pool_init(&pool->messages, sizeof(executor_message_t), LIMIT_REQUESTS);
}

void executor_pool_destroy(executor_pool_t *pool)
{
    scratch_destroy(&pool->spares);
    pool_destroy(&pool->messages);
}

void executor_destroy(executor_t *executor)
{
    scratch_release(&executor->pool->spares, &executor->scratch);
    for (size_t i = 0; i < EXECUTOR_PLANS; i++)
        free(executor->plans[i].schedule.steps);
    free(executor->uncached.schedule.steps);
}
