/* The tool interface's variables are libcomm's facts: its settings are the control variables, and its counters the
 * performance variables. Each is known by its place in its topic, and looked up afresh every time. */
#ifndef MPI_TOOL_FACTS_H
#define MPI_TOOL_FACTS_H

#include "mpi/base/call.h"

/* Also the indices of the two categories. */
typedef enum {
    TOPIC_SETTINGS,
    TOPIC_COUNTERS,
    TOPICS
} topic_t;

enum {
    FACT_TEXT_MAX = 1024
};

typedef struct {
    char name[128], value[FACT_TEXT_MAX], help[FACT_TEXT_MAX];
    uint64_t number;
} fact_t;

/* These return the interface's error codes, and start with MPI_T_ERR_NOT_INITIALIZED. A result may be NULL. */
int tool_check(bool valid, int otherwise);
int facts_count(topic_t topic, int *count);
int facts_find(topic_t topic, const char *name, int *index);
int facts_get(topic_t topic, int index, fact_t *fact);

/* The interface's way with strings: `length` has the room, and gets the length with its terminator. */
void tool_give_text(const char *text, char *buffer, int *length);

/* Any result of a call that describes something may be NULL. */
#define TOOL_GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

#endif
