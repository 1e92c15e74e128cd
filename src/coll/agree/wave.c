#include "coll/agree/wave.h"

#include <stdlib.h>

bool wave_create(wave_t *wave, comm_group_t *group)
{
    *wave = (wave_t){.group = group,
                     .awaited = malloc(2 * (size_t)group->size * sizeof *wave->awaited),
                     .direct = calloc((size_t)group->size, 1)};
    return wave->awaited && wave->direct;
}

void wave_destroy(wave_t *wave)
{
    free(wave->awaited);
    free(wave->direct);
}

static bool is_leader(const wave_t *wave)
{
    return wave->answer.question.leader == wave->group->rank;
}

void wave_add_exception(wave_t *wave, ranks_t ranks)
{
    answer_t *answer = &wave->answer;
    ranks_t *last = answer->count ? &answer->exceptions[answer->count - 1] : NULL;

    if (is_leader(wave)) {
        for (int rank = ranks.first; rank < ranks.end; rank++) {
            if (wave->direct[rank] != answer->question.phase)
                wave->awaited[wave->count++] = (awaited_t){.rank = rank};
            wave->direct[rank] = (uint8_t)answer->question.phase;
        }
    } else if (last && (last->end == ranks.first || answer->count == WAVE_EXCEPTIONS)) {
        *last = (ranks_t){MIN(last->first, ranks.first), MAX(last->end, ranks.end)};
    } else {
        answer->exceptions[answer->count++] = ranks;
    }
}

static void split(wave_t *wave, int first, int end)
{
    const int each = (end - first + WAVE_FANOUT - 1) / WAVE_FANOUT;

    for (; first < end; first += each) {
        const int part_end = MIN(first + each, end);
        int relay = first;

        while (relay < part_end && member_is_lost(wave->group, relay))
            relay++;
        if (relay > first)
            wave_add_exception(wave, (ranks_t){first, relay});
        if (relay + 1 == part_end && is_leader(wave))
            wave_add_exception(wave, (ranks_t){relay, part_end});
        else if (relay < part_end)
            wave->awaited[wave->count++] = (awaited_t){.rank = relay, .end = part_end};
    }
}

void wave_begin(wave_t *wave, question_t question)
{
    wave->answer.question = question;
    wave->answer.flags = UINT64_MAX;
    wave->answer.intent = wave->answer.count = 0;
    wave->count = 0;
    if (is_leader(wave))
        memset(wave->direct, 0, (size_t)wave->group->size);
    split(wave, wave->group->rank + 1, question.end);
}

/* A lost relay's range is split afresh, so that the ranks of a silent host time out side by side. */
static void replace(wave_t *wave, size_t index)
{
    const awaited_t lost = wave->awaited[index];

    wave->awaited[index] = wave->awaited[--wave->count];
    if (lost.end) {
        wave_add_exception(wave, (ranks_t){lost.rank, lost.rank + 1});
        split(wave, lost.rank + 1, lost.end);
    }
}

void wave_skip(wave_t *wave, int rank)
{
    for (size_t i = 0; i < wave->count; i++) {
        if (wave->awaited[i].rank == rank && wave->awaited[i].end) {
            replace(wave, i);
            return;
        }
    }
}

bool wave_advance(wave_t *wave, void (*ask)(void *arg, int rank, question_t question), void *arg)
{
    question_t question = wave->answer.question;

    for (size_t i = 0; i < wave->count;) {
        awaited_t *awaited = &wave->awaited[i];

        if (!group_contact(wave->group, awaited->rank))
            return false;
        if (member_is_lost(wave->group, awaited->rank)) {
            replace(wave, i);
            continue;
        }
        question.end = awaited->end;
        if (!awaited->sent)
            ask(arg, awaited->rank, question);
        awaited->sent = true;
        i++;
    }
    return true;
}

bool answer_parse(const void *bytes, size_t length, const comm_group_t *group, int rank, answer_t *answer)
{
    if (length < offsetof(answer_t, exceptions) || length > sizeof *answer)
        return false;
    memcpy(answer, bytes, length);
    if (answer->count > WAVE_EXCEPTIONS || answer_length(answer) != length || answer->question.end > group->size)
        return false;
    for (const ranks_t *ranks = answer->exceptions; ranks < answer->exceptions + answer->count; ranks++)
        if (ranks->first < rank || ranks->first >= ranks->end || ranks->end > answer->question.end)
            return false;
    return true;
}

void wave_take_answer(wave_t *wave, int rank, const answer_t *answer)
{
    const question_t *asked = &answer->question, *open = &wave->answer.question;
    size_t i = 0;

    while (i < wave->count && (wave->awaited[i].rank != rank || wave->awaited[i].end != asked->end))
        i++;
    if (i == wave->count || asked->leader != open->leader || asked->phase != open->phase)
        return;
    wave->awaited[i] = wave->awaited[--wave->count];
    wave->answer.flags &= answer->flags;
    wave->answer.intent |= answer->intent;
    for (size_t j = 0; j < answer->count; j++)
        wave_add_exception(wave, answer->exceptions[j]);
}
