/*
 * `reach offer` writes the addresses of this host's devices, and `reach` reads another's and prints the pairs that
 * work. `reach packet` prints the first device's packet size.
 */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "transport/device.h"

typedef struct {
    char name[LIMIT_DEVICE_NAME];
    size_t length;
    char address[DEVICE_ADDRESS_MAX];
} offer_t;

int main(int argc, char **argv)
{
    const log_t log = {LOG_WARN, 0};
    device_t *devices[LIMIT_LANES];
    settings_t settings;
    offer_t offer = {0};
    size_t count;

    settings_defaults(&settings);
    if (devices_open(&settings, &log, 2, 1, 0, NULL, devices, &count) != COMM_OK) {
        fprintf(stderr, "%s: %s\n", argv[0], comm_last_error());
        return 1;
    }
    if (argc > 1 && strcmp(argv[1], "packet") == 0)
        printf("%zu\n", devices[0]->packet_max);
    for (size_t i = 0; argc > 1 && strcmp(argv[1], "offer") == 0 && i < count; i++) {
        memcpy(offer.name, devices[i]->name, sizeof offer.name);
        offer.length = devices[i]->address_length;
        memcpy(offer.address, devices[i]->address, offer.length);
        fwrite(&offer, sizeof offer, 1, stdout);
    }
    while (argc == 1 && fread(&offer, sizeof offer, 1, stdin) == 1)
        for (size_t i = 0; i < count; i++)
            if (devices[i]->ops->reach(devices[i], offer.address, offer.length) != REACH_NONE)
                printf("pair %s %s\n", devices[i]->name, offer.name);
    for (size_t i = 0; i < count; i++)
        devices[i]->ops->destroy(devices[i]);
    return 0;
}
