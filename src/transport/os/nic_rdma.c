/* RDMA ports as sysfs describes them, and their order of preference. */
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/os/nic.h"

enum {
    ATTRIBUTE_MAX = 4096, /* a sysfs file has at most a page */
    PORT_ACTIVE = 4
};

/* The first line of a file, or "" if there is none. */
PRINTF(2, 3) static char *read_line(char line[ATTRIBUTE_MAX], const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, ATTRIBUTE_MAX, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

/* Reads a number such as 2.5 in thousandths. strtod would depend on the program's locale. */
static uint32_t parse_thousandths(const char *text)
{
    char *end;
    const unsigned long whole = strtoul(text, &end, 10);
    const bool has_tenths = end[0] == '.' && end[1] >= '0' && end[1] <= '9';

    return (uint32_t)MIN(whole, 100000UL) * 1000 + (has_tenths ? (uint32_t)(end[1] - '0') * 100 : 0);
}

/* The port's own rate, unless its PCIe slot is slower. */
static uint32_t read_rate(const char *port)
{
    char line[ATTRIBUTE_MAX];
    const uint32_t rate = parse_thousandths(read_line(line, "%s/rate", port));
    const uint32_t transfers = parse_thousandths(read_line(line, "%s/../../device/current_link_speed", port));
    const unsigned long width = strtoul(read_line(line, "%s/../../device/current_link_width", port), NULL, 10);
    /* Before 8 GT/s, PCIe spends 10 bits on a byte. A virtual function gives no width, or 255. */
    const uint64_t slot = width <= 32 ? (transfers < 8000 ? transfers / 10 * 8 : transfers) * width : 0;

    return slot ? (uint32_t)MIN(rate, slot) : rate;
}

/* Whether a list such as 0-3,8 names one of `cpus`. */
static bool lists_any(const char *list, const cpu_set_t *cpus)
{
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const unsigned long first = strtoul(list, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, cpus))
                return true;
    }
    return false;
}

/* The least NUMA distance from the port to one of `cpus`. A node's distances are a row, with a column for each online
 * node in the order of their numbers, which may have gaps. */
static uint32_t read_distance(const char *sysfs, const char *port, const cpu_set_t *cpus)
{
    char line[ATTRIBUTE_MAX], row[ATTRIBUTE_MAX], online[ATTRIBUTE_MAX];
    const char *home = read_line(line, "%s/../../device/numa_node", port);
    char *column =
        read_line(row, "%s/devices/system/node/node%ld/distance", sysfs, *home ? strtol(home, NULL, 10) : -1);
    uint32_t least = UINT32_MAX;
    cpu_set_t node;

    read_line(online, "%s/devices/system/node/online", sysfs);
    for (size_t number = 0; *column >= ' ' && number < CPU_SETSIZE; number++) {
        CPU_ZERO(&node);
        CPU_SET(number, &node);
        if (!lists_any(online, &node))
            continue;

        const uint32_t distance = (uint32_t)strtoul(column, &column, 10);
        if (lists_any(read_line(line, "%s/devices/system/node/node%zu/cpulist", sysfs, number), cpus))
            least = MIN(least, distance);
    }
    return least;
}

static void read_driver(const char *port, nic_t *nic)
{
    char path[PATH_MAX], target[PATH_MAX] = "";

    snprintf(path, sizeof path, "%s/../../device/driver", port);
    if (readlink(path, target, sizeof target - 1) > 0)
        snprintf(nic->driver, sizeof nic->driver, "%.15s", basename(target));
}

comm_status_t nic_list_add_rdma(nic_list_t *nics, const char *sysfs, const cpu_set_t *cpus)
{
    comm_status_t status = COMM_OK;
    char pattern[PATH_MAX], line[ATTRIBUTE_MAX];
    glob_t ports;

    snprintf(pattern, sizeof pattern, "%s/class/infiniband/*/ports/*", sysfs);
    if (glob(pattern, 0, NULL, &ports))
        return COMM_OK;
    for (size_t i = 0; status == COMM_OK && i < ports.gl_pathc; i++) {
        const char *port = ports.gl_pathv[i];
        const char *card = port + strlen(pattern) - strlen("*/ports/*");
        nic_t nic = {0};
        const int length =
            snprintf(nic.name, sizeof nic.name, "%.*s:%s", (int)strcspn(card, "/"), card, basename(port));

        if ((size_t)length >= sizeof nic.name || strtol(read_line(line, "%s/state", port), NULL, 10) != PORT_ACTIVE)
            continue;
        nic.fabric = read_line(line, "%s/link_layer", port)[0] == 'E' ? FABRIC_ROCE : FABRIC_INFINIBAND;
        nic.rate = read_rate(port);
        nic.distance = read_distance(sysfs, port, cpus);
        read_driver(port, &nic);
        status = nic_list_add(nics, &nic);
    }
    globfree(&ports);
    return status;
}

bool nic_find_slingshot(const char *sysfs, char name[LIMIT_DEVICE_NAME])
{
    char pattern[PATH_MAX];
    glob_t cards;

    snprintf(pattern, sizeof pattern, "%s/class/cxi/*", sysfs);
    if (glob(pattern, 0, NULL, &cards))
        return false;
    snprintf(name, LIMIT_DEVICE_NAME, "%s", basename(cards.gl_pathv[0]));
    globfree(&cards);
    return true;
}

static int compare_merit(const nic_t *a, const nic_t *b)
{
    if (a->rate != b->rate)
        return a->rate > b->rate ? -1 : 1;
    return (a->distance > b->distance) - (a->distance < b->distance);
}

static int compare_ports(const void *left, const void *right)
{
    const nic_t *a = left, *b = right;
    const int merit = compare_merit(a, b);

    return merit ? merit : strverscmp(a->name, b->name);
}

/* Which of `turns` choices a rank makes. The sum of its digits gives each choice to as many ranks as rank % turns
 * would, and still does when a launcher deals ranks to sockets in turn, so that those who choose among the same ports
 * are all even. */
static size_t turn_of(size_t local_rank, size_t turns)
{
    size_t sum = 0;

    for (; turns > 1 && local_rank; local_rank /= turns)
        sum += local_rank % turns;
    return sum % turns;
}

static void rotate(nic_t *ports, size_t count, size_t steps)
{
    while (steps--) {
        const nic_t first = ports[0];

        memmove(ports, ports + 1, (count - 1) * sizeof *ports);
        ports[count - 1] = first;
    }
}

void nic_list_order(nic_list_t *nics, size_t wanted, int local_rank)
{
    nic_t *ports = nics->items;
    size_t count = 0;

    while (count < nics->count && ports[count].fabric != FABRIC_TCP)
        count++;
    if (count == 0)
        return;
    qsort(ports, count, sizeof *ports, compare_ports);
    if (count <= wanted)
        return;

    /* There is a choice only among the equals of the last port that is wanted. */
    size_t first = wanted - 1, end = wanted;
    while (first > 0 && compare_merit(&ports[first - 1], &ports[wanted - 1]) == 0)
        first--;
    while (end < count && compare_merit(&ports[end], &ports[wanted - 1]) == 0)
        end++;

    const size_t equals = end - first, taken = wanted - first;
    const size_t turns = equals % taken ? equals : equals / taken;
    rotate(ports + first, equals, turn_of((size_t)local_rank, turns) * taken % equals);
}
