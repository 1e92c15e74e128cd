/* One large message, striped over every lane to its receiver, and what each lane carried.
 *
 *     COMM_LANES=lo=3,lo=1 commrun -n 2 lanes
 *
 * gives two TCP lanes on one host, with weights pinned at 3 to 1. */
#include "check.h"

enum {
    COUNT = 8 << 20,
    MAX_LANES = 8
};

static uint32_t data[COUNT];

static void print_lanes(comm_group_t *world, int peer)
{
    comm_lane_info_t lanes[MAX_LANES];
    size_t count;
    check(comm_lanes(world, peer, MAX_LANES, lanes, &count));
    require(count <= MAX_LANES, "there are more lanes than expected");

    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += (double)lanes[i].bytes_sent;
    printf("lanes: %zu MiB sent to rank %d\n", sizeof data >> 20, peer);
    for (size_t i = 0; i < count; i++)
        printf("  lane %zu (%s): weight %5.1f%%, share %5.1f%%\n", i, lanes[i].name,
               100.0 * lanes[i].weight / (1 << COMM_WEIGHT_SHIFT), 100.0 * (double)lanes[i].bytes_sent / total);
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int last = comm_size(world) - 1;
    require(last > 0, "lanes needs two ranks: start it with commrun -n 2");

    if (rank == 0) {
        for (uint32_t i = 0; i < COUNT; i++)
            data[i] = i;
        check(comm_send(world, last, 0, data, sizeof data));
        check(comm_recv(world, last, 0, NULL, 0, NULL));
        print_lanes(world, last);
        check(comm_send(world, last, 0, NULL, 0));
    } else if (rank == last) {
        check(comm_recv(world, 0, 0, data, sizeof data, NULL));
        for (uint32_t i = 0; i < COUNT; i++)
            require(data[i] == i, "the message arrived with the wrong contents");
        /* Confirm, and stay until the sender has looked: lanes close when a rank leaves. */
        check(comm_sendrecv(world, 0, 0, NULL, 0, 0, 0, NULL, 0, NULL));
    }

    check(comm_finalize(context));
    return 0;
}
