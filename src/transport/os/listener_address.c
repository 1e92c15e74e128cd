#include "transport/listener_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

#define SCHEME "comm://"

static bool parse_ip(text_t text, net_address_t *address)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    char word[INET6_ADDRSTRLEN] = "";

    if (text.length >= sizeof word || memchr(text.at, '\0', text.length))
        return false;
    memcpy(word, text.at, text.length);
    if (inet_pton(AF_INET, word, &v4.sin_addr) == 1)
        return net_address_from((const struct sockaddr *)&v4, NULL, address);
    return inet_pton(AF_INET6, word, &v6.sin6_addr) == 1 &&
           net_address_from((const struct sockaddr *)&v6, NULL, address);
}

static bool parse_port(text_t text, uint16_t *port)
{
    unsigned value = 0;

    for (size_t i = 0; i < text.length; i++) {
        if (text.at[i] < '0' || text.at[i] > '9')
            return false;
        value = 10 * value + (unsigned)(text.at[i] - '0');
        if (value > UINT16_MAX)
            return false;
    }
    *port = htons((uint16_t)value);
    return text.length > 0;
}

/* HOST, HOST:PORT, [HOST] or [HOST]:PORT. Several colons without brackets are an IPv6 address. */
static bool split_endpoint(text_t text, text_t *host, uint16_t *port)
{
    const text_t whole = text;

    *port = 0;
    if (text_take(&text, "["))
        return text_split(&text, ']', host) && (!text.length || (text_take(&text, ":") && parse_port(text, port)));
    if (text_split(&text, ':', host) && !memchr(text.at, ':', text.length))
        return parse_port(text, port);
    *host = whole;
    return true;
}

static bool parse_hex(text_t text, uint8_t *bytes, size_t count)
{
    if (text.length != 2 * count)
        return false;
    for (size_t i = 0; i < text.length; i++) {
        const char digit = text.at[i];
        const int letter = digit | 0x20;
        const int value = digit >= '0' && digit <= '9'     ? digit - '0'
                          : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                                           : -1;
        if (value < 0)
            return false;
        bytes[i / 2] = (uint8_t)(i % 2 ? bytes[i / 2] | value : value << 4);
    }
    return true;
}

bool listener_address_parse(text_t text, listener_address_t *address)
{
    listener_pass_t *pass = &address->pass;
    text_t endpoint, host, instance;
    uint16_t port;

    text = text_trim(text);
    if (!text_take(&text, SCHEME) || !text_split(&text, '/', &endpoint) || !text_split(&text, '/', &instance) ||
        !split_endpoint(endpoint, &host, &port) || !port || !parse_ip(host, &address->net) ||
        net_is_wildcard(&address->net))
        return false;
    address->net.port = port;
    return parse_hex(instance, pass->instance, sizeof pass->instance) &&
           parse_hex(text, pass->token, sizeof pass->token);
}

static const char *format_ip(const net_address_t *address, char ip[INET6_ADDRSTRLEN])
{
    const bool v4 = net_is_ipv4(address);

    return inet_ntop(v4 ? AF_INET : AF_INET6, &address->ip.s6_addr32[v4 ? 3 : 0], ip, INET6_ADDRSTRLEN);
}

void listener_endpoint_format(const net_address_t *endpoint, char text[LISTENER_ADDRESS_MAX])
{
    char ip[INET6_ADDRSTRLEN];

    snprintf(text, LISTENER_ADDRESS_MAX, net_is_ipv4(endpoint) ? "%s:%u" : "[%s]:%u", format_ip(endpoint, ip),
             ntohs(endpoint->port));
}

static void append_hex(char *text, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_append(text, LISTENER_ADDRESS_MAX, "%s%02x", i ? "" : "/", bytes[i]);
}

void listener_address_format(const listener_address_t *address, char text[LISTENER_ADDRESS_MAX])
{
    char endpoint[LISTENER_ADDRESS_MAX];

    listener_endpoint_format(&address->net, endpoint);
    text[0] = '\0';
    text_append(text, LISTENER_ADDRESS_MAX, SCHEME "%s", endpoint);
    append_hex(text, address->pass.instance, sizeof address->pass.instance);
    append_hex(text, address->pass.token, sizeof address->pass.token);
}

static bool is_usable(const struct ifaddrs *entry, net_address_t *address)
{
    return entry->ifa_addr && entry->ifa_flags & IFF_UP && net_address_from(entry->ifa_addr, NULL, address) &&
           !IN6_IS_ADDR_LINKLOCAL(&address->ip);
}

/* The best address of the interface `name` or, given a `wildcard`, of any in its family: IPv4 first, loopback last. */
static comm_status_t search_interfaces(text_t name, const net_address_t *wildcard, net_address_t *found)
{
    struct ifaddrs *all;
    int best = 0;

    if (getifaddrs(&all))
        return error_from_errno(errno, "listing the network interfaces");
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        net_address_t address;

        if (!is_usable(entry, &address))
            continue;
        const bool fits =
            wildcard ? net_is_ipv4(wildcard) == net_is_ipv4(&address)
                     : strlen(entry->ifa_name) == name.length && memcmp(entry->ifa_name, name.at, name.length) == 0;
        const int score = 1 + net_is_ipv4(&address) + 2 * !net_is_loopback(&address);
        if (fits && score > best) {
            best = score;
            *found = address;
        }
    }
    freeifaddrs(all);
    return best ? COMM_OK
                : error_set(COMM_ERR_INVALID, "\"%.*s\" is neither a numeric address nor an interface that is up",
                            TEXT_SHOWN(name));
}

static comm_status_t check_numeric(const net_address_t *local)
{
    char ip[INET6_ADDRSTRLEN];
    struct ifaddrs *all;
    net_address_t address;
    bool found = false;

    if (getifaddrs(&all))
        return error_from_errno(errno, "listing the network interfaces");
    for (const struct ifaddrs *entry = all; entry && !found; entry = entry->ifa_next)
        found = is_usable(entry, &address) && net_same_ip(&address, local);
    freeifaddrs(all);
    return found ? COMM_OK
                 : error_set(COMM_ERR_INVALID, "%s is not an address of any interface of this host that is up",
                             format_ip(local, ip));
}

comm_status_t listener_endpoint_find(const char *host, net_address_t *endpoint, struct in6_addr *advertised)
{
    const text_t text = text_trim(text_of(host ? host : ""));
    comm_status_t status = COMM_OK;
    text_t name;
    uint16_t port;

    if (!split_endpoint(text, &name, &port))
        return error_set(COMM_ERR_INVALID, "\"%.*s\" is malformed; give HOST, HOST:PORT or [HOST]:PORT",
                         TEXT_SHOWN(text));
    if (!name.length || text_is(name, "localhost"))
        name = text_of("127.0.0.1");
    if (!parse_ip(name, endpoint))
        status = search_interfaces(name, NULL, endpoint);
    else if (!net_is_wildcard(endpoint))
        status = check_numeric(endpoint);
    if (status != COMM_OK)
        return status;

    net_address_t shown = *endpoint;
    if (net_is_wildcard(endpoint))
        status = search_interfaces(name, endpoint, &shown);
    endpoint->port = port;
    *advertised = shown.ip;
    return status;
}
