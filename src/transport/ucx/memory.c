/* Registered memory, and the keys to a peer's. */
#include <stdlib.h>

#include "transport/ucx/device.h"

/* A key is a checksum followed by UCX's key. The checksum also covers the device's address, which ties the two. */
static ucs_status_t pack_key(const ucx_device_t *device, ucp_mem_h memh, void *key, size_t *key_length)
{
    void *packed;
    size_t packed_length;
    ucs_status_t status = ucp_rkey_pack(device->ucx.context, memh, &packed, &packed_length);

    if (status != UCS_OK)
        return status;

    const uint64_t check = ucx_checksum(device->address.check, packed, packed_length);
    *key_length = sizeof check + packed_length;
    if (*key_length <= DEVICE_KEY_MAX)
        memcpy(mempcpy(key, &check, sizeof check), packed, packed_length);
    else
        status = UCS_ERR_EXCEEDS_LIMIT;
    ucp_rkey_buffer_release(packed);
    return status;
}

comm_status_t ucx_register_memory(device_t *base, void *buffer, size_t length, memory_handle_t **result, void *key,
                                  size_t *key_length)
{
    ucx_device_t *device = ucx_device(base);
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = buffer,
                                         .length = length};
    const comm_status_t allowed = quirks_rdma_lock(device, length);

    if (allowed != COMM_OK)
        return allowed;

    memory_handle_t *handle = malloc(sizeof *handle);
    const log_t *outer = ucx_log_divert(&device->log);
    ucs_status_t status = handle ? ucp_mem_map(device->ucx.context, &params, &handle->memh) : UCS_ERR_NO_MEMORY;
    if (status == UCS_OK && key && (status = pack_key(device, handle->memh, key, key_length)) != UCS_OK)
        ucp_mem_unmap(device->ucx.context, handle->memh);
    ucx_log = outer;
    if (status != UCS_OK) {
        free(handle);
        quirks_rdma_unlock(length);
        return ucx_error(status, base->name, "registering memory");
    }
    handle->length = length;
    *result = handle;
    return COMM_OK;
}

void ucx_deregister_memory(device_t *base, memory_handle_t *handle)
{
    ucp_mem_unmap(ucx_device(base)->ucx.context, handle->memh);
    quirks_rdma_unlock(handle->length);
    free(handle);
}

comm_status_t ucx_key_unpack(endpoint_t *base, const void *key, size_t length, remote_key_t **result)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    const char *name = base->device->name;
    uint64_t check;

    if (endpoint->state != UCX_ENDPOINT_OPEN)
        return error_set(COMM_ERR_UNREACHABLE, "the connection on %s is broken", name);
    if (length <= sizeof check)
        return error_set(COMM_ERR_INVALID, "a peer's key for %s is too short", name);

    const char *packed = (const char *)key + sizeof check;
    memcpy(&check, key, sizeof check);
    if (check != ucx_checksum(endpoint->peer.check, packed, length - sizeof check))
        return error_set(COMM_ERR_INVALID, "a peer's key for %s is damaged, or from another device", name);

    remote_key_t *remote = malloc(sizeof *remote);
    const ucs_status_t status = remote ? ucp_ep_rkey_unpack(endpoint->ep, packed, &remote->rkey) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK) {
        free(remote);
        return ucx_error(status, name, "opening a key");
    }
    list_append(&endpoint->keys, &remote->link);
    *result = remote;
    return COMM_OK;
}

void ucx_key_release(endpoint_t *base, remote_key_t *remote)
{
    /* If the worker was destroyed with an operation still pending, it has freed UCX's key already. */
    if (ucx_device(base->device)->ucx.worker)
        ucp_rkey_destroy(remote->rkey);
    list_remove(&remote->link);
    free(remote);
}
