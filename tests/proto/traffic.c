#include "traffic.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
    UNTOUCHED = 0xa5
};

static unsigned char pattern(size_t at, uint64_t salt)
{
    return (unsigned char)(((at + 1) * 0x9e3779b97f4a7c15U + salt * 0xd6e8feb86659fd93U) >> 56);
}

static void count_end(comm_request_t *request)
{
    traffic_t *op = request->owner;

    op->ends++;
    if (request->type == &message_send_class) {
        memset(op->buffer, 0, op->size);
        free(op->buffer);
        op->buffer = NULL;
    }
}

static void prepare(traffic_t *op, comm_group_t *group, size_t size)
{
    *op = (traffic_t){.buffer = malloc(size + 1), .size = size};
    cr_assert(op->buffer);
    memset(op->buffer, UNTOUCHED, size + 1);
    request_init(&op->request, &group->engine->requests);
    op->request.on_end = count_end;
    op->request.owner = op;
}

void traffic_send_with(traffic_t *op, comm_group_t *group, int dest, uint64_t tag, size_t length, uint64_t salt,
                       unsigned flags)
{
    prepare(op, group, length);
    op->salt = salt;
    for (size_t i = 0; i < length; i++)
        op->buffer[i] = pattern(i, salt);
    message_send_with(&op->request, group, SPACE_USER, dest, tag, layout_of(op->buffer, length), flags);
}

void traffic_send(traffic_t *op, comm_group_t *group, int dest, uint64_t tag, size_t length, uint64_t salt)
{
    traffic_send_with(op, group, dest, tag, length, salt, 0);
}

bool traffic_claim(traffic_t *op, comm_group_t *group, const match_key_t *key, size_t capacity)
{
    comm_request_t probe;

    request_init(&probe, &group->engine->requests);
    message_probe(&probe, group, key, 0);
    if (probe.status != COMM_OK)
        return false;
    prepare(op, group, capacity);
    message_claim(&op->request, &probe);
    return true;
}

void traffic_receive_claimed(traffic_t *op)
{
    if (op->request.status == COMM_PENDING && op->request.message.stage == MESSAGE_CLAIMED)
        message_receive_claimed(&op->request, layout_of(op->buffer, op->size));
}

void traffic_receive(traffic_t *op, comm_group_t *group, int source, uint64_t tag, uint64_t mask, size_t capacity)
{
    prepare(op, group, capacity);
    message_receive(&op->request, group, SPACE_USER, source, tag, mask, layout_of(op->buffer, capacity));
}

bool traffic_holds(const traffic_t *op, size_t length, uint64_t salt)
{
    for (size_t i = 0; i <= op->size; i++)
        if (op->buffer[i] != (i < MIN(length, op->size) ? pattern(i, salt) : UNTOUCHED))
            return false;
    return true;
}

void traffic_free(traffic_t *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(ops[i].buffer);
}

comm_group_t *traffic_group(sim_t *sim, int rank, uint64_t id)
{
    comm_group_t *group = NULL;

    cr_assert_eq(group_create(&sim_engine(sim, rank)->groups, id, &group), COMM_OK);
    cr_assert_eq(group_set_members(group, NULL, sim_world(sim, rank)->size), COMM_OK);
    return group;
}
