#include "proto/group/words.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

const char *words_term(const groups_t *groups, const char *term)
{
    const char *theirs = groups->words.term ? groups->words.term(term) : NULL;

    return theirs ? theirs : term;
}

const char *words_call(const groups_t *groups)
{
    return groups->words.call ? groups->words.call() : NULL;
}

phrase_t words_rank(const comm_group_t *group, int rank)
{
    phrase_t phrase = {"any rank"};

    if (rank < 0)
        return phrase;
    snprintf(phrase.text, sizeof phrase.text, "rank %d", rank);
    if (group && group->groups->words.rank)
        group->groups->words.rank(group, rank, phrase.text, sizeof phrase.text);
    return phrase;
}

member_phrase_t words_member(const comm_group_t *group, int rank)
{
    member_phrase_t phrase = {""};

    text_append(phrase.text, sizeof phrase.text, "%s of %s", words_rank(group, rank).text, group_name(group).text);
    return phrase;
}

phrase_t words_tag(const groups_t *groups, uint64_t tag)
{
    phrase_t phrase = {"any tag"};

    if (tag == COMM_ANY_TAG)
        return phrase;
    snprintf(phrase.text, sizeof phrase.text, "tag %" PRIu64, tag);
    if (groups->words.tag)
        groups->words.tag(tag, phrase.text, sizeof phrase.text);
    return phrase;
}

bool words_tag_is_internal(const groups_t *groups, uint64_t tag)
{
    const phrase_t phrase = words_tag(groups, tag);

    return strncmp(phrase.text, "tag ", 4) != 0 && strcmp(phrase.text, "any tag") != 0;
}

phrase_t words_place(const comm_group_t *group)
{
    phrase_t phrase = {""};

    if (group && group->name[0])
        text_append(phrase.text, sizeof phrase.text, ", in %s", group->name);
    return phrase;
}
