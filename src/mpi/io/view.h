/* A view: the bytes of a file that a rank sees. A position counts those bytes, and an offset all of the file's. Both
 * are in the file's representation. */
#ifndef MPI_IO_VIEW_H
#define MPI_IO_VIEW_H

#include "mpi/io/datarep.h"

/* Of offsets. */
typedef struct {
    MPI_Offset start, end;
} range_t;

typedef struct {
    MPI_Offset displacement;
    datatype_t *etype, *filetype; /* the program's; all three types are held */
    datatype_t *layout;           /* the filetype in the file's representation */
    const datarep_t *datarep;
    size_t etype_size; /* in the file; never 0 */
    size_t block;      /* the mean length of the layout's blocks */
    bool ordered;      /* in one copy of the layout, each byte lies after the one before */
} view_t;

/* That of a file which has just been opened. */
view_t view_of_bytes(void);
void view_clear(view_t *view);

/* The position of an offset in etypes. Errors: it is negative, or no file reaches `length` bytes beyond it. */
int view_locate(const view_t *view, MPI_Offset offset, size_t length, size_t *position);

/* The rest take only what has been located. */

/* Whether offsets rise with positions in this part. Only a file that is read can have a layout in which they do not,
 * but the copies of any layout may overlap. */
bool view_is_ordered(const view_t *view, size_t position, size_t length);
/* From the first byte to the last, of a part that is ordered and not empty. */
range_t view_range(const view_t *view, size_t position, size_t length);
/* How many bytes of an ordered part lie below `offset`. */
size_t view_count_below(const view_t *view, size_t position, size_t length, MPI_Offset offset);
/* The size of the file in etypes of the view; one that is there in part counts. */
MPI_Offset view_end(const view_t *view, MPI_Offset size);

#endif
