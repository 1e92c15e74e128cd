/* MPI's words for libcomm's stall reports, and for ranks in errors. */
#include <comm/layer.h>
#include <stdio.h>
#include <string.h>

#include "mpi/coll/collective.h"
#include "mpi/comm/internal.h"
#include "mpi/pt2pt/envelope.h"

static const char *const terms[][2] = {
    {"group", "communicator"},
    {"comm_finalize", "MPI_Finalize"},
    {"comm_group_shrink", "MPIX_Comm_shrink"},
    {"split", "MPI_Comm_split"},
    {"dup", "MPI_Comm_dup"},
    {"group creation", "the making of a communicator"},
    /* What the fast paths call, since they do not say which call they are. */
    {"comm_send", "MPI_Send"},
    {"comm_send_begin", "MPI_Isend"},
    {"comm_recv", "MPI_Recv"},
    {"comm_irecv", "MPI_Irecv"},
    {"comm_allreduce", "MPI_Allreduce"},
    {"comm_flush", "MPI_Win_flush"},
    {"access: put", "MPI_Put"},
    {"access: get", "MPI_Get"},
    {"access: accumulate", "MPI_Accumulate"},
    {"access: fetch", "MPI_Fetch_and_op"},
    {"access: compare and swap", "MPI_Compare_and_swap"},
    /* Where several of MPI's types are one of libcomm's, the usual one stands for them. */
    {"COMM_INT8", "MPI_SIGNED_CHAR"},
    {"COMM_UINT8", "MPI_UNSIGNED_CHAR"},
    {"COMM_INT16", "MPI_SHORT"},
    {"COMM_UINT16", "MPI_UNSIGNED_SHORT"},
    {"COMM_INT32", "MPI_INT"},
    {"COMM_UINT32", "MPI_UNSIGNED"},
    {"COMM_INT64", "MPI_LONG"},
    {"COMM_UINT64", "MPI_UNSIGNED_LONG"},
    {"COMM_FLOAT", "MPI_FLOAT"},
    {"COMM_DOUBLE", "MPI_DOUBLE"},
    {"COMM_FLOAT16", "MPI_REAL2"},
    {"COMM_LONG_DOUBLE", "MPI_LONG_DOUBLE"},
    {"COMM_FLOAT_COMPLEX", "MPI_C_FLOAT_COMPLEX"},
    {"COMM_DOUBLE_COMPLEX", "MPI_C_DOUBLE_COMPLEX"},
    {"COMM_LONG_DOUBLE_COMPLEX", "MPI_C_LONG_DOUBLE_COMPLEX"},
    {"COMM_INT16_INT", "MPI_SHORT_INT"},
    {"COMM_INT32_LOC", "MPI_2INT"},
    {"COMM_INT64_INT", "MPI_LONG_INT"},
    {"COMM_FLOAT_LOC", "MPI_FLOAT_INT"},
    {"COMM_DOUBLE_INT", "MPI_DOUBLE_INT"},
    {"COMM_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE_INT"},
    {"COMM_LAND", "MPI_LAND"},
    {"COMM_LOR", "MPI_LOR"},
    {"COMM_LXOR", "MPI_LXOR"},
    {"COMM_BFLOAT16", "MPIX_BFLOAT16"},
    {"COMM_SUM", "MPI_SUM"},
    {"COMM_PROD", "MPI_PROD"},
    {"COMM_MIN", "MPI_MIN"},
    {"COMM_MAX", "MPI_MAX"},
    {"COMM_BAND", "MPI_BAND"},
    {"COMM_BOR", "MPI_BOR"},
    {"COMM_BXOR", "MPI_BXOR"},
    {"COMM_MINLOC", "MPI_MINLOC"},
    {"COMM_MAXLOC", "MPI_MAXLOC"},
};

/* Not the layer's lock, since libcomm asks for words under its own, on any thread. Nothing is called under this one. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static communicator_t *intercomms;

static const char *say_call(void)
{
    return call_current ? call_current->name : NULL;
}

static const char *count_call(int *again)
{
    if (!call_current)
        return NULL;
    *again = call_current->counted;
    call_current->counted = true;
    return call_current->name;
}

static const char *say_term(const char *term)
{
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (strcmp(term, terms[i][0]) == 0)
            return terms[i][1];
    return collective_term(term);
}

static void say_rank(const comm_group_t *group, int rank, char *text, size_t capacity)
{
    pthread_mutex_lock(&mutex);
    const communicator_t *comm = intercomms;
    while (comm && comm->native != group)
        comm = comm->next_inter;
    if (comm && rank >= comm->first_peer && rank < comm->first_peer + comm->peers)
        snprintf(text, capacity, "remote rank %d", rank - comm->first_peer);
    else if (comm)
        snprintf(text, capacity, "local rank %d", rank - communicator_first_local(comm));
    pthread_mutex_unlock(&mutex);
}

static void say_tag(uint64_t tag, char *text, size_t capacity)
{
    if (tag == TAG_ANY)
        snprintf(text, capacity, "any tag");
    else if (tag & TAG_PARTITIONED)
        snprintf(text, capacity, "tag %u of a partitioned message", (unsigned)tag);
    else if (tag == creation_tag(CREATION_TWIN, 0))
        snprintf(text, capacity, "for the first nonblocking collective");
    else if (tag == TAG_POST || tag == TAG_COMPLETE)
        snprintf(text, capacity, "MPI_Win_%s's notice", tag == TAG_POST ? "post" : "complete");
    else if (tag >= TAG_INTERNAL)
        snprintf(text, capacity, "a tag of the library's own");
}

label_t communicator_label(const communicator_t *comm)
{
    return name_or(comm->name, "the communicator");
}

int communicator_bad_rank(const communicator_t *comm, int error_class, const char *argument, int rank)
{
    return error_make(error_class, "%s is %d, and %s%s has %d rank%s", argument, rank,
                      comm->inter ? "the remote group of " : "", communicator_label(comm).text, comm->peers,
                      comm->peers == 1 ? "" : "s");
}

int words_start(void)
{
    return error_check(comm_set_words(
        layer_context,
        &(comm_words_t){.call = say_call, .term = say_term, .rank = say_rank, .tag = say_tag, .count = count_call}));
}

void words_add_intercomm(communicator_t *comm)
{
    pthread_mutex_lock(&mutex);
    comm->next_inter = intercomms;
    comm->inter_link = &intercomms;
    if (intercomms)
        intercomms->inter_link = &comm->next_inter;
    intercomms = comm;
    pthread_mutex_unlock(&mutex);
}

void words_remove_intercomm(communicator_t *comm)
{
    pthread_mutex_lock(&mutex);
    if (comm->inter_link)
        *comm->inter_link = comm->next_inter;
    if (comm->next_inter)
        comm->next_inter->inter_link = comm->inter_link;
    pthread_mutex_unlock(&mutex);
}
