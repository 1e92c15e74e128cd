/* The lives of the ranks, and their launcher. */
#include "sim/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/peer/leave.h"

uint64_t sim_draw(uint64_t *state, uint64_t bound)
{
    *state = hash_mix(*state, 0);
    return bound ? *state % bound : 0;
}

uint64_t sim_below(sim_t *sim, uint64_t bound)
{
    return sim_draw(&sim->random, bound);
}

uint64_t sim_random(sim_t *sim)
{
    return sim_below(sim, UINT64_MAX);
}

void sim_abort(const char *format, ...)
{
    char line[2 * ERROR_LINE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "simulator: %s\n", line);
    abort();
}

void *sim_alloc(size_t size)
{
    void *memory = calloc(1, size);

    SIM_REQUIRE(memory, "out of memory");
    return memory;
}

void pile_push(pile_t *pile, void *item)
{
    if ((pile->count & (pile->count - 1)) == 0) {
        pile->items = reallocarray(pile->items, 2 * pile->count + 1, sizeof *pile->items);
        SIM_REQUIRE(pile->items, "out of memory");
    }
    pile->items[pile->count++] = item;
}

static int node_id(const sim_config_t *config, int rank)
{
    return config->nodes ? config->nodes[rank] : rank / config->per_node;
}

static node_t *node_get(sim_t *sim, int id)
{
    const sim_config_t *config = &sim->config;
    node_t *node = map_get(&sim->nodes, (uint64_t)id);

    if (node)
        return node;
    node = sim_alloc(sizeof *node);
    node->id = id;
    if (config->nodes)
        for (int rank = 0; rank < config->ranks; rank++)
            node->ranks += config->nodes[rank] == id;
    else
        node->ranks = MIN(config->per_node, config->ranks - id * config->per_node);
    for (int rail = 0; rail < LIMIT_LANES; rail++)
        list_init(&node->ports[rail].pipes);
    SIM_REQUIRE(map_put(&sim->nodes, (uint64_t)id, node), "out of memory");
    return node;
}

static rank_t *rank_get(sim_t *sim, int number);

static rank_t *rank_of(bootstrap_t *bootstrap)
{
    return CONTAINER_OF(bootstrap, rank_t, bootstrap);
}

static comm_status_t lookup(bootstrap_t *bootstrap, int number, bool wait, void **address, size_t *length)
{
    sim_t *sim = rank_of(bootstrap)->sim;
    const rank_t *rank = rank_get(sim, number);
    /* Each pair has its own delay, which runs from the asker's first lookup of anyone. */
    const nanos_t delay = hash_mix(hash_mix(sim->config.seed, bootstrap->rank), number) % (sim->config.lookup_time + 1);
    nanos_t *first = &rank_of(bootstrap)->first_lookup;

    if (!wait && !*first)
        *first = sim->now;
    if (!wait && number != bootstrap->rank && sim->now < *first + delay)
        return COMM_PENDING;
    *address = malloc(rank->address_length);
    if (!*address)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for an address");
    memcpy(*address, rank->address, rank->address_length);
    *length = rank->address_length;
    return COMM_OK;
}

static uint64_t node_of(bootstrap_t *bootstrap, int rank)
{
    return (uint64_t)node_id(&rank_of(bootstrap)->sim->config, rank) + 1;
}

static int next_death(bootstrap_t *bootstrap)
{
    rank_t *rank = rank_of(bootstrap);
    const pile_t *deaths = &rank->sim->deaths;

    if (rank->deaths_heard == deaths->count)
        return -1;
    return ((const rank_t *)deaths->items[rank->deaths_heard++])->bootstrap.rank;
}

/* The engine calls no other. */
static const bootstrap_ops_t bootstrap_ops = {.lookup = lookup, .node_of = node_of, .next_death = next_death};

static nanos_t read_clock(void *sim)
{
    return sim_now(sim);
}

rank_t *rank_find(const sim_t *sim, int rank)
{
    return map_get(&sim->rank_map, (uint64_t)rank);
}

/* Finds the rank, or takes it as far as its address. */
static rank_t *rank_get(sim_t *sim, int number)
{
    const sim_config_t *config = &sim->config;
    rank_t *rank = rank_find(sim, number);
    char address[ADDRESS_MAX];

    if (rank)
        return rank;
    SIM_REQUIRE(number >= 0 && number < config->ranks, "there is no rank %d", number);
    rank = sim_alloc(sizeof *rank);
    rank->sim = sim;
    rank->node = node_get(sim, node_id(config, number));
    rank->wake_at = NEVER;
    rank->bootstrap =
        (bootstrap_t){.ops = &bootstrap_ops, .rank = number, .size = config->ranks, .local_size = rank->node->ranks};
    rank->host = (host_t){&sim_host_ops,
                          (uint64_t)rank->node->id + 1,
                          (uint64_t)number + 1,
                          config->segment_max,
                          {.stamp = (uint64_t)number + 1}};
    SIM_REQUIRE(map_put(&sim->rank_map, (uint64_t)number, rank), "out of memory");
    pile_push(&sim->ranks, rank);

    engine_params_t params = {.settings = config->settings,
                              .bootstrap = &rank->bootstrap,
                              .host = &rank->host,
                              .clock = read_clock,
                              .clock_arg = sim,
                              .ring_size = config->ring_size};
    for (size_t i = 0; i < COUNT_OF(params.random); i++)
        params.random[i] = sim_random(sim);
    SIM_REQUIRE(engine_init(&rank->engine, &params) == COMM_OK, "engine_init: %s", comm_last_error());
    for (int rail = 0; sim->networked && rail < config->rails; rail++)
        if (!config->node_rails || config->node_rails[rank->node->id] >> rail & 1)
            SIM_REQUIRE(engine_add_device(&rank->engine, network_add_device(rank, rail)) == COMM_OK, "links_add: %s",
                        comm_last_error());
    rank->address_length = peers_pack_address(&rank->engine.peers, address);
    rank->address = memcpy(sim_alloc(rank->address_length), address, rank->address_length);
    return rank;
}

void rank_end(rank_t *rank)
{
    rank->state = RANK_GONE;
    engine_destroy(&rank->engine);
    network_bury(rank);
}

sim_config_t sim_config(uint64_t seed, int ranks, int per_node)
{
    sim_config_t config = {.seed = seed, .ranks = ranks, .per_node = per_node, .rails = 1, .ring_size = 64 * KIB};

    for (int rail = 0; rail < LIMIT_LANES; rail++)
        config.rail[rail] = (sim_rail_t){.rate = 10000 * SIM_MBIT, .delay = 20 * MICROSECOND, .jitter = MICROSECOND};
    config.segment_max = SIZE_MAX;
    settings_defaults(&config.settings);
    config.settings.log = getenv("COMMTEST_LOG") ? LOG_DEBUG : LOG_NONE;
    return config;
}

sim_t *sim_create(const sim_config_t *config)
{
    sim_t *sim = sim_alloc(sizeof *sim);
    const lane_choices_t *lanes = &config->settings.lanes;
    const int count = config->present ? config->present_count : config->ranks;

    sim->config = *config;
    sim->now = SECOND;
    sim->random = hash_mix(config->seed, 1);
    sim->networked = node_get(sim, node_id(config, 0))->ranks < config->ranks || !(lanes->automatic || lanes->shm);
    for (int i = 0; i < count; i++)
        rank_get(sim, config->present ? config->present[i] : i)->state = RANK_RUNNING;
    for (int i = 0; i < count; i++) {
        rank_t *rank = sim->ranks.items[i];

        SIM_REQUIRE(engine_start(&rank->engine) == COMM_OK, "engine_start: %s", comm_last_error());
        rank_wake(rank);
    }
    return sim;
}

void sim_destroy(sim_t *sim)
{
    size_t cursor = 0;

    for (size_t i = 0; i < sim->ranks.count; i++) {
        rank_t *rank = sim->ranks.items[i];

        if (rank->state != RANK_GONE) {
            rank->state = RANK_GONE;
            engine_destroy(&rank->engine);
        }
    }
    SIM_REQUIRE(map_count(&sim->segments) == 0, "%zu segments were never detached", map_count(&sim->segments));
    network_destroy(sim);
    cards_destroy(sim);
    for (size_t i = 0; i < sim->ranks.count; i++) {
        free(((rank_t *)sim->ranks.items[i])->address);
        free(sim->ranks.items[i]);
    }
    for (node_t *node; (node = map_next(&sim->nodes, &cursor));)
        free(node);
    map_destroy(&sim->rank_map);
    map_destroy(&sim->nodes);
    map_destroy(&sim->segments);
    free(sim->ranks.items);
    free(sim->runnable.items);
    free(sim->deaths.items);
    free(sim->events);
    free(sim);
}

static rank_t *rank_present(const sim_t *sim, int number)
{
    rank_t *rank = rank_find(sim, number);

    SIM_REQUIRE(rank && rank->state != RANK_ABSENT, "rank %d is not present", number);
    return rank;
}

const engine_t *sim_peek(const sim_t *sim, int rank)
{
    return &rank_present(sim, rank)->engine;
}

engine_t *sim_engine(sim_t *sim, int rank)
{
    rank_t *self = rank_present(sim, rank);

    SIM_REQUIRE(self->state != RANK_GONE, "rank %d has finalized", rank);
    rank_wake(self);
    return &self->engine;
}

comm_group_t *sim_world(sim_t *sim, int rank)
{
    return sim_engine(sim, rank)->groups.world;
}

bool sim_alive(const sim_t *sim, int number)
{
    const rank_t *rank = rank_find(sim, number);

    return rank && rank->state != RANK_ABSENT && !rank_dead(rank);
}

static void report_death(sim_t *sim, void *rank)
{
    pile_push(&sim->deaths, rank);
}

void sim_kill(sim_t *sim, int rank)
{
    rank_t *self = rank_present(sim, rank);

    if (rank_dead(self))
        return;
    /* Destroying the engine now would tidy up shared memory, which a killed process does not. */
    self->state = RANK_KILLED;
    network_bury(self);
    if (sim->config.report_deaths)
        sim_schedule(sim, sim->now + sim_below(sim, 20 * MILLISECOND), report_death, self);
}

void sim_pause(sim_t *sim, int rank)
{
    rank_present(sim, rank)->paused = true;
}

void sim_resume(sim_t *sim, int rank)
{
    rank_t *self = rank_present(sim, rank);

    self->paused = false;
    network_resume(self);
    rank_wake(self);
}

void sim_leave(sim_t *sim, int rank)
{
    rank_t *self = rank_present(sim, rank);

    if (self->state != RANK_RUNNING)
        return;
    self->state = RANK_LEAVING;
    engine_leave(sim_engine(sim, rank));
}

static bool all_left(void *arg)
{
    const sim_t *sim = arg;

    for (size_t i = 0; i < sim->ranks.count; i++)
        if (((const rank_t *)sim->ranks.items[i])->state == RANK_LEAVING)
            return false;
    return true;
}

bool sim_finalize(sim_t *sim, nanos_t limit)
{
    for (size_t i = 0; i < sim->ranks.count; i++) {
        const int number = ((const rank_t *)sim->ranks.items[i])->bootstrap.rank;

        if (sim_alive(sim, number)) {
            sim_resume(sim, number);
            sim_leave(sim, number);
        }
    }
    return sim_run_until(sim, all_left, sim, limit);
}
