/* Data in any layout: the caller's own functions copy its pieces as they are sent or arrive, so it is never packed
 * whole. */
#ifndef COMM_DATA_H
#define COMM_DATA_H

#include <comm/types.h>

COMM_BEGIN_DECLS

typedef struct comm_data comm_data_t;

/* Both copy `length` bytes, from `offset` on in the data's packed form. Pieces come in any order and are not aligned;
 * each byte is unpacked once, but may be packed again for a resend. They run on any thread and under the library's
 * lock, so they must not call the library. */
typedef struct {
    void (*pack)(const comm_data_t *data, size_t offset, void *to, size_t length);
    void (*unpack)(const comm_data_t *data, size_t offset, const void *from, size_t length);
} comm_packer_t;

/* Calls copy this description. What it points to stays the caller's, and must last as a buffer must. */
struct comm_data {
    void *base;                  /* the bytes, or whatever `packer` needs; a send only reads them */
    size_t length;               /* when packed */
    const comm_packer_t *packer; /* NULL for bytes in one piece */
    const void *arg;             /* for `packer` */
};

COMM_END_DECLS

#endif
