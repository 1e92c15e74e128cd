/* What a member does with the other side's letters: it holds their peers, opens devices and makes the group. */
#include <stdlib.h>

#include "core/join.h"
#include "proto/card.h"
#include "proto/guest.h"

static bool has_device(const comm_context_t *context, bool loopback)
{
    for (size_t i = 0; i < context->device_count; i++)
        if ((strcmp(context->devices[i]->name, "lo") == 0) == loopback)
            return true;
    return false;
}

/* `near` peers share our network stack, and `far` ones need a real device. */
static comm_status_t open_devices(comm_context_t *context, bool near, bool far, int size)
{
    const engine_t *engine = &context->engine;
    const lane_choices_t *lanes = &engine->settings.lanes;
    comm_status_t status = COMM_OK;
    device_t *device;

    if (!near && !far)
        return COMM_OK;
    if (!lanes->automatic && !lanes->count)
        return error_set(COMM_ERR_UNREACHABLE, "it shares no memory with the other side, and offers shm alone; "
                                               "name a network device in COMM_LANES (lo on one node)");
    if (!lanes->automatic)
        return context->device_count ? COMM_OK : context_open_devices(context, size, 1);
    if (near && !has_device(context, true)) {
        status = device_open("lo", &engine->log, size, size, &device);
        if (status == COMM_OK)
            status = context_add_device(context, device);
    }
    return status == COMM_OK && far && !has_device(context, false) ? context_open_devices(context, size, 1) : status;
}

static comm_status_t read_card(const engine_t *engine, const join_entry_t *entry, card_t *card)
{
    const comm_status_t status = card_parse(entry->bytes, entry->length, card);

    if (status != COMM_OK)
        return error_set(status, "a member of the other side cannot be reached: %s", comm_last_error());
    if (card->proc.rank < 0 || (card->proc.job == engine->self.job && card->proc.rank >= engine->bootstrap->size))
        return error_set(COMM_ERR_UNREACHABLE, "the other side's list of members is malformed");
    if (proc_equal(card->proc, engine->self))
        return error_set(COMM_ERR_INVALID, "it is a member on both sides; the two groups must not overlap");
    return COMM_OK;
}

comm_status_t roster_open(roster_t *roster, const comm_group_t *side, bool accepting, const join_letter_t *letter)
{
    engine_t *engine = side->engine;
    const int count = (int)letter->members;
    const uint64_t stack = net_identify();
    bool near = false, far = false;

    if (count > LIMIT_RANKS - side->size)
        return error_set(COMM_ERR_LIMIT, "the joined group would be past the limit of %d members", LIMIT_RANKS);
    *roster = (roster_t){.size = side->size + count, .first = accepting ? side->size : 0};
    roster->procs = calloc((size_t)roster->size, sizeof *roster->procs);
    if (!roster->procs)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", roster->size);
    for (int rank = 0; rank < side->size; rank++)
        roster->procs[(accepting ? 0 : count) + rank] = group_proc(side, rank);
    for (; roster->held < count; roster->held++) {
        const join_entry_t *entry = join_letter_entry(letter, (size_t)roster->held);
        card_t card;
        const comm_status_t status = read_card(engine, entry, &card);

        if (status != COMM_OK)
            return status;
        roster->procs[roster->first + roster->held] = (proc_t){.job = card.proc.job, .rank = card.proc.rank};
        if (card.proc.job == engine->self.job)
            continue;
        if (!guest_expect(engine, roster->procs[roster->first + roster->held]))
            return COMM_ERR_NO_MEMORY;
        if (!card_shares_memory(engine, &card))
            *(entry->stack == stack ? &near : &far) = true;
    }
    /* Guests may come and go faster than the tick frees their rings. */
    arena_sweep(&engine->arena);
    const comm_status_t status = open_devices(context_of(engine), near, far, roster->size);
    return status == COMM_OK ? group_create(engine, letter->id, &roster->group) : status;
}

/* NULL for a rank of our own job. */
static peer_t *guest_at(const roster_t *roster, const engine_t *engine, int index)
{
    const proc_t proc = roster->procs[roster->first + index];

    return proc.job == engine->self.job ? NULL : peer_find(engine, proc);
}

comm_status_t roster_take_cards(const roster_t *roster, engine_t *engine, const join_letter_t *letter)
{
    comm_status_t status = COMM_OK;

    if (letter->members != (uint32_t)roster->held)
        return error_set(COMM_ERR_UNREACHABLE, "the other side's list of members has changed");
    for (int i = 0; i < roster->held && status == COMM_OK; i++) {
        const join_entry_t *entry = join_letter_entry(letter, (size_t)i);
        peer_t *peer = guest_at(roster, engine, i);
        card_t card;

        status = read_card(engine, entry, &card);
        if (status == COMM_OK && peer)
            status = guest_set_card(peer, entry->bytes, entry->length);
    }
    return status;
}

comm_status_t roster_settle(const roster_t *roster, engine_t *engine, join_round_t round)
{
    comm_status_t status = COMM_OK;

    for (int i = 0; i < roster->held && status == COMM_OK; i++) {
        peer_t *peer = guest_at(roster, engine, i);
        if (peer)
            status = guest_renew(peer, round == ROUND_READY);
    }
    return status;
}

comm_status_t roster_commit(roster_t *roster, comm_group_t **joined)
{
    engine_t *engine = roster->group->engine;
    const comm_status_t status = group_set_members(roster->group, roster->procs, roster->size);

    /* Even if we fail here the others have the group, and must find it closed. */
    roster_release(roster, engine, true);
    if (status == COMM_OK) {
        *joined = roster->group;
        roster->group = NULL;
    }
    return status;
}

void roster_release(roster_t *roster, engine_t *engine, bool succeeded)
{
    for (int i = 0; i < roster->held; i++) {
        peer_t *peer = guest_at(roster, engine, i);
        if (peer)
            guest_conclude(peer, succeeded);
    }
    free(roster->procs);
    *roster = (roster_t){.group = roster->group};
}
