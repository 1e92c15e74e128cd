/* What comm-info check concludes from results made up here: four hosts, all pairs, two lanes each. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "info/check.h"

#define MIB (1024.0 * 1024)

enum {
    HOSTS = 4
};

static const check_host_t hosts[HOSTS] = {{"n1"}, {"n2"}, {"n10"}, {"n3"}};
static check_result_t results[HOSTS * (HOSTS - 1)];
static char *text;

static check_result_t *result_of(int rank, int peer)
{
    return &results[rank * (HOSTS - 1) + peer - (peer > rank)];
}

static void set_up(void)
{
    for (int rank = 0; rank < HOSTS; rank++)
        for (int peer = 0; peer < HOSTS; peer++)
            if (peer != rank)
                *result_of(rank, peer) = (check_result_t){
                    rank, peer, "", 2e-6, 2, {{"mlx5_0:1", 1, (1000 + peer) * MIB}, {"mlx5_1:1", 1, 900 * MIB}}};
}

static void tear_down(void)
{
    free(text);
}

TestSuite(report, .init = set_up, .fini = tear_down);

static void expect(int status, const char *ending)
{
    size_t length;
    FILE *out = open_memstream(&text, &length);

    cr_assert_eq(check_report(out, hosts, results, sizeof results / sizeof *results), status);
    fclose(out);
    cr_assert_str_eq(strstr(text, "\n\n") + 2, ending);
}

Test(report, a_sound_cluster_has_a_row_for_each_host_and_lane)
{
    expect(CHECK_PASSED, "12 tests: 0 faults, 0 slow\n");
    cr_assert(
        strstr(text, "n2                   mlx5_0:1            3       1000.0       1002.0       1003.0         2.00"));
    cr_assert(strstr(text, "n3 ") < strstr(text, "n10 "));
}

Test(report, one_slow_lane_is_named)
{
    result_of(1, 3)->lanes[1].rate = 200 * MIB;
    expect(CHECK_SLOW, "slow: n2 to n3: lane mlx5_1:1 has 200.0 MiB/s, where most of that name have 900.0\n"
                       "12 tests: 0 faults, 1 slow\n");
}

Test(report, a_rail_that_is_slow_everywhere_is_named_once)
{
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        results[i].lanes[1].rate = 100 * MIB;
    expect(CHECK_SLOW, "slow: lane mlx5_1:1 mostly has 100.0 MiB/s, where mlx5_0:1 has 1002.0\n"
                       "12 tests: 0 faults, 1 slow\n");
}

Test(report, a_pair_that_fell_back_on_tcp_is_named)
{
    *result_of(0, 1) = (check_result_t){0, 1, "", 2e-5, 1, {{"eth0", 1, 110 * MIB}}};
    expect(CHECK_SLOW, "slow: n1 to n2: 1 of the 2 lanes that other pairs have\n"
                       "slow: n1 to n2: 110.0 MiB/s in all, where most pairs have 1902.0\n"
                       "12 tests: 0 faults, 2 slow\n");
}

Test(report, faults_are_named_and_their_rates_left_out)
{
    result_of(0, 2)->lanes[1] = (check_lane_t){"mlx5_1:1", 0, 0};
    *result_of(3, 0) = (check_result_t){3, 0, "wrong data arrived", 0, 1, {{"mlx5_0:1", 1, 1}}};
    expect(CHECK_FAULT, "fault: n1 to n10: lane mlx5_1:1 is down\n"
                        "fault: n3 (rank 3) with n1 (rank 0): wrong data arrived\n"
                        "12 tests: 2 faults, 0 slow\n");
}
