/* Says which arguments count at this process, has the plan made, and runs it in any of the three forms. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/base/argument.h"
#include "mpi/coll/plan.h"
#include "mpi/request/request.h"
#include "mpi/topo/topology.h"

/* A blocking call allocates nothing while its arrays fit in this: those of an alltoallv of 500 processes do. */
#define STACK_ROOM (16 * KIB)

/* In the order of the kinds. */
static const struct {
    const char *name, *native;
} kinds[COLLECTIVES] = {
    {"MPI_Barrier", "barrier"},
    {"MPI_Bcast", "bcast"},
    {"MPI_Gather", "gather"},
    {"MPI_Gatherv", "gatherv"},
    {"MPI_Scatter", "scatter"},
    {"MPI_Scatterv", "scatterv"},
    {"MPI_Allgather", "allgather"},
    {"MPI_Allgatherv", "allgatherv"},
    {"MPI_Alltoall", "alltoall"},
    {"MPI_Alltoallv", "alltoallv"},
    {"MPI_Reduce", "reduce"},
    {"MPI_Allreduce", "allreduce"},
    {"MPI_Reduce_scatter_block", "reduce_scatter"},
    {"MPI_Reduce_scatter", "reduce_scatterv"},
    {"MPI_Scan", "scan"},
    {"MPI_Exscan", "exscan"},
    {"MPI_Alltoallw", ""},
    {"MPI_Neighbor_allgather", ""},
    {"MPI_Neighbor_allgatherv", ""},
    {"MPI_Neighbor_alltoall", ""},
    {"MPI_Neighbor_alltoallv", ""},
    {"MPI_Neighbor_alltoallw", ""},
};

/* A label is the kind plus 1. */
const char *collective_term(const char *term)
{
    static const char prefix[] = "label ";
    const size_t label = strncmp(term, prefix, strlen(prefix)) == 0 ? strtoul(term + strlen(prefix), NULL, 10) : 0;

    for (size_t kind = 0; kind < COLLECTIVES; kind++)
        if (label == kind + 1 || (*term && strcmp(term, kinds[kind].native) == 0))
            return kinds[kind].name;
    return NULL;
}

/* ---- Which arguments count ---- */

static bool has_root(unsigned kind)
{
    return (kind >= COMM_COLLECTIVE_BCAST && kind <= COMM_COLLECTIVE_SCATTERV) || kind == COMM_COLLECTIVE_REDUCE;
}

static bool spreads_from_root(unsigned kind)
{
    return kind == COMM_COLLECTIVE_BCAST || kind == COMM_COLLECTIVE_SCATTER || kind == COMM_COLLECTIVE_SCATTERV;
}

static void ignore(operand_t *operand)
{
    operand->shape = SHAPE_NONE;
    operand->blocks = 0;
}

static int cast_around_root(collective_t *collective)
{
    const communicator_t *comm = collective->comm;
    const int root = collective->root;
    const bool spreads = spreads_from_root(collective->kind);
    operand_t *roots = spreads ? &collective->send : &collective->receive;
    operand_t *others = spreads ? &collective->receive : &collective->send;
    const bool roots_side = comm->inter && (root == MPI_ROOT || root == MPI_PROC_NULL);

    if (!roots_side && (root < 0 || root >= comm->peers))
        return communicator_bad_rank(comm, MPI_ERR_ROOT, "root", root);
    const bool is_root = root == (comm->inter ? MPI_ROOT : comm->rank);
    others->blocks = 1;
    if (!is_root || (collective->kind == COMM_COLLECTIVE_BCAST && !comm->inter))
        ignore(roots);
    else if (others->buffer == MPI_IN_PLACE)
        ignore(others);
    if (roots_side)
        ignore(others);
    return MPI_SUCCESS;
}

static int cast(collective_t *collective)
{
    const communicator_t *comm = collective->comm;
    const unsigned kind = collective->kind;

    if (kind > COLLECTIVE_ALLTOALLW) {
        if (!comm->topology)
            return error_make(MPI_ERR_TOPOLOGY, "comm has no topology");
        collective->send.blocks = comm->topology->destination_count;
        collective->receive.blocks = comm->topology->source_count;
        return MPI_SUCCESS;
    }
    collective->send.blocks = collective->receive.blocks = comm->peers;
    if (has_root(kind))
        return cast_around_root(collective);
    if (collective->send.buffer == MPI_IN_PLACE && !comm->inter)
        ignore(&collective->send);
    else if (kind == COMM_COLLECTIVE_EXSCAN && comm->rank == 0)
        ignore(&collective->receive);
    return kind == COMM_COLLECTIVE_SCAN || kind == COMM_COLLECTIVE_EXSCAN ? communicator_check_intra(comm, "comm")
                                                                          : MPI_SUCCESS;
}

/* ---- The plan ---- */

static bool goes_by_edges(const collective_t *collective)
{
    return collective->kind > COLLECTIVE_ALLTOALLW ||
           (collective->comm->inter && collective->kind != COMM_COLLECTIVE_BARRIER);
}

static size_t types_of(const operand_t *operand)
{
    return operand->shape == SHAPE_TYPED ? (size_t)operand->blocks : 1;
}

static size_t held_most(const collective_t *collective)
{
    return types_of(&collective->send) + types_of(&collective->receive) + 1;
}

static size_t plan_room(const collective_t *collective)
{
    const operand_t *send = &collective->send, *receive = &collective->receive;
    const size_t fixed = held_most(collective) * sizeof(void *) + 2 * sizeof(comm_edge_t);

    if (collective->op)
        return fixed + (send->counts.values || collective->comm->inter ? (size_t)collective->comm->size : 0) * 2 *
                           sizeof(size_t);
    if (goes_by_edges(collective))
        return fixed + ((size_t)send->blocks + (size_t)receive->blocks) * sizeof(comm_edge_t);
    return fixed + operand_room(send) + operand_room(receive);
}

/* Checks that the arrays are there, and holds the types. */
static int take_operand(plan_t *plan, const operand_t *operand)
{
    const operand_names_t *words = operand->names;
    int code = MPI_SUCCESS;

    if (!operand->blocks || operand->shape == SHAPE_NONE)
        return code;
    if (operand->shape >= SHAPE_UNEVEN)
        code = argument_pointer(operand->counts.values, words->buffer.count);
    if (operand->shape >= SHAPE_UNEVEN && code == MPI_SUCCESS)
        code = argument_pointer(operand->displs.values, words->displs);
    if (operand->shape == SHAPE_TYPED && code == MPI_SUCCESS)
        code = argument_pointer(operand->types, words->buffer.type);
    for (size_t i = 0; i < types_of(operand) && code == MPI_SUCCESS; i++)
        plan_hold(plan, operand->types ? object_find(KIND_DATATYPE, HANDLE_VALUE(operand->types[i])) : operand->type);
    return code;
}

/* The plan has to be cleared whatever this returns. */
static int make(plan_t *plan, const collective_t *collective, void *room)
{
    plan->count = plan->held_count = 0;
    plan->label = goes_by_edges(collective) || collective->kind == COLLECTIVE_ALLTOALLW ? collective->kind + 1 : 0;
    plan->own = plan->partial = NULL;
    plan->reduces = false;
    plan->room = room;
    plan->held = plan_take(plan, held_most(collective), sizeof *plan->held);
    int code = take_operand(plan, &collective->send);
    if (code == MPI_SUCCESS)
        code = take_operand(plan, &collective->receive);
    if (code != MPI_SUCCESS)
        return code;
    return (collective->op ? plan_reduction : goes_by_edges(collective) ? plan_exchange : plan_move)(plan, collective);
}

static void clear(plan_t *plan)
{
    if (plan->own)
        comm_group_release(plan->own);
    if (plan->reduces)
        reducer_clear(&plan->reducer);
    free(plan->partial);
    for (size_t i = 0; i < plan->held_count; i++)
        object_release(plan->held[i]);
}

/* Blocks, unless there is a request. */
static int start(plan_t *plan, comm_group_t *group, request_t *request)
{
    int code = plan->reduces ? reducer_open(&plan->reducer) : MPI_SUCCESS;

    if (code != MPI_SUCCESS)
        return code;
    for (comm_call_t *call = plan->calls; call < plan->calls + plan->count && code == MPI_SUCCESS; call++) {
        if (plan->reduces) {
            call->type = plan->reducer.type;
            call->op = plan->reducer.native;
        }
        code =
            error_check(request ? comm_icollective(group, call, request_add(request)) : comm_collective(group, call));
    }
    if (plan->reduces)
        reducer_close(&plan->reducer);
    return code;
}

/* ---- The three forms ---- */

static int run_blocking(const collective_t *collective)
{
    _Alignas(max_align_t) char stack[STACK_ROOM];
    const size_t size = plan_room(collective);
    void *heap = size > sizeof stack ? malloc(size) : NULL;
    plan_t plan;

    if (size > sizeof stack && !heap)
        return error_no_memory();
    int code = make(&plan, collective, heap ? heap : stack);
    if (code == MPI_SUCCESS)
        code = start(&plan, collective->comm->native, NULL);
    clear(&plan);
    free(heap);
    return code;
}

static int start_request(request_t *request)
{
    plan_t *plan = request->state;

    return start(plan, plan->own ? plan->own : request->comm->twin.group, request);
}

/* These two are for a call that comes while the communicator's twin is being made, or earlier ones wait for that. */

static int take_ticket(request_t *request)
{
    ((plan_t *)request->state)->ticket = request->comm->twin.tickets++;
    return MPI_SUCCESS;
}

static int start_in_turn(request_t *request)
{
    plan_t *plan = request->state;
    comm_group_t *group;

    if (plan->started)
        return MPI_SUCCESS;
    int code = twin_await(request->comm, plan->ticket, &group);
    if (code == MPI_SUCCESS && !group)
        return REQUEST_LATER;
    plan->started = true;
    if (code == MPI_SUCCESS)
        code = start(plan, group, request);
    request->comm->twin.served++;
    return code;
}

static int clear_request(request_t *request)
{
    clear(request->state);
    return MPI_SUCCESS;
}

/* A group's calls match by their order, and persistent ones may be started in any. So each has a group to itself. */
static int make_own_group(plan_t *plan, const collective_t *collective)
{
    char name[2 * MPI_MAX_OBJECT_NAME];
    const int code = error_check(comm_group_dup(collective->comm->native, &plan->own));

    if (code != MPI_SUCCESS)
        return code;
    layer_lock();
    snprintf(name, sizeof name, "the request from %s_init on %s", kinds[collective->kind].name,
             collective->comm->name[0] ? collective->comm->name : "a communicator");
    layer_unlock();
    return error_check(comm_group_set_name(plan->own, name));
}

int collective_run(collective_t *collective, form_t form)
{
    static const request_class_t class = {.name = "a collective", .start = start_request, .clear = clear_request};
    static const request_class_t waiting = {.name = "a nonblocking collective, which not all ranks have started",
                                            .start = take_ticket,
                                            .advance = start_in_turn,
                                            .clear = clear_request};
    int code = cast(collective);

    if (code != MPI_SUCCESS)
        return code;
    if (form.kind == FORM_BLOCKING)
        return run_blocking(collective);
    const bool waits = form.kind == FORM_NONBLOCKING && !twin_if_ready(&collective->comm->twin);
    request_t *request =
        request_create(waits ? &waiting : &class, collective->comm, PLAN_CALLS, sizeof(plan_t) + plan_room(collective));
    if (!request)
        return error_no_memory();
    plan_t *plan = request->state;
    code = make(plan, collective, plan + 1);
    if (code == MPI_SUCCESS && form.kind == FORM_PERSISTENT)
        code = make_own_group(plan, collective);
    if (code == MPI_SUCCESS)
        return request_submit(request, form, NULL);
    request_drop(request);
    return code;
}
