/* Which teams the members form, on hosts and on hwloc's synthetic machines. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "coll/hier/layout.h"
#include "coll/rig.h"

Test(layout, teams_follow_the_hosts)
{
    static const struct {
        const char *hosts, *teams; /* a digit for each rank */
        bool keeps_order;
    } cases[] = {
        {"11111", "00000", true},
        {"112233", "001122", true},
        {"111222", "000111", false},
        {"1212", "0101", false},
        {"1001", "0120", false},
        {"111122", "000011", false},
        {"111111112222", "000011112222", true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int size = (int)strlen(cases[i].hosts);
        location_t locations[16] = {0};
        char teams[16] = "";
        tree_layout_t layout;

        for (int rank = 0; rank < size; rank++)
            locations[rank].host = cases[i].hosts[rank] - '0';
        cr_assert(tree_layout_make(&layout, locations, size, size - 1));
        for (int rank = 0; rank < size; rank++)
            teams[rank] = (char)('0' + (layout.one_team ? 0 : layout.top_of[rank]));
        cr_assert_str_eq(teams, cases[i].teams);
        cr_assert_eq(layout.keeps_order, cases[i].keeps_order, "%s", cases[i].hosts);
        cr_assert(layout.one_team || layout.teams[0].members[layout.teams[0].rank] == size - 1);
        tree_layout_destroy(&layout);
    }
}

Test(layout, levels_follow_the_machine)
{
    static const struct {
        const char *machine;
        int ranks, per_node;
        int stride, width;  /* as in rig_places */
        const char *levels; /* the sizes of rank 0's teams, then that of the top */
        bool keeps_order;
    } cases[] = {
        {"pack:2 numa:1 l3:2 core:4 pu:1", 16, 16, 1, 1, "16", true},
        {"pack:2 numa:1 l3:1 core:24 pu:1", 48, 48, 1, 1, "8 6", true},
        {"pack:2 numa:4 l3:2 core:8 pu:1", 128, 128, 1, 1, "8 16", true},
        {"pack:2 numa:4 l3:8 core:8 pu:1", 512, 512, 1, 1, "8 8 8", true},
        {"pack:2 numa:4 l3:2 core:8 pu:1", 512, 128, 1, 1, "8 16 4", true},
        {"pack:2 numa:2 l2:4 core:4 pu:1", 64, 64, 1, 1, "4 16", true},
        /* Six to a cache would lose the order: no matter in one team, but elsewhere that level is left out. */
        {"pack:2 numa:1 l3:4 core:6 pu:1", 48, 48, 1, 1, "6 8", false},
        {"pack:2 numa:1 l3:4 core:6 pu:1", 96, 48, 1, 1, "8 2 6", true},
        /* Ranks that are dealt round the machine, and ranks that are not bound. */
        {"pack:2 numa:1 l3:4 core:8 pu:1", 64, 64, 9, 1, "8 8", false},
        {"pack:2 numa:4 l3:8 core:8 pu:1", 512, 512, 0, 512, "64 8", true},
    };
    static location_t locations[512];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char levels[64] = "";
        tree_layout_t layout;

        const topology_t *places = rig_places(cases[i].machine, cases[i].per_node, cases[i].stride, cases[i].width);
        for (int rank = 0; rank < cases[i].ranks; rank++) {
            locations[rank].host = 1 + rank / cases[i].per_node;
            memcpy(locations[rank].domains, places[rank % cases[i].per_node].domains, sizeof locations[rank].domains);
        }
        cr_assert(tree_layout_make(&layout, locations, cases[i].ranks, 0));
        for (int level = 0; level <= layout.levels; level++)
            snprintf(levels + strlen(levels), 8, level < layout.levels ? "%d " : "%d",
                     level < layout.levels ? layout.teams[level].size : layout.top_size);
        cr_expect_str_eq(levels, cases[i].levels, "case %zu: %s", i, levels);
        cr_expect_eq(layout.keeps_order, cases[i].keeps_order, "case %zu", i);
        cr_expect_eq(layout.top_is_team, cases[i].ranks == cases[i].per_node, "case %zu", i);
        tree_layout_destroy(&layout);
    }
}
