/* The choice of RDMA ports, on sysfs trees made here. */
#include "transport/os/nic.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define ANY_CPU (-1)

static char root[] = "/tmp/comm-sysfs-XXXXXX";

/* Makes the folders that lead to it. */
static const char *make_path(const char *folder, const char *name)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s/%s", root, folder, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

static void put(const char *folder, const char *name, const char *text)
{
    FILE *file = fopen(make_path(folder, name), "w");

    cr_assert(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

static void put_card(const char *card, const char *name, const char *text)
{
    char folder[64];

    snprintf(folder, sizeof folder, "class/infiniband/%s", card);
    put(folder, name, text);
}

static void add_card(const char *card, const char *rate, const char *node)
{
    put_card(card, "ports/1/state", "4: ACTIVE");
    put_card(card, "ports/1/link_layer", "InfiniBand");
    put_card(card, "ports/1/rate", rate);
    put_card(card, "device/numa_node", node);
}

/* Three NUMA nodes, numbered with a gap. Node 1 is nearer to node 0 than node 8 is. */
static void set_up(void)
{
    cr_assert(mkdtemp(root));
    put("devices/system/node", "online", "0-1,8");
    put("devices/system/node/node0", "cpulist", "0-3,12-15");
    put("devices/system/node/node0", "distance", "10 12 32");
    put("devices/system/node/node1", "cpulist", "4-7");
    put("devices/system/node/node1", "distance", "12 10 32");
    put("devices/system/node/node8", "cpulist", "8,9,10-11");
    put("devices/system/node/node8", "distance", "32 32 10");
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void tear_down(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(nic, .init = set_up, .fini = tear_down, .timeout = 60);

static nic_list_t read_ports(int cpu)
{
    nic_list_t nics = {0};
    cpu_set_t cpus;

    memset(&cpus, cpu == ANY_CPU ? 0xff : 0, sizeof cpus);
    if (cpu != ANY_CPU)
        CPU_SET(cpu, &cpus);
    cr_assert(nic_list_add_rdma(&nics, root, &cpus) == COMM_OK);
    return nics;
}

/* The ports that a rank on that processor takes, as in "a:1 b:1". */
static const char *choice(int cpu, size_t wanted, int local_rank)
{
    static char names[256];
    nic_list_t nics = read_ports(cpu);

    nic_list_order(&nics, wanted, local_rank);
    names[0] = '\0';
    for (size_t i = 0; i < MIN(wanted, nics.count); i++)
        text_append(names, sizeof names, "%s%s", i ? " " : "", nics.items[i].name);
    free(nics.items);
    return names;
}

Test(nic, a_fast_port_beats_a_near_one)
{
    add_card("near", "25 Gb/sec (1X EDR)", "0");
    add_card("old", "2.5 Gb/sec (1X SDR)", "0");
    add_card("wide", "200 Gb/sec (4X HDR)", "8");
    cr_assert_str_eq(choice(0, 3, 0), "wide:1 near:1 old:1");
    for (int rank = 0; rank < 4; rank++)
        cr_assert_str_eq(choice(0, 1, rank), "wide:1");
}

Test(nic, among_equally_fast_ports_the_nearest_comes_first)
{
    add_card("a", "100 Gb/sec (4X EDR)", "-1");
    add_card("b", "100 Gb/sec (4X EDR)", "8");
    add_card("c", "100 Gb/sec (4X EDR)", "1");
    add_card("d", "100 Gb/sec (4X EDR)", "0");
    cr_assert_str_eq(choice(13, 4, 0), "d:1 c:1 b:1 a:1");
    cr_assert_str_eq(choice(7, 2, 0), "c:1 d:1");
    cr_assert_str_eq(choice(9, 1, 0), "b:1");
}

Test(nic, a_narrow_slot_limits_the_rate_and_an_unknown_one_does_not)
{
    add_card("starved", "200 Gb/sec (4X HDR)", "0");
    put_card("starved", "device/current_link_speed", "8.0 GT/s PCIe");
    put_card("starved", "device/current_link_width", "8");
    add_card("virtual", "100 Gb/sec (4X EDR)", "8");
    put_card("virtual", "device/current_link_speed", "Unknown");
    put_card("virtual", "device/current_link_width", "255");
    cr_assert_str_eq(choice(0, 2, 0), "virtual:1 starved:1");
}

Test(nic, ports_that_are_down_are_left_out_and_missing_files_do_no_harm)
{
    add_card("down", "400 Gb/sec (4X NDR)", "0");
    put_card("down", "ports/1/state", "1: DOWN");
    put_card("down", "ports/2/state", "4: ACTIVE");
    put_card("down", "ports/2/link_layer", "Ethernet");
    add_card("garbled", "fast", "77");
    add_card("plain", "10 Gb/sec (4X SDR)", "0");
    cr_assert(symlink("../../bus/pci/drivers/efa", make_path("class/infiniband/plain/device", "driver")) == 0);
    cr_assert_str_eq(choice(0, 4, 0), "plain:1 down:2 garbled:1");

    const nic_list_t nics = read_ports(0);
    cr_assert(nic_list_find(&nics, "down:2")->fabric == FABRIC_ROCE);
    cr_assert_str_eq(nic_list_find(&nics, "plain:1")->driver, "efa");
    free(nics.items);
}

/* Ranks 0, stride, 2 * stride, ... on that processor use each of the cards 0 to count - 1 equally often. */
static void expect_even_use(int cpu, size_t wanted, int stride, int ranks, int count)
{
    int uses[8] = {0};

    for (int i = 0; i < ranks; i++)
        for (const char *name = choice(cpu, wanted, i * stride); (name = strstr(name, "card")); name++)
            uses[name[4] - '0']++;
    for (int card = 0; card < count; card++)
        cr_assert(uses[card] > 0 && uses[card] == uses[0], "card%d has %d ranks", card, uses[card]);
    for (int card = count; card < 8; card++)
        cr_assert(uses[card] == 0);
}

Test(nic, the_ranks_of_a_node_spread_over_equal_ports)
{
    for (int card = 0; card < 8; card++)
        add_card((char[]){'c', 'a', 'r', 'd', (char)('0' + card), 0}, "200 Gb/sec (4X HDR)", card < 4 ? "0" : "8");
    expect_even_use(ANY_CPU, 2, 1, 4, 8);
    expect_even_use(0, 2, 1, 2, 4);
    for (int stride = 1; stride <= 8; stride *= 2) {
        expect_even_use(0, 2, stride, 8, 4);
        expect_even_use(0, 1, stride, 16, 4);
    }
}

Test(nic, every_rank_takes_the_best_port_and_they_spread_over_the_next)
{
    add_card("best", "400 Gb/sec (4X NDR)", "0");
    for (int card = 0; card < 3; card++)
        add_card((char[]){'c', 'a', 'r', 'd', (char)('0' + card), 0}, "200 Gb/sec (4X HDR)", "0");
    for (int rank = 0; rank < 6; rank++)
        cr_assert(strncmp(choice(0, 2, rank), "best:1 ", 7) == 0);
    expect_even_use(0, 2, 1, 3, 3);
    put_card("best", "ports/1/state", "1: DOWN");
    expect_even_use(0, 2, 1, 3, 3);
}
