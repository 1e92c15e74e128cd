/*
 * Who tests whom, and when. Rank 0 gives the orders and collects the results, by messages alone, since a collective
 * would fail for all if one host were out of reach.
 */
#include "check.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NO_PEER = -1
};

typedef struct {
    comm_group_t *world;
    int size;
    check_host_t *names; /* by rank */
    int host_count, most_ranks;
    int *first;      /* by host: its lowest rank */
    int *next;       /* by rank: the next one on its host, or NO_PEER */
    int *rank_count; /* by host */
    int *peers;      /* by rank, for the step at hand */
    check_result_t *results;
    size_t result_count, result_capacity;
} plan_t;

static check_result_t *add_result(plan_t *plan)
{
    if (plan->result_count == plan->result_capacity) {
        plan->result_capacity = 2 * plan->result_capacity + 16;

        check_result_t *results = check_allocate(plan->result_capacity, sizeof *results);
        if (plan->results)
            memcpy(results, plan->results, plan->result_count * sizeof *results);
        free(plan->results);
        plan->results = results;
    }
    return &plan->results[plan->result_count++];
}

static void note_lost(plan_t *plan, int rank)
{
    check_result_t *result = add_result(plan);

    *result = (check_result_t){.rank = 0, .peer = rank};
    snprintf(result->fault, sizeof result->fault, "%s", comm_last_error());
}

static void add_to_host(plan_t *plan, int rank, bool alone)
{
    int host = alone ? plan->host_count : 0;

    while (host < plan->host_count && strcmp(plan->names[plan->first[host]].name, plan->names[rank].name) != 0)
        host++;
    if (host == plan->host_count)
        plan->first[plan->host_count++] = NO_PEER;

    int *link = &plan->first[host];
    while (*link != NO_PEER)
        link = &plan->next[*link];
    *link = rank;
    plan->next[rank] = NO_PEER;
    if (++plan->rank_count[host] > plan->most_ranks)
        plan->most_ranks = plan->rank_count[host];
}

/* A rank that does not answer is left out. On a single host, its first two ranks stand in for two hosts. */
static void find_hosts(plan_t *plan)
{
    add_to_host(plan, 0, false);
    for (int rank = 1; rank < plan->size; rank++) {
        if (comm_recv(plan->world, rank, CHECK_TAG_CONTROL, &plan->names[rank], sizeof *plan->names, NULL) == COMM_OK) {
            add_to_host(plan, rank, false);
        } else {
            note_lost(plan, rank);
            snprintf(plan->names[rank].name, sizeof plan->names[rank].name, "an unknown host");
        }
    }
    if (plan->host_count == 1 && plan->next[0] != NO_PEER) {
        const int second = plan->next[0];

        plan->host_count = plan->most_ranks = plan->rank_count[0] = 0;
        add_to_host(plan, 0, true);
        add_to_host(plan, second, true);
    }
}

static int rank_on(const plan_t *plan, int host, int turn)
{
    int rank = plan->first[host];

    for (turn %= plan->rank_count[host]; turn > 0; turn--)
        rank = plan->next[rank];
    return rank;
}

/* In each round, hosts whose numbers add up to it meet, so every pair does once and no host is in two tests. The
 * ranks of a host may have different devices, so they take turns. */
static void run_step(plan_t *plan, int round, int turn)
{
    for (int rank = 0; rank < plan->size; rank++)
        plan->peers[rank] = NO_PEER;
    for (int host = 0; host < plan->host_count; host++) {
        const int other = (round + plan->host_count - host) % plan->host_count;

        if (other != host && (turn < plan->rank_count[host] || turn < plan->rank_count[other]))
            plan->peers[rank_on(plan, host, turn)] = rank_on(plan, other, turn);
    }
    /* If an order cannot be sent, the receive of its result fails too. */
    for (int rank = 1; rank < plan->size; rank++)
        if (plan->peers[rank] != NO_PEER)
            (void)comm_send(plan->world, rank, CHECK_TAG_CONTROL, &plan->peers[rank], sizeof *plan->peers);
    if (plan->peers[0] != NO_PEER)
        *add_result(plan) = check_pair(plan->world, plan->peers[0]);
    for (int rank = 1; rank < plan->size; rank++) {
        check_result_t result;

        if (plan->peers[rank] == NO_PEER)
            continue;
        if (comm_recv(plan->world, rank, CHECK_TAG_CONTROL, &result, sizeof result, NULL) == COMM_OK)
            *add_result(plan) = result;
        else
            note_lost(plan, rank);
    }
}

static int lead(comm_group_t *world, const check_host_t *own)
{
    const size_t size = (size_t)comm_size(world);
    int *numbers = check_allocate(4 * size, sizeof *numbers);
    plan_t plan = {.world = world,
                   .size = (int)size,
                   .names = check_allocate(size, sizeof *plan.names),
                   .first = numbers,
                   .next = numbers + size,
                   .rank_count = numbers + 2 * size,
                   .peers = numbers + 3 * size};

    plan.names[0] = *own;
    find_hosts(&plan);
    for (int round = 0; round < plan.host_count; round++)
        for (int turn = 0; turn < plan.most_ranks; turn++)
            run_step(&plan, round, turn);

    const int status = check_report(stdout, plan.names, plan.results, plan.result_count);
    fflush(stdout);
    for (int rank = 1; rank < plan.size; rank++)
        (void)comm_send(world, rank, CHECK_TAG_CONTROL, &(int){NO_PEER}, sizeof(int));
    free(plan.results);
    free(plan.names);
    free(numbers);
    return status;
}

/* It ends with success even when rank 0 is out of reach, or the launcher would end the job before the report. */
static int follow(comm_group_t *world, const check_host_t *own)
{
    comm_status_t status = comm_send(world, 0, CHECK_TAG_CONTROL, own, sizeof *own);

    while (status == COMM_OK) {
        int peer;

        status = comm_recv(world, 0, CHECK_TAG_CONTROL, &peer, sizeof peer, NULL);
        if (status != COMM_OK || peer == NO_PEER)
            break;

        const check_result_t result = check_pair(world, peer);
        status = comm_send(world, 0, CHECK_TAG_CONTROL, &result, sizeof result);
    }
    if (status != COMM_OK)
        fprintf(stderr, "comm-info: rank %d is on %s, and cannot report: %s\n", comm_rank(world), own->name,
                comm_last_error());
    return CHECK_PASSED;
}

int check_main(void)
{
    comm_context_t *context;
    check_host_t own = {""};
    int status = CHECK_FAULT;

    gethostname(own.name, sizeof own.name - 1);
    if (comm_init(NULL, &context) != COMM_OK) {
        fprintf(stderr, "comm-info: on %s: %s\n", own.name, comm_last_error());
        return CHECK_FAULT;
    }

    comm_group_t *world = comm_world(context);
    if (comm_size(world) == 1)
        fputs("comm-info: check needs two ranks or more; start it with a launcher, one rank on each host\n", stderr);
    else
        status = comm_rank(world) == 0 ? lead(world, &own) : follow(world, &own);
    /* This fails when a peer has, which the report has said already. */
    (void)comm_finalize(context);
    return status;
}
