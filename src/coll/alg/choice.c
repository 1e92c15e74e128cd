/* Which algorithm a call takes, by the tables and by COMM_COLL_ALGORITHM. */
#include "coll/alg/algorithm.h"

#include "base/error.h"
#include "base/text.h"
#include "coll/alg/builders.h"

const char *choice_forced_name(uint8_t forced)
{
    if (forced == FORCED_AUTO || forced == FORCED_P2P)
        return forced == FORCED_AUTO ? "auto" : "p2p";
    if (forced < FORCED_P2P)
        return tree_algorithms[forced - FORCED_TREE].name;
    return forced < FORCED_ROW + coll_algorithm_count ? coll_algorithms[forced - FORCED_ROW].name : "unknown";
}

static bool applies(uint8_t forced, coll_kind_t kind)
{
    if (forced >= FORCED_ROW)
        return coll_algorithms[forced - FORCED_ROW].kind == kind;
    return forced == FORCED_AUTO || forced == FORCED_P2P || (tree_algorithms[forced - FORCED_TREE].kinds >> kind & 1);
}

/* Applies one name to one kind; false if the kind has no algorithm of that name. */
static bool force(coll_kind_t kind, text_t name, uint8_t forced[COLL_KINDS])
{
    for (uint8_t value = 0; value < (uint8_t)(FORCED_ROW + coll_algorithm_count); value++) {
        if (applies(value, kind) && (text_is(name, choice_forced_name(value)) || text_is(name, "tree"))) {
            forced[kind] = value;
            return true;
        }
    }
    return false;
}

int choice_named(coll_kind_t kind, const char *name)
{
    uint8_t forced[COLL_KINDS];

    return force(kind, text_of(name), forced) ? forced[kind] : -1;
}

static comm_status_t refuse(text_t item, text_t call)
{
    char names[256] = "";

    for (size_t row = 0; row < coll_algorithm_count; row++)
        if (text_is(call, coll_kind_name(coll_algorithms[row].kind)) && !strstr(names, coll_algorithms[row].name))
            text_append(names, sizeof names, ", %s", coll_algorithms[row].name);
    return error_set(COMM_ERR_CONFIG, "bad value \"%.*s\" for COMM_COLL_ALGORITHM; allowed: auto, p2p%s",
                     TEXT_SHOWN(item),
                     names[0] ? names : ", or a list of NAME or COLLECTIVE=NAME from the table that comm-info prints");
}

comm_status_t choice_parse(const char *text, uint8_t forced[COLL_KINDS])
{
    uint8_t parsed[COLL_KINDS] = {FORCED_AUTO};
    text_t rest = text_of(text);

    for (bool more = true; more;) {
        text_t item;
        text_t call;
        bool known = false;

        more = text_split(&rest, ',', &item);
        text_t name = item;
        const bool one_kind = text_split(&name, '=', &call);
        call = text_trim(call);
        name = one_kind ? text_trim(name) : call;
        for (coll_kind_t kind = 0; kind < COLL_KINDS; kind++)
            if (!one_kind || text_is(call, coll_kind_name(kind)))
                known |= force(kind, name, parsed);
        if (!known)
            return refuse(text_trim(item), call);
    }
    memcpy(forced, parsed, sizeof parsed);
    return COMM_OK;
}

const coll_algorithm_t *choice_cheapest(coll_kind_t kind, int members, size_t length, bool any_order)
{
    const coll_algorithm_t *best = NULL;
    double least = 0;

    for (const coll_algorithm_t *row = coll_algorithms; row < coll_algorithms + coll_algorithm_count; row++) {
        if (row->kind != kind || (row->own_order && !any_order))
            continue;
        if ((kind == COLL_SCAN || kind == COLL_EXSCAN) && length <= SCAN_DOUBLING_MAX / (size_t)members)
            return row;
        const double cost = row->cost(&cost_model, members, (double)length);
        /* Members may round differently. No two costs are in a ratio as odd as this, so they still choose alike. */
        if (!best || cost < least * 0.99900314159265) {
            best = row;
            least = cost;
        }
    }
    return best;
}

static void build_alone(schedule_t *schedule, const coll_call_t *call)
{
    const size_t offset = coll_block_offset(call, 0);

    if (call->kind == COLL_ALLTOALLV)
        schedule_copy(schedule, place_out(call->out_offsets[0]), place_in(call->in_offsets[0]), call->in_lengths[0]);
    else if (coll_gathers(call->kind))
        schedule_copy(schedule, place_out(offset), place_in(0), call->length);
    else if (call->kind == COLL_SCATTERV)
        schedule_copy(schedule, place_out(0), place_in(offset), call->in_lengths[0]);
    else if (call->kind != COLL_EXSCAN)
        schedule_copy(schedule, place_out(0), place_in(offset), call->length);
}

const coll_algorithm_t *choice_find(const coll_call_t *call, int members)
{
    static const coll_algorithm_t alone = {.name = "copy", .build = build_alone};
    static const coll_algorithm_t exchange = {.kind = COLL_EXCHANGE, .name = "direct", .build = exchange_direct};
    const coll_algorithm_t *forced = call->forced >= FORCED_ROW ? &coll_algorithms[call->forced - FORCED_ROW] : NULL;
    size_t length = coll_is_uneven(call->kind) ? 0 : call->length;

    if (call->kind == COLL_EXCHANGE)
        return &exchange;
    if (members == 1)
        return &alone;
    if (forced && forced->kind != call->kind) { /* a widened reduce-scatter runs as an allreduce */
        const int named = choice_named(call->kind, forced->name);

        forced = named < 0 ? NULL : &coll_algorithms[named - FORCED_ROW];
    }
    if (forced && (!forced->own_order || call->kernel->commutative))
        return forced;
    if (call->kind == COLL_ALLGATHERV || call->kind == COLL_REDUCE_SCATTERV)
        length = coll_total(call, members) / (size_t)members;
    return choice_cheapest(call->kind, members, length, choice_any_order(call->kernel));
}
