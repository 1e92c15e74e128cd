/* An open file. Every rank has a descriptor of its own, and keeps none of the file's data between calls. */
#ifndef MPI_IO_FILE_H
#define MPI_IO_FILE_H

#include "mpi/io/hints.h"
#include "mpi/io/view.h"

struct file {
    subject_t subject;
    char *name;          /* as the program gave it */
    char *doomed;        /* at rank 0, the absolute path that closing deletes; or NULL */
    comm_group_t *group; /* the file's own */
    int rank, size;
    int amode;
    int descriptor; /* -1 when closed */
    _Atomic bool dirty;
    int sync_failure; /* an errno. The kernel reports lost data only once, and we do at every later sync */

    view_t view;
    hints_t hints;
    aggregators_t aggregators;

    bool atomic;
    pthread_mutex_t atomic_mutex; /* threads share the descriptor, so its locks do not keep them apart */

    /* Both pointers count etypes. The shared one is a word of rank 0's. */
    _Atomic MPI_Offset pointer;
    comm_key_t shared_key;
    comm_region_t *shared_region;
    uint64_t *shared_memory, shared_spare;

    /* Nonblocking collective accesses run one after another, so that all ranks use the group in the same order. */
    _Atomic uint64_t queued, served;
    struct survey *surveys; /* these two serve each in turn */
    struct two_phase *two_phase;

    /* A split access is made whole by the call that begins it. */
    struct {
        int kind; /* 0 for none */
        int code;
        size_t length;
    } split;
};

/* Errors unless the file's amode permits that. */
int file_check_access(const file_t *file, bool writing);
int file_check_seekable(const file_t *file);

/* Allocates what a rank needs to take part in collective accesses, so that it can tell the others of any later lack. */
int file_reserve(file_t *file);
/* Waits for this rank's nonblocking collective accesses to end. Every blocking use of the group comes after it. */
void file_drain(file_t *file);

#endif
