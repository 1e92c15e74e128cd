/* What reports and errors call things: libcomm's own words, or those of a library on top of it. */
#ifndef PROTO_GROUP_WORDS_H
#define PROTO_GROUP_WORDS_H

#include "proto/group/group.h"

typedef struct {
    char text[LIMIT_GROUP_NAME + 8];
} phrase_t;

/* The layer's word for one of ours, or else ours. */
const char *words_term(const groups_t *groups, const char *term);
/* The layer's call that this thread is in, or NULL. */
const char *words_call(const groups_t *groups);
/* "rank 3", or "any rank" for COMM_ANY_SOURCE. */
phrase_t words_rank(const comm_group_t *group, int rank);
typedef struct {
    char text[2 * sizeof(phrase_t)];
} member_phrase_t;

/* "rank 3 of the world group", for a text that does not name the group otherwise. */
member_phrase_t words_member(const comm_group_t *group, int rank);
/* "tag 7", or "any tag" for COMM_ANY_TAG. */
phrase_t words_tag(const groups_t *groups, uint64_t tag);
/* Whether the layer keeps it for messages of its own, which shows in its not calling it a tag. */
bool words_tag_is_internal(const groups_t *groups, uint64_t tag);
/* ", in NAME" for an error line, if the group has been given a name. It may be NULL. */
phrase_t words_place(const comm_group_t *group);

#endif
