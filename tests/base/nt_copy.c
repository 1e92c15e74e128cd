#include <criterion/criterion.h>
#include <string.h>

#include "base/nt_copy.h"

Test(copier, copies_just_its_bytes_either_way_at_any_alignment)
{
    static unsigned char from[2 * NT_COPY_FROM], to[2 * NT_COPY_FROM], expected[2 * NT_COPY_FROM];
    nt_copier_t copier = {0};

    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(1 + i % 251);
    for (size_t offset = 0; offset <= CACHE_LINE; offset++) {
        for (size_t extra = 0; extra < 4 * CACHE_LINE; extra++) {
            const size_t length = NT_COPY_FROM + extra / 2;

            copier.streams = extra % 2;
            memset(to, 0, sizeof to);
            memset(expected, 0, sizeof expected);
            memcpy(expected + offset, from + extra % 17, length);
            nt_copy(&copier, to + offset, from + extra % 17, length);
            cr_assert(memcmp(to, expected, sizeof to) == 0, "offset %zu, length %zu", offset, length);
        }
    }
}

#ifdef __x86_64__
Test(nt_copy, pieces_are_written_in_place_only_for_a_near_reader)
{
    cr_assert(nt_copy_skip(&(nt_copier_t){.cost = {50, 130}}));
    cr_assert_not(nt_copy_skip(&(nt_copier_t){.cost = {120, 130}}));
    cr_assert_not(nt_copy_skip(&(nt_copier_t){.cost = {300, 130}, .streams = true}));
}
#endif
