/* Rank 0's dealings with the other rank 0: writing and checking letters, and when to give up on one. */
#include <stdio.h>
#include <stdlib.h>

#include "core/join.h"
#include "proto/card.h"

/* For so long a handshake outlasts its timeout, and keeps other clients waiting, without moving. */
#define PATIENCE SECOND

static uint64_t shared_host(const join_entry_t *entry)
{
    card_t card;

    if (entry->length < sizeof card)
        return 0;
    memcpy(&card, entry->bytes, sizeof card);
    return card.flags & CARD_SHM ? card.arena.host : 0;
}

static bool decide(join_letter_t *verdict, int status, const char *text)
{
    *verdict = (join_letter_t){.status = status};
    text_append(verdict->text, sizeof verdict->text, "%s", text);
    return true;
}

void parley_compose(parley_t *parley, engine_t *engine, join_round_t round, join_letter_t *letter)
{
    size_t longest = 0;

    parley->spoken = false;
    parley->since = engine_now(engine);
    parley->patience = MAX(parley->patience, PATIENCE);
    letter->id = round == ROUND_MEET ? engine_random(engine) : 0;
    letter->host = shared_host(join_letter_entry(letter, 0));
    for (uint32_t rank = 0; rank < letter->members; rank++) {
        const join_entry_t *entry = join_letter_entry(letter, rank);
        const bool odd = entry->accepting != parley->accepting;

        if (odd || entry->status != COMM_OK) {
            char text[JOIN_TEXT_MAX] = "";

            if (round != ROUND_MEET || rank)
                text_append(text, sizeof text, "rank %u: ", rank);
            text_append(text, sizeof text, "%.*s", JOIN_TEXT_MAX - 1,
                        odd ? "one of it and rank 0 accepts, and the other connects" : entry->bytes);
            decide(letter, odd ? COMM_ERR_MISMATCH : entry->status, text);
            return;
        }
        if (shared_host(entry) != letter->host)
            letter->host = 0;
        longest = MAX(longest, entry->length);
    }
    const size_t stride = MIN(round_up(sizeof(join_entry_t) + longest, sizeof(uint64_t)), letter->stride);
    for (size_t rank = 1; rank < letter->members; rank++)
        memmove((char *)(letter + 1) + rank * stride, join_letter_entry(letter, rank), stride);
    letter->stride = (uint32_t)stride;
    if (round == ROUND_READY)
        letter->members = 0;
}

static bool is_sound(join_letter_t *letter, size_t length, join_round_t round)
{
    if (length < sizeof *letter || length != join_letter_size(letter) || letter->status > COMM_OK ||
        letter->status < COMM_ERR_IO)
        return false;
    letter->text[sizeof letter->text - 1] = '\0';
    if (letter->status != COMM_OK || round == ROUND_READY)
        return letter->members == 0;
    if (letter->members == 0 || letter->members > LIMIT_RANKS || letter->stride < sizeof(join_entry_t) ||
        letter->stride % sizeof(uint64_t))
        return false;
    for (size_t i = 0; i < letter->members; i++)
        if (join_letter_entry(letter, i)->length > letter->stride - sizeof(join_entry_t))
            return false;
    return true;
}

void parley_hang_up(parley_t *parley)
{
    if (parley->line)
        line_close(parley->line);
    parley->retried |= parley->line != NULL;
    parley->line = NULL;
}

/* Their letter has not come. */
static bool consider_giving_up(parley_t *parley, const engine_t *engine, join_round_t round, join_letter_t *verdict,
                               nanos_t *wake)
{
    const nanos_t now = engine_now(engine);
    const nanos_t timeout = engine->settings.peer_timeout;
    const bool engaged = parley->accepting ? parley->line != NULL : round != ROUND_MEET;

    /* A client that has said it is ready may be in the acceptor's group already. */
    if (!parley->accepting && round == ROUND_READY) {
        *wake = timeout ? parley->since + timeout : NEVER;
        return now >= *wake &&
               decide(verdict, COMM_ERR_TIMEOUT, "the accepting side was silent for longer than COMM_PEER_TIMEOUT");
    }
    if (parley->canceled)
        return decide(verdict, COMM_ERR_CANCELED, "it was canceled");
    *wake = parley->since + parley->patience;
    if (engaged && now < *wake)
        return false;
    *wake = parley->deadline;
    if (now >= *wake)
        return decide(verdict, COMM_PENDING, "");
    if (!engaged || !parley->listener || !listener_has_client(parley->listener))
        return false;
    /* It will dial again if it is merely slow, and then gets longer. */
    parley->patience *= 2;
    return decide(verdict, JOIN_AGAIN, "");
}

/* True if that settles the round. */
static bool find_line(parley_t *parley, joins_t *joins, join_letter_t *verdict)
{
    const nanos_t now = engine_now(joins->engine);

    if (parley->canceled || (parley->accepting && !parley->listener))
        return decide(verdict, COMM_ERR_CANCELED, parley->canceled ? "it was canceled" : "the listener was closed");
    if (parley->retried && now >= parley->deadline)
        return decide(verdict, COMM_PENDING, "");
    parley->since = now;
    if (parley->accepting) {
        if (switchboard_poll(&joins->board))
            joins_stir(joins, NULL);
        parley->line = listener_take(parley->listener);
        return false;
    }
    const comm_status_t status = line_dial(&joins->board, &parley->address, &parley->line);
    return status != COMM_OK && decide(verdict, status, comm_last_error());
}

/* True if that settles the round. */
static bool speak(parley_t *parley, const join_letter_t *ours, join_letter_t *verdict)
{
    const comm_status_t status = line_send(parley->line, ours, join_letter_size(ours));

    parley->spoken = true;
    if (ours->status != COMM_OK)
        return decide(verdict, ours->status, ours->text);
    return status != COMM_OK && decide(verdict, status, comm_last_error());
}

/* COMM_OK for a sound letter of a side that is well. */
static comm_status_t hear(const parley_t *parley, nanos_t now, join_round_t round, join_letter_t **theirs)
{
    void *bytes;
    size_t length;
    comm_status_t status = parley->line ? line_receive(parley->line, &bytes, &length) : COMM_PENDING;

    /* UCP's listener can drop a new client for the error of one that just died, so a quick loss is retried. */
    if (status == COMM_ERR_UNREACHABLE && !parley->retried && now - parley->since < PATIENCE)
        return COMM_ERR_PEER_CLOSED;
    if (status != COMM_OK)
        return status;
    join_letter_t *letter = bytes;
    if (!is_sound(letter, length, round))
        status = error_set(COMM_ERR_UNREACHABLE, "the other side's list of members is malformed");
    else if (letter->status != COMM_OK)
        status = error_set((comm_status_t)letter->status, "on the other side, %s", letter->text);
    if (status == COMM_OK)
        *theirs = letter;
    else
        free(letter);
    return status;
}

bool parley_advance(parley_t *parley, joins_t *joins, join_round_t round, const join_letter_t *ours,
                    join_letter_t *verdict, join_letter_t **theirs, nanos_t *wake)
{
    if (ours->status == JOIN_AGAIN || (ours->status != COMM_OK && !parley->line))
        return decide(verdict, ours->status, ours->text);
    if (!parley->line && find_line(parley, joins, verdict))
        return true;
    if (!parley->accepting && !parley->spoken && speak(parley, ours, verdict))
        return true;

    const comm_status_t status = hear(parley, engine_now(joins->engine), round, theirs);
    if (status == COMM_PENDING)
        return consider_giving_up(parley, joins->engine, round, verdict, wake);
    if (parley->accepting && (status == COMM_OK || ours->status != COMM_OK) && speak(parley, ours, verdict))
        return true;
    if (status != COMM_OK) {
        log_line(&joins->engine->log, LOG_INFO, "a join was broken off: %s", comm_last_error());
        return decide(verdict, parley->accepting || status == COMM_ERR_PEER_CLOSED ? JOIN_AGAIN : status,
                      comm_last_error());
    }
    *verdict = **theirs;
    if (parley->accepting)
        verdict->id = ours->id;
    if (verdict->host != ours->host)
        verdict->host = 0;
    return true;
}
