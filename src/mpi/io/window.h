/* A window: the stretch of a file that an aggregator holds in its buffer, and the pieces of it that ranks access. */
#ifndef MPI_IO_WINDOW_H
#define MPI_IO_WINDOW_H

#include "mpi/io/file.h"

/* `count` runs of `length` bytes, `stride` apart. Ranks send these to aggregators. */
typedef struct {
    uint32_t offset; /* in the window */
    uint32_t length, stride, count;
    uint32_t start; /* in the data that the rank has in the window */
} piece_t;

/* One rank's pieces, in rising order. */
typedef struct {
    const piece_t *pieces;
    size_t count;
} share_t;

/* Its data's `base` is the window's bytes, and its `arg` a share. */
extern HIDDEN const comm_packer_t share_packer;

typedef struct {
    char *bytes;
    uint64_t *marks; /* a bit for each byte that has to be moved */
} window_buffer_t;

/* Returns whether there is memory. It keeps what an earlier call has allocated. */
bool window_allocate(window_buffer_t *window, size_t size);
void window_free(window_buffer_t *window);

/* Reads or writes the bytes of one piece or more, in as few calls as can be; a write leaves out every hole. If it falls
 * short, `*limit` is set to the offset of the first byte that was not moved. */
int window_move(const window_buffer_t *window, file_t *file, bool writing, MPI_Offset start, const piece_t *pieces,
                size_t count, MPI_Offset *limit);

#endif
