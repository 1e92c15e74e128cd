/* Where comm-offloadd is, for a program that has been told nothing. */
#ifndef OFFLOAD_FIND_H
#define OFFLOAD_FIND_H

#include <comm/status.h>
#include <limits.h>

comm_status_t find_offloadd(char path[PATH_MAX]);

#endif
