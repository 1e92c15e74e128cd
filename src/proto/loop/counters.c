#include "proto/loop/counters.h"

#define COUNTER_INFO(id, name, help) {name, help},

const counter_info_t counter_infos[COUNTERS] = {COUNTER_TABLE(COUNTER_INFO)};
