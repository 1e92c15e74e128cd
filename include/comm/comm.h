/*
 * libcomm: tagged messages, remote memory and collectives for HPC programs. Programs include this header alone.
 *
 * Rules for every call
 * - Any thread may call at any time. No call exits, aborts or raises a signal, comm_abort aside.
 * - Outputs come last. Handles are written only on success. An `info` or `previous` may be NULL.
 * - Lengths and offsets are bytes; counts, which only reductions have, are elements.
 * - A timeout that runs out gives COMM_PENDING and consumes nothing. A negative one never runs out.
 * - comm_iNAME is comm_NAME with a trailing request in place of any timeout and `info`. On success it
 *   always yields a request. It fails at once only for bad arguments or lack of resources; any other
 *   failure is the request's. A request completes exactly once, and then its buffers are never touched.
 * - Members start a group's collective calls in the same order; several may be outstanding.
 * - Any call that returns a status may give COMM_ERR_INVALID for a bad argument, or for a context inherited
 *   through fork, and COMM_ERR_NO_MEMORY. Both leave the context usable.
 * - Enums may gain values.
 */
#ifndef COMM_COMM_H
#define COMM_COMM_H

#include <comm/access.h>
#include <comm/active.h>
#include <comm/call.h>
#include <comm/collective.h>
#include <comm/config.h>
#include <comm/context.h>
#include <comm/data.h>
#include <comm/group.h>
#include <comm/join.h>
#include <comm/lanes.h>
#include <comm/launch.h>
#include <comm/layer.h>
#include <comm/message.h>
#include <comm/progress.h>
#include <comm/query.h>
#include <comm/recovery.h>
#include <comm/reduction.h>
#include <comm/remote.h>
#include <comm/request.h>
#include <comm/scattered.h>
#include <comm/status.h>
#include <comm/types.h>

#endif
