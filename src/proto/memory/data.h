/* The layout of a comm_data_t: its bytes in one piece, or wherever its packer finds them. */
#ifndef PROTO_MEMORY_DATA_H
#define PROTO_MEMORY_DATA_H

#include <comm/data.h>
#include <comm/status.h>

#include "proto/memory/layout.h"

extern const layout_ops_t data_layout_ops;

/* With a packer the layout points to `data`, which must then outlive it. */
static inline layout_t data_layout(const comm_data_t *data)
{
    return data->packer ? (layout_t){.base = (void *)data, .length = data->length, .ops = &data_layout_ops}
                        : layout_of(data->base, data->length);
}

/* Checks a description that will be packed, unpacked or both. Sets the thread's error line if it is bad. */
comm_status_t data_check(const comm_data_t *data, bool packed, bool unpacked);

#endif
