#include "proto/card.h"

size_t engine_pack_address(const engine_t *engine, void *card)
{
    const settings_t *settings = &engine->settings;
    const card_t fixed = {
        .version = WIRE_VERSION,
        .flags = (settings->lanes.automatic || settings->lanes.shm ? CARD_SHM : 0U) |
                 (settings->progress == PROGRESS_MANUAL ? CARD_MANUAL : 0U),
        .proc = engine->self,
        .secret = engine->secret,
        .credit = engine->credit_initial,
        .arena = arena_address(&engine->arena),
    };

    memcpy(card, &fixed, sizeof fixed);
    return sizeof fixed + (engine->links ? links_pack(engine->links, (char *)card + sizeof fixed) : 0);
}

comm_status_t card_parse(const void *bytes, size_t length, card_t *card)
{
    if (length < sizeof *card || length > ENGINE_ADDRESS_MAX)
        return error_set(COMM_ERR_UNREACHABLE, "its address is malformed");
    memcpy(card, bytes, sizeof *card);
    if (card->version != WIRE_VERSION)
        return error_set(COMM_ERR_UNREACHABLE, "it speaks wire version %u and we speak %d; use one libcomm for all",
                         card->version, WIRE_VERSION);
    return COMM_OK;
}

bool card_shares_memory(const engine_t *engine, const card_t *card)
{
    const lane_choices_t *lanes = &engine->settings.lanes;

    return card->arena.host == engine->host->id && (card->flags & CARD_SHM) && (lanes->automatic || lanes->shm);
}
