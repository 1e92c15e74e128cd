/* comm-info check: tests the network between the hosts of a job. It uses the public interface alone. */
#ifndef TOOLS_INFO_CHECK_H
#define TOOLS_INFO_CHECK_H

#include <comm/comm.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    CHECK_PASSED = 0,
    CHECK_FAULT = 1,
    CHECK_SLOW = 3
};

enum {
    CHECK_LANES_MAX = 8,
    CHECK_TAG_CONTROL = 0 /* between rank 0 and the others; a test uses higher tags */
};

typedef struct {
    char name[64];
} check_host_t;

typedef struct {
    char name[32];
    int up;
    double rate; /* bytes a second, while all lanes to the peer are busy */
} check_lane_t;

/* What one rank found when it sent to another. */
typedef struct {
    int rank, peer;
    char fault[256]; /* empty if all went well */
    double latency;  /* seconds, one way */
    size_t lane_count;
    check_lane_t lanes[CHECK_LANES_MAX];
} check_result_t;

/* Runs as one rank of a job, and returns the exit status. */
int check_main(void);

/* Both ranks call it, each naming the other. */
check_result_t check_pair(comm_group_t *world, int peer);

/* Prints the table and the findings, and returns the exit status. `hosts` has an entry for each rank. */
int check_report(FILE *out, const check_host_t *hosts, const check_result_t *results, size_t count);

/* Like calloc, but ends the job when there is no memory. */
void *check_allocate(size_t count, size_t size);

#endif
