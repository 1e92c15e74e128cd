/*
 * What a rank publishes through PMIx in one round of comm_init, and under which key.
 *
 * PMIx cannot delete a key, and each commit sends all that the process has ever put, so a key for each round makes
 * every round slower than the last. After its first few rounds a job on one node therefore overwrites two slots in
 * turn. Two are enough, since every rank copies all entries before it enters the next round's fence. A job on several
 * nodes cannot do so: some servers keep giving out their first copy of a remote value.
 */
#ifndef TRANSPORT_BOOTSTRAP_ENTRY_H
#define TRANSPORT_BOOTSTRAP_ENTRY_H

#include <pmix.h>

#include "base/util.h"

typedef enum {
    ENTRY_ADDRESS,
    ENTRY_FAILED,     /* in its own set-up; this and the next two hold an error line */
    ENTRY_TIMED_OUT,  /* waiting for others */
    ENTRY_PEER_ENDED, /* another ended meanwhile */
    ENTRY_OVERSIZE    /* in a slot: the entry did not fit, and is under the round's own key */
} entry_kind_t;

typedef struct {
    uint32_t round, length;
    uint32_t kind; /* an entry_kind_t */
    char bytes[];
} entry_t;

/* Whether this round uses a slot, in a job whose ranks share a node and fetch all entries during the exchange. */
bool entry_has_slot(uint32_t round);
void entry_key(uint32_t round, bool slot, pmix_key_t key);
pmix_status_t entry_publish(uint32_t round, bool slot, entry_kind_t kind, const void *bytes, size_t length);
/* Copies it out of a fetched value. PMIX_ERR_NOT_FOUND if that is of another round. The caller frees the copy. */
pmix_status_t entry_copy(const pmix_value_t *value, uint32_t round, entry_t **entry);

#endif
