/* The simulated node. A doorbell is its rank plus one. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sim/world.h"

typedef struct {
    segment_t segment;
    const rank_t *creator; /* NULL once it has detached */
    size_t references;
} shared_t;

static rank_t *rank_of(host_t *host)
{
    return CONTAINER_OF(host, rank_t, host);
}

static comm_status_t create(host_t *host, size_t length, bool sparse, segment_t *segment)
{
    sim_t *sim = rank_of(host)->sim;
    void *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    (void)sparse;
    if (base == MAP_FAILED)
        return error_set(COMM_ERR_NO_MEMORY, "no room for a segment of %zu bytes", length);
    madvise(base, length, MADV_NOHUGEPAGE);
    *segment = (segment_t){.base = base, .length = length, .name = ++sim->serial};

    shared_t *shared = sim_alloc(sizeof *shared);
    *shared = (shared_t){.segment = *segment, .creator = rank_of(host), .references = 1};
    SIM_REQUIRE(map_put(&sim->segments, segment->name, shared), "out of memory");
    return COMM_OK;
}

static comm_status_t attach(host_t *host, uint64_t name, segment_t *segment)
{
    shared_t *shared = map_get(&rank_of(host)->sim->segments, name);

    /* A killed rank keeps its references until the simulation ends. */
    if (!shared || (shared->references == 1 && shared->creator && rank_dead(shared->creator)))
        return error_set(COMM_ERR_PEER_FAILED, "the segment is gone");
    if (shared->segment.length > host->segment_max)
        return error_set(COMM_ERR_UNREACHABLE, "the segment is too long to share");
    shared->references++;
    *segment = shared->segment;
    return COMM_OK;
}

static void narrow(host_t *host, segment_t *segment, size_t offset, size_t length)
{
    (void)host;
    SIM_REQUIRE((offset | length) % HOST_PAGE == 0 && offset + length <= segment->length, "narrowed to a bad range");
    segment->base = (char *)segment->base + offset;
    segment->length = length;
}

static void detach(host_t *host, segment_t *segment)
{
    sim_t *sim = rank_of(host)->sim;
    shared_t *shared = map_get(&sim->segments, segment->name);

    SIM_REQUIRE(shared, "a segment was detached twice");
    if (shared->creator == rank_of(host))
        shared->creator = NULL;
    if (--shared->references)
        return;
    munmap(shared->segment.base, shared->segment.length);
    map_remove(&sim->segments, shared->segment.name);
    free(shared);
}

static void discard(host_t *host, void *pages, size_t length)
{
    (void)host;
    SIM_REQUIRE(madvise(pages, length, MADV_DONTNEED) == 0, "discard was not given whole pages");
}

static bool alive(host_t *host, uint64_t doorbell)
{
    const rank_t *owner = rank_find(rank_of(host)->sim, (int)(doorbell - 1));

    return owner && owner->node == rank_of(host)->node && !rank_dead(owner);
}

static void ring(host_t *host, uint64_t doorbell)
{
    if (alive(host, doorbell))
        rank_wake(rank_find(rank_of(host)->sim, (int)(doorbell - 1)));
}

static comm_status_t read_process(host_t *host, const process_t *process, uint64_t address, void *to, size_t length)
{
    sim_t *sim = rank_of(host)->sim;

    if (sim->config.reads_forbidden || !alive(host, process->stamp)) {
        memset(to, 0xdd, length);
        return COMM_ERR_ACCESS;
    }
    memcpy(to, (const void *)(uintptr_t)address, length); // NOLINT(performance-no-int-to-ptr)
    return COMM_OK;
}

static bool held(host_t *host, const process_t *process)
{
    (void)host, (void)process;
    return false;
}

const host_ops_t sim_host_ops = {create, attach, narrow, detach, discard, ring, alive, read_process, held};
