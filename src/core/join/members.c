#include "core/join/members.h"

#include <stdlib.h>

#include "proto/channel/address.h"
#include "proto/peer/foreign.h"
#include "transport/net.h"

static bool has_device(const comm_context_t *context, bool loopback)
{
    for (size_t i = 0; i < context->device_count; i++)
        if (context->devices[i]->loopback == loopback)
            return true;
    return false;
}

/* `near` peers share our network stack, and `far` ones need a real device. */
static comm_status_t open_devices(comm_context_t *context, bool near, bool far, int size)
{
    const engine_t *engine = &context->engine;
    const lane_choices_t *lanes = &engine->env.settings.lanes;
    comm_status_t status = COMM_OK;
    device_t *device;

    if (!near && !far)
        return COMM_OK;
    if (!lanes->automatic && !lanes->count)
        return error_set(COMM_ERR_UNREACHABLE, "it shares no memory with the other side, and offers shm alone; "
                                               "name a network device in COMM_LANES (lo on one node)");
    if (!lanes->automatic)
        return context->device_count ? COMM_OK : context_open_devices(context, size, 1, NULL);
    if (near && !has_device(context, true)) {
        status = device_open("lo", &engine->env.log, &device);
        if (status == COMM_OK)
            status = context_add_device(context, device);
    }
    return status == COMM_OK && far && !has_device(context, false) ? context_open_devices(context, size, 1, NULL)
                                                                   : status;
}

static comm_status_t read_address(const engine_t *engine, const join_entry_t *entry, address_t *address)
{
    const comm_status_t status = address_parse(entry->bytes, entry->length, address);

    if (status != COMM_OK)
        return error_set(status, "a member of the other side cannot be reached: %s", comm_last_error());
    if (address->proc.rank < 0 ||
        (address->proc.job == engine->env.self.job && address->proc.rank >= engine->env.bootstrap->size))
        return error_set(COMM_ERR_UNREACHABLE, "the other side's list of members is malformed");
    if (proc_equal(address->proc, engine->env.self))
        return error_set(COMM_ERR_INVALID, "it is a member on both sides; the two groups must not overlap");
    return COMM_OK;
}

comm_status_t member_list_open(member_list_t *list, const comm_group_t *side, bool accepting,
                               const join_message_t *message)
{
    engine_t *engine = side->engine;
    const int count = (int)message->members;
    const uint64_t stack = net_identify();
    bool near = false, far = false;

    if (count > LIMIT_RANKS - side->size)
        return error_set(COMM_ERR_LIMIT, "the joined group would be past the limit of %d members", LIMIT_RANKS);
    *list = (member_list_t){.size = side->size + count, .first = accepting ? side->size : 0};
    list->procs = calloc((size_t)list->size, sizeof *list->procs);
    if (!list->procs)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", list->size);
    for (int rank = 0; rank < side->size; rank++)
        list->procs[(accepting ? 0 : count) + rank] = group_proc(side, rank);
    for (; list->held < count; list->held++) {
        const join_entry_t *entry = join_message_entry(message, (size_t)list->held);
        address_t address;
        const comm_status_t status = read_address(engine, entry, &address);

        if (status != COMM_OK)
            return status;
        list->procs[list->first + list->held] = (proc_t){.job = address.proc.job, .rank = address.proc.rank};
        if (address.proc.job == engine->env.self.job)
            continue;
        if (!foreign_expect(&engine->peers, list->procs[list->first + list->held]))
            return COMM_ERR_NO_MEMORY;
        if (!address_shares_memory(&engine->env, &address))
            *(entry->stack == stack ? &near : &far) = true;
    }
    comm_status_t status = engine_prepare_join(engine);
    if (status == COMM_OK)
        status = open_devices(context_of(engine), near, far, list->size);
    return status == COMM_OK ? group_create(&engine->groups, message->id, &list->group) : status;
}

/* NULL for a rank of our own job. */
static peer_t *other_peer(const member_list_t *list, const engine_t *engine, int index)
{
    const proc_t proc = list->procs[list->first + index];

    return proc.job == engine->env.self.job ? NULL : peer_find(&engine->peers, proc);
}

comm_status_t member_list_set_addresses(const member_list_t *list, engine_t *engine, const join_message_t *message)
{
    comm_status_t status = COMM_OK;

    if (message->members != (uint32_t)list->held)
        return error_set(COMM_ERR_UNREACHABLE, "the other side's list of members has changed");
    for (int i = 0; i < list->held && status == COMM_OK; i++) {
        const join_entry_t *entry = join_message_entry(message, (size_t)i);
        peer_t *peer = other_peer(list, engine, i);
        address_t address;

        status = read_address(engine, entry, &address);
        if (status == COMM_OK && peer)
            status = foreign_set_address(peer, entry->bytes, entry->length);
    }
    return status;
}

comm_status_t member_list_renew_peers(const member_list_t *list, engine_t *engine, join_round_t round)
{
    comm_status_t status = COMM_OK;

    for (int i = 0; i < list->held && status == COMM_OK; i++) {
        peer_t *peer = other_peer(list, engine, i);
        if (peer)
            status = foreign_renew(peer, round == ROUND_READY);
    }
    return status;
}

comm_status_t member_list_commit(member_list_t *list, comm_group_t **joined)
{
    engine_t *engine = list->group->engine;
    const comm_status_t status = group_set_members(list->group, list->procs, list->size);

    /* Even if we fail here the others have the group, and must see that we have closed it. */
    member_list_release(list, engine, true);
    if (status == COMM_OK) {
        *joined = list->group;
        list->group = NULL;
    }
    return status;
}

void member_list_release(member_list_t *list, engine_t *engine, bool succeeded)
{
    for (int i = 0; i < list->held; i++) {
        peer_t *peer = other_peer(list, engine, i);
        if (peer)
            foreign_conclude(peer, succeeded);
    }
    free(list->procs);
    *list = (member_list_t){.group = list->group};
}
