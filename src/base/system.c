#include "base/system.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

nanos_t system_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (nanos_t)now.tv_sec * SECOND + (nanos_t)now.tv_nsec;
}

comm_status_t system_random(void *bytes, size_t length)
{
    return getentropy(bytes, length) == 0 ? COMM_OK : error_from_errno(errno, "getentropy");
}
