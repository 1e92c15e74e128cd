#include "transport/bootstrap/entry.h"

#include "base/error.h"

enum {
    FIRST_SLOT_ROUND = 8, /* most programs stop short of this, and ask nothing unusual of their launcher */
    /* Always filled up: PMIx 4's shared-memory store can go on serving a value that one of another size has replaced.
     */
    SLOT_SIZE = 1024
};

_Static_assert(sizeof(entry_t) + ERROR_LINE_MAX <= SLOT_SIZE, "reporting a lack of memory must need none");

bool entry_has_slot(uint32_t round)
{
    return round >= FIRST_SLOT_ROUND;
}

void entry_key(uint32_t round, bool slot, pmix_key_t key)
{
    snprintf(key, sizeof(pmix_key_t), "comm.%s.%u", slot ? "slot" : "round", slot ? round % 2 : round);
}

static pmix_status_t put(const entry_t *header, const void *bytes, bool slot)
{
    const size_t size = sizeof *header + header->length;
    char small[SLOT_SIZE] = "";
    char *buffer = size <= SLOT_SIZE ? small : malloc(size);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {buffer, slot ? SLOT_SIZE : size}};
    pmix_key_t key;

    if (!buffer)
        return PMIX_ERR_NOMEM;
    memcpy(buffer, header, sizeof *header);
    memcpy(buffer + sizeof *header, bytes, header->length);
    entry_key(header->round, slot, key);
    const pmix_status_t code = PMIx_Put(slot ? PMIX_LOCAL : PMIX_GLOBAL, key, &value);
    if (buffer != small)
        free(buffer);
    return code;
}

pmix_status_t entry_publish(uint32_t round, bool slot, entry_kind_t kind, const void *bytes, size_t length)
{
    const bool fits = sizeof(entry_t) + length <= SLOT_SIZE;
    pmix_status_t code = put(&(entry_t){round, (uint32_t)length, kind}, bytes, slot && fits);

    if (code == PMIX_SUCCESS && slot && !fits)
        code = put(&(entry_t){round, 0, ENTRY_OVERSIZE}, "", true);
    return code == PMIX_SUCCESS ? PMIx_Commit() : code;
}

pmix_status_t entry_copy(const pmix_value_t *value, uint32_t round, entry_t **entry)
{
    const pmix_byte_object_t *object = &value->data.bo;
    entry_t header;

    if (value->type != PMIX_BYTE_OBJECT || object->size < sizeof header)
        return PMIX_ERR_BAD_PARAM;
    memcpy(&header, object->bytes, sizeof header);
    if (header.length > object->size - sizeof header)
        return PMIX_ERR_BAD_PARAM;
    if (header.round != round)
        return PMIX_ERR_NOT_FOUND;
    *entry = malloc(sizeof header + header.length);
    if (!*entry)
        return PMIX_ERR_NOMEM;
    memcpy(*entry, object->bytes, sizeof header + header.length);
    return PMIX_SUCCESS;
}
