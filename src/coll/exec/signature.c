#include "coll/exec/signature.h"

#include "base/text.h"
#include "coll/alg/algorithm.h"
#include "proto/group/words.h"

uint32_t signature_of_lengths(const coll_call_t *call, int members, uint64_t *length)
{
    const bool gathers = call->kind == COLL_ALLGATHERV;
    const size_t *lengths = gathers ? call->out_lengths : call->in_lengths;
    uint64_t hash = 0;

    *length = 0;
    if (!gathers && call->kind != COLL_REDUCE_SCATTERV)
        return 0;
    for (int rank = 0; rank < members; rank++)
        hash = signature_fold(hash + 1, lengths[rank]);
    *length = coll_total(call, members);
    return (uint32_t)hash;
}

bool history_diverges(const history_t *a, const history_t *b, uint64_t *sequence)
{
    const uint64_t latest = MAX(a->started, b->started);

    for (uint64_t at = latest - MIN(latest, HISTORY_CALLS); at < MIN(a->started, b->started); at++) {
        if (a->calls[at % HISTORY_CALLS].hash != b->calls[at % HISTORY_CALLS].hash) {
            *sequence = at;
            return true;
        }
    }
    return false;
}

signature_text_t signature_name(const comm_group_t *group, const signature_t *signature)
{
    const char *kind = words_term(group->groups, coll_kind_name(signature->kind));
    signature_text_t result = {""};
    char label[16] = "";

    if (signature->purpose <= COLL_FOR_LABEL) {
        text_append(result.text, sizeof result.text, "%s", kind);
        return result;
    }
    text_append(label, sizeof label, "label %d", signature->purpose - COLL_FOR_LABEL);
    const char *term = words_term(group->groups, label);
    if (term == label)
        text_append(result.text, sizeof result.text, "%s with ", kind);
    text_append(result.text, sizeof result.text, "%s", term);
    return result;
}

signature_text_t signature_text(const comm_group_t *group, const signature_t *signature)
{
    static const char *const purposes[COLL_PURPOSES] = {"", "split", "dup", "exact sum", "join"};
    const groups_t *groups = group->groups;
    const coll_kind_t kind = (coll_kind_t)signature->kind;
    signature_text_t result = {""};
    char details[sizeof result.text] = "";
    char op[KERNEL_NAME_MAX];

    if (kind == COLL_ALLGATHERV || kind == COLL_REDUCE_SCATTERV)
        text_append(details, sizeof details, ", %zu bytes in all, lengths hashing to %08x", (size_t)signature->length,
                    signature->lengths);
    else if (kind != COLL_BARRIER && !coll_is_uneven(kind))
        text_append(details, sizeof details, ", %zu bytes", (size_t)signature->length);
    if (coll_reduces(kind))
        text_append(details, sizeof details, ", %s, %s", words_term(groups, kernel_type_name(signature->type)),
                    words_term(groups, kernel_op_name(signature->op, op)));
    if (coll_has_root(kind))
        text_append(details, sizeof details, ", root %d", signature->root);
    if (signature->forced != FORCED_AUTO)
        text_append(details, sizeof details, ", forced to %s", choice_forced_name(signature->forced));
    if (signature->purpose != COLL_FOR_ITSELF && signature->purpose < COLL_PURPOSES)
        text_append(result.text, sizeof result.text, "%s's ", words_term(groups, purposes[signature->purpose]));
    text_append(result.text, sizeof result.text, "%s(%s)", signature_name(group, signature).text,
                details[0] ? details + 2 : "");
    return result;
}

const char *signature_difference(const signature_t *a, const signature_t *b)
{
    if (a->kind != b->kind || a->purpose != b->purpose)
        return "the call";
    if (a->root != b->root)
        return "the root";
    if (a->type != b->type)
        return "the type";
    if (a->op != b->op)
        return "the operator";
    if (a->length != b->length || a->lengths != b->lengths)
        return "the length";
    return a->forced != b->forced ? "COMM_COLL_ALGORITHM" : NULL;
}
