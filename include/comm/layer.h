/* For libraries built on this one: errors and requests of their own, which programs handle like any others,
 * and words of their own in reports. */
#ifndef COMM_LAYER_H
#define COMM_LAYER_H

#include <comm/request.h>

COMM_BEGIN_DECLS

/* Sets this thread's comm_last_error, which may be among the arguments, and returns `status`. A long line is cut. */
comm_status_t comm_set_last_error(comm_status_t status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* May rewrite `info`, and `line`, which has room for `capacity` bytes and holds the cause of any failure. It runs on
 * any thread and under the library's lock, so it must be quick and must not call the library. */
typedef void (*comm_filter_fn)(comm_info_t *info, char *line, size_t capacity, void *arg);

/* Turns a receive into the request of an operation that the message answers. `filter` runs once, as the receive ends
 * or now if it has, and decides what completing the request gives. The request can no longer be canceled. `arg` stays
 * the caller's. Needs no memory. Errors: COMM_ERR_UNSUPPORTED unless it is from comm_irecv and has no filter yet. */
comm_status_t comm_request_filter(comm_request_t *request, comm_filter_fn filter, void *arg);

/* A library's words for stall reports, dumps and errors; comm_group_set_name gives those for groups. Any member may be
 * NULL. They run when such a text is written, and `call` also in a call that waits long or polls. That is on any thread
 * and under the library's lock, so they must be quick and must not call the library. */
typedef struct {
    /* A lasting string for the call that this thread is in, or NULL if that is not known. */
    const char *(*call)(void);
    /* A lasting string for one of libcomm's terms, or NULL to keep it. Terms are operations ("send", "receive",
     * "probe", "allreduce", "split", "dup", "group creation", "comm_finalize"), types ("COMM_DOUBLE"), operators
     * ("COMM_SUM"), the labels of <comm/call.h> ("label 1") and "group". */
    const char *(*term)(const char *term);
    /* These two may rewrite `text`, which has room for `capacity` bytes and holds "rank 3" or "tag 7". A tag that
     * then reads neither "tag ..." nor "any tag" is taken for the library's own, and is in no near miss. */
    void (*rank)(const comm_group_t *group, int rank, char *text, size_t capacity);
    void (*tag)(uint64_t tag, char *text, size_t capacity);
    /* As `call`, for a profile, and so asked in each of libcomm's calls. Sets `*again` to 1 if it has been asked before
     * within the same call of the library's. Where it gives NULL, `term` is asked for libcomm's name ("comm_send"). */
    const char *(*count)(int *again);
    void (*reserved[3])(void); /* NULL */
} comm_words_t;

/* Copies `words`, in place of any that the context had. NULL brings back libcomm's own. */
comm_status_t comm_set_words(comm_context_t *context, const comm_words_t *words);

/* A request that is pending until comm_request_end, or until comm_finalize cancels it. `what` is for stall reports, and
 * must last as long. Errors: COMM_ERR_LIMIT. */
comm_status_t comm_request_create(comm_context_t *context, const char *what, comm_request_t **request);

/* Ends such a request, from any thread, and wakes whoever waits for it. Completing it gives `info`, or what completing
 * NULL gives if that is NULL. If info->status is an error, its line is this thread's comm_last_error. */
comm_status_t comm_request_end(comm_request_t *request, const comm_info_t *info);

/* Makes the result of a call that has failed. It runs on the caller's thread, without the library's lock, and with
 * comm_last_error set. `rank` is the one that the call was given. */
typedef int (*comm_failure_fn)(comm_status_t status, const comm_group_t *group, int rank);

/* comm_send, and comm_recv with no `info`, for a library whose own calls end in a jump to them: they return 0, or else
 * what `failed` does. It is not checked, and must not be NULL. */
int comm_send_or(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                 comm_failure_fn failed);
int comm_recv_or(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity, comm_failure_fn failed);

/* An orphan is a receive or probe whose source has freed the group or finalized; for a wildcard, all others have.
 * The policies differ in when it ends with COMM_ERR_PEER_CLOSED. Until then it can be tested, be canceled, or match a
 * send to self. Under any but the first, a send of up to COMM_EAGER_LIMIT to a rank that has left also succeeds, as it
 * would have a moment earlier. */
typedef enum {
    COMM_ORPHANS_FAIL,         /* at once; the default */
    COMM_ORPHANS_FAIL_IN_WAIT, /* when a call blocks on orphans alone, with no timeout */
    COMM_ORPHANS_STAY /* only if no other thread could end it: in a receive or probe that blocks and names its source */
} comm_orphan_policy_t;

/* Local. Set it before the first receive. */
comm_status_t comm_set_orphan_policy(comm_context_t *context, comm_orphan_policy_t policy);

COMM_END_DECLS

#endif
