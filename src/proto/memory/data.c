#include "proto/memory/data.h"

#include "base/error.h"

static void pack(layout_t *layout, size_t offset, void *to, size_t length)
{
    const comm_data_t *data = layout->base;

    data->packer->pack(data, offset, to, length);
}

static void unpack(layout_t *layout, size_t offset, const void *from, size_t length)
{
    const comm_data_t *data = layout->base;

    layout_fetch(from, length);
    data->packer->unpack(data, offset, from, length);
}

const layout_ops_t data_layout_ops = {pack, unpack};

comm_status_t data_check(const comm_data_t *data, bool packed, bool unpacked)
{
    if (!data)
        return error_set(COMM_ERR_INVALID, "`data` is NULL");
    if (data->length > PTRDIFF_MAX)
        return error_set(COMM_ERR_INVALID, "no data has %zu bytes; was the length negative?", data->length);
    if (!data->packer && !data->base && data->length)
        return error_set(COMM_ERR_INVALID, "the buffer of %zu bytes is NULL", data->length);
    if (data->packer && packed && !data->packer->pack)
        return error_set(COMM_ERR_INVALID, "the packer has no `pack`");
    if (data->packer && unpacked && !data->packer->unpack)
        return error_set(COMM_ERR_INVALID, "the packer has no `unpack`");
    return COMM_OK;
}
