/* What the tests of files share. */
#ifndef TESTS_MPI_FILE_H
#define TESTS_MPI_FILE_H

#include <fcntl.h>

#include "check.h"

/* A name that all ranks share and no other job has, in the current folder. */
static inline const char *scratch_name(void)
{
    static char name[64];
    int id = (int)getpid();

    OK(MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD));
    snprintf(name, sizeof name, "scratch-%d.bin", id);
    return name;
}

/* Keys and values in turn, up to NULL. */
static inline MPI_Info info_of(const char *const *hints)
{
    MPI_Info info;

    OK(MPI_Info_create(&info));
    for (; hints && *hints; hints += 2)
        OK(MPI_Info_set(info, hints[0], hints[1]));
    return info;
}

#define HINTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline MPI_File open_file(const char *name, int amode, const char *const *hints)
{
    MPI_Info info = info_of(hints);
    MPI_File file;

    OK(MPI_File_open(MPI_COMM_WORLD, name, amode, info, &file));
    OK(MPI_Info_free(&info));
    return file;
}

static inline MPI_File open_scratch(const char *name, const char *const *hints)
{
    return open_file(name, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE, hints);
}

/* This rank sees `block` etypes, at the start of its own share of `share`. */
static inline void view_blocks(MPI_File file, MPI_Datatype etype, int block, int share, const char *datarep)
{
    MPI_Datatype filetype;

    OK(MPI_Type_create_subarray(1, (int[]){share * size}, &block, (int[]){share * rank}, MPI_ORDER_C, etype,
                                &filetype));
    OK(MPI_Type_commit(&filetype));
    OK(MPI_File_set_view(file, 0, etype, filetype, datarep, MPI_INFO_NULL));
    OK(MPI_Type_free(&filetype));
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type)
{
    int count;

    OK(MPI_Get_count(status, type, &count));
    return count;
}

/* What the file holds once all ranks have come, read without MPI. Returns how much that is, up to `room`. */
static inline size_t contents_of(const char *name, void *bytes, size_t room)
{
    OK(MPI_Barrier(MPI_COMM_WORLD));
    const int descriptor = open(name, O_RDONLY);
    const ssize_t length = read(descriptor, bytes, room);
    CHECK(length >= 0 && close(descriptor) == 0);
    OK(MPI_Barrier(MPI_COMM_WORLD));
    return (size_t)length;
}

#endif
