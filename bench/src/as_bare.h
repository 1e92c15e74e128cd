/* Included ahead of a benchmark's source, this turns its messages and its allreduce into the bare loop's. */
#ifndef RACE_AS_BARE_H
#define RACE_AS_BARE_H

#include "bare.h"

#include <comm/comm.h>

#define BENCH_RIVAL
#define BENCH_TABLE(family) bare_##family
typedef comm_request_t *bench_request_t;
typedef size_t bench_extent_t;

/* With no requests, each transfer is made on the spot. That serves cases in which one side sends at a time. */
#define comm_send(group, dest, tag, in, length) (bare_send(in, length), COMM_OK)
#define comm_recv(group, source, tag, out, length, info) (bare_receive(out, length), COMM_OK)
#define comm_isend(group, dest, tag, in, length, request) (bare_send(in, length), COMM_OK)
#define comm_irecv(group, source, tag, out, length, request) (bare_receive(out, length), COMM_OK)
#define comm_wait_all(count, requests, infos) ((void)(requests), COMM_OK)
#define comm_allreduce(group, in, out, count, type, op) (bare_sum((const float *)(in), (float *)(out), count), COMM_OK)

#endif
