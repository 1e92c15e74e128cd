#include "hosts.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"

static bool is_own_address(const char *name)
{
    struct in_addr v4 = {0};
    struct in6_addr v6;
    struct ifaddrs *all;
    const int family = inet_pton(AF_INET, name, &v4) == 1    ? AF_INET
                       : inet_pton(AF_INET6, name, &v6) == 1 ? AF_INET6
                                                             : AF_UNSPEC;
    bool found = family == AF_INET && ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;

    if (family == AF_UNSPEC || getifaddrs(&all) != 0)
        return found;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        const void *address = each->ifa_addr;

        if (address && each->ifa_addr->sa_family == family)
            found |= family == AF_INET ? ((const struct sockaddr_in *)address)->sin_addr.s_addr == v4.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)address)->sin6_addr, &v6);
    }
    freeifaddrs(all);
    return found;
}

/* Either name may lack the domain. */
static bool is_same_name(const char *a, const char *b)
{
    const size_t length = MIN(strlen(a), strlen(b));

    return strncasecmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

/* Asks no name server, which could take long to answer. */
static bool is_this_host(const char *name, char own[HOST_NAME_MAX + 1])
{
    gethostname(own, HOST_NAME_MAX + 1);
    return is_same_name(name, "localhost") || is_same_name(name, own) || is_own_address(name);
}

static int slots_of(const char *text)
{
    const long slots = text ? strtol(text, NULL, 10) : 1;

    return (int)MIN(MAX(slots, 1), RANKS_MAX + 1);
}

/* Leaves the host in `entry`. NULL if it has none. */
static char *cut_slots(char *entry)
{
    char *slots = is_own_address(entry) ? NULL : strchr(entry, ':'); /* an IPv6 address has colons of its own */

    if (slots)
        *slots++ = '\0';
    return slots;
}

static int check_entry(char *entry)
{
    const char *slots = cut_slots(entry);
    char own[HOST_NAME_MAX + 1] = "";

    if (!is_this_host(entry, own))
        options_refuse("'%s' is not this host (%s), and commrun starts ranks nowhere else; "
                       "for other hosts use mpirun, mpiexec or srun",
                       entry, own);
    return slots_of(slots);
}

bool hosts_are_here(char *list)
{
    char own[HOST_NAME_MAX + 1] = "";

    for (char *entry; (entry = strsep(&list, ","));) {
        cut_slots(entry);
        if (!is_this_host(entry, own))
            return false;
    }
    return true;
}

int hosts_check_list(char *list)
{
    int slots = 0;

    for (char *entry; (entry = strsep(&list, ","));) {
        slots += check_entry(entry);
        slots = MIN(slots, RANKS_MAX + 1);
    }
    return slots;
}

int hosts_check_file(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    int slots = 0;

    while (file && getline(&line, &capacity, file) >= 0) {
        line[strcspn(line, "#")] = '\0';
        const char *stated = strstr(line, " slots=") ? strstr(line, " slots=") : strstr(line, "\tslots=");
        char *entry = line + strspn(line, " \t\r\n");

        entry[strcspn(entry, " \t\r\n")] = '\0';
        if (*entry) {
            const int implied = check_entry(entry);

            slots += stated ? slots_of(stated + strlen(" slots=")) : implied;
            slots = MIN(slots, RANKS_MAX + 1);
        }
    }
    if (!file || ferror(file))
        options_refuse("cannot read the host file '%s': %s", path, strerror(errno));
    free(line);
    fclose(file);
    return slots;
}
