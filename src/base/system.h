/* The clock and the random source. src/proto and src/coll use neither: their engine is told both. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include <comm/status.h>

#include "base/util.h"

nanos_t system_now(void);
/* Bytes fit for a secret. */
comm_status_t system_random(void *bytes, size_t length);

#endif
