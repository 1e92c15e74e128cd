/* Plans for the collectives that only move data. */
#include "mpi/coll/plan.h"
#include "mpi/topo/topology.h"

int collective_aliased(void)
{
    return error_make(MPI_ERR_BUFFER, "sendbuf and recvbuf name the same data; MPI_IN_PLACE is for that");
}

static bool is_uneven(const collective_t *collective)
{
    return collective->send.shape >= SHAPE_UNEVEN || collective->receive.shape >= SHAPE_UNEVEN;
}

/* What this process gives to itself. */
static int check_own_block(const collective_t *collective)
{
    comm_data_t sent, room;
    int code = operand_block(&collective->send, collective->comm->rank, &sent);

    if (code == MPI_SUCCESS)
        code = operand_block(&collective->receive, collective->comm->rank, &room);
    if (code != MPI_SUCCESS)
        return code;
    if (sent.length > room.length || (sent.length < room.length && !is_uneven(collective)))
        return error_make(sent.length > room.length ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME,
                          "this process sends %zu bytes to itself, and expects %zu", sent.length, room.length);
    return sent.length && sent.base == room.base && sent.arg == room.arg ? collective_aliased() : MPI_SUCCESS;
}

int plan_move(plan_t *plan, const collective_t *collective)
{
    const unsigned kind = collective->kind;
    const operand_t *send = &collective->send, *receive = &collective->receive;
    const bool scatters = kind == COMM_COLLECTIVE_SCATTER || kind == COMM_COLLECTIVE_SCATTERV;
    comm_call_t *call = plan_add(plan, kind == COLLECTIVE_ALLTOALLW ? COMM_COLLECTIVE_ALLTOALLV : kind);
    int code = MPI_SUCCESS;

    call->root = collective->root;
    call->flags = COMM_CALL_AT_MOST | ((scatters ? receive : send)->shape == SHAPE_NONE ? COMM_CALL_IN_PLACE : 0);
    if (send->shape != SHAPE_NONE)
        code = operand_whole(plan, send, &call->in, &call->in_lengths, &call->in_offsets);
    if (code == MPI_SUCCESS && receive->shape != SHAPE_NONE)
        code = operand_whole(plan, receive, &call->out, &call->out_lengths, &call->out_offsets);
    if (code == MPI_SUCCESS && send->shape != SHAPE_NONE && receive->shape != SHAPE_NONE)
        code = check_own_block(collective);
    /* The size is that of one block, from whichever side tells. */
    const bool by_receive = receive->shape == SHAPE_ONE || receive->shape == SHAPE_EVEN;
    const operand_t *teller = by_receive ? receive : send;
    if (code == MPI_SUCCESS && teller->shape != SHAPE_NONE && teller->count)
        call->size = (size_t)teller->count * (size_t)teller->type->size;
    return code;
}

static int native_rank(const communicator_t *comm, int rank)
{
    return rank == MPI_PROC_NULL ? COMM_NO_RANK : comm->first_peer + rank;
}

void plan_add_swap(plan_t *plan, const communicator_t *comm, int remote, const comm_data_t *send,
                   const comm_data_t *receive)
{
    comm_call_t *call = plan_add(plan, COMM_COLLECTIVE_EXCHANGE);
    comm_edge_t *edges = plan_take(plan, 2, sizeof *edges);

    if (send)
        edges[call->send_count++] = (comm_edge_t){native_rank(comm, remote), *send};
    if (receive)
        edges[1 + call->receive_count++] = (comm_edge_t){native_rank(comm, remote), *receive};
    call->sends = &edges[0];
    call->receives = &edges[1];
}

/* The root sends to the first remote rank, which passes it on. */
static int plan_bcast_across(plan_t *plan, const collective_t *collective)
{
    const communicator_t *comm = collective->comm;
    const int root = collective->root;
    comm_data_t data;
    const int code = root == MPI_PROC_NULL
                         ? MPI_SUCCESS
                         : operand_block(root == MPI_ROOT ? &collective->send : &collective->receive, 0, &data);

    if (code != MPI_SUCCESS)
        return code;
    if (root == MPI_ROOT || root == MPI_PROC_NULL) {
        plan_add_swap(plan, comm, 0, root == MPI_ROOT ? &data : NULL, NULL);
        plan_add(plan, COMM_COLLECTIVE_EXCHANGE);
        return MPI_SUCCESS;
    }
    plan_add_swap(plan, comm, root, NULL, comm->rank == 0 ? &data : NULL);
    comm_call_t *call = plan_add_local(plan, COMM_COLLECTIVE_BCAST, comm);
    call->out = data;
    call->size = data.length;
    return MPI_SUCCESS;
}

/* `peers` is NULL for all remote ranks in order. With `crossed`, each two blocks are listed the other way round. */
static int list_edges(plan_t *plan, const collective_t *collective, const operand_t *operand, const int *peers,
                      bool crossed, const comm_edge_t **list, size_t *count)
{
    comm_edge_t *edges = plan_take(plan, (size_t)operand->blocks, sizeof *edges);

    *list = edges;
    *count = (size_t)operand->blocks;
    for (int i = 0; i < operand->blocks; i++) {
        const int block = i ^ crossed;

        edges[i] = (comm_edge_t){.peer = native_rank(collective->comm, peers ? peers[block] : block)};
        const int code = edges[i].peer == COMM_NO_RANK ? MPI_SUCCESS : operand_block(operand, block, &edges[i].data);
        if (code != MPI_SUCCESS)
            return code;
    }
    return MPI_SUCCESS;
}

int plan_exchange(plan_t *plan, const collective_t *collective)
{
    const topology_t *topology = collective->kind > COLLECTIVE_ALLTOALLW ? collective->comm->topology : NULL;
    const bool to_root = collective->kind <= COMM_COLLECTIVE_SCATTERV && collective->root != MPI_ROOT;
    const int *root = to_root ? &collective->root : NULL;

    if (collective->kind == COMM_COLLECTIVE_BCAST)
        return plan_bcast_across(plan, collective);
    comm_call_t *call = plan_add(plan, COMM_COLLECTIVE_EXCHANGE);
    call->flags = is_uneven(collective) || collective->kind == COMM_COLLECTIVE_SCATTERV ? COMM_CALL_AT_MOST : 0;
    const int code = list_edges(plan, collective, &collective->send, topology ? topology->destinations : root, false,
                                &call->sends, &call->send_count);
    if (code != MPI_SUCCESS)
        return code;
    /* In a grid, what is sent downward arrives from above. That matters where both neighbours are one process. */
    return list_edges(plan, collective, &collective->receive, topology ? topology->sources : root,
                      topology && topology->kind == MPI_CART, &call->receives, &call->receive_count);
}
