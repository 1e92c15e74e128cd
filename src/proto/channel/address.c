#include "proto/channel/address.h"

#include <string.h>

#include "proto/channel/frame.h"

comm_status_t address_parse(const void *bytes, size_t length, address_t *address)
{
    if (length < sizeof *address || length > ADDRESS_MAX)
        return error_set(COMM_ERR_UNREACHABLE, "its address is malformed");
    memcpy(address, bytes, sizeof *address);
    if (address->version != WIRE_VERSION)
        return error_set(COMM_ERR_UNREACHABLE, "it speaks wire version %u and we speak %d; use one libcomm for all",
                         address->version, WIRE_VERSION);
    return COMM_OK;
}

bool address_shares_memory(const env_t *env, const address_t *address)
{
    const lane_choices_t *lanes = &env->settings.lanes;

    return address->shm.host == env->host->id && (address->flags & ADDRESS_SHM) && (lanes->automatic || lanes->shm);
}
