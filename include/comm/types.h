/* The handles that all other headers share. Their layout is private. */
#ifndef COMM_TYPES_H
#define COMM_TYPES_H

#include <stddef.h>
#include <stdint.h>

// clang-format off
// The library is built with hidden symbols; what is declared between these two is exported.
#ifdef __cplusplus
#define COMM_BEGIN_DECLS _Pragma("GCC visibility push(default)") extern "C" {
#define COMM_END_DECLS } _Pragma("GCC visibility pop")
#else
#define COMM_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define COMM_END_DECLS _Pragma("GCC visibility pop")
#endif
// clang-format on

typedef struct comm_config comm_config_t;
typedef struct comm_context comm_context_t;
typedef struct comm_group comm_group_t;
typedef struct comm_request comm_request_t;
typedef struct comm_message comm_message_t;
typedef struct comm_region comm_region_t;
typedef struct comm_listener comm_listener_t;

#endif
