/* Addresses outlive the process that printed them, so their format is fixed. */
#include <criterion/criterion.h>

#include "transport/listener_address.h"

Test(listener_address, keeps_its_format)
{
    listener_address_t address;

    cr_assert(
        listener_address_parse(text_of("comm://10.1.0.5:5000/0123abcd/00112233445566778899aabbccddeeff"), &address));
    cr_assert(net_is_ipv4(&address.net) && address.net.ip.s6_addr[15] == 5 && ntohs(address.net.port) == 5000);
    cr_assert(address.pass.instance[3] == 0xcd && address.pass.token[1] == 0x11 && address.pass.token[15] == 0xff);
}
