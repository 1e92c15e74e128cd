/* Requests that a library above has made its own, with comm_request_filter. */
#ifndef CORE_API_LAYER_H
#define CORE_API_LAYER_H

#include "proto/request.h"

bool layer_has_filter(const comm_request_t *request);

#endif
