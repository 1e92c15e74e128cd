/* The summary as JSON. docs/profiling.md describes it, and programs rely on that: fields may only be added. */
#include <inttypes.h>

#include "profile/json.h"
#include "profile/summary.h"

typedef struct {
    FILE *out;
    size_t items;
} array_t;

static array_t open_array(FILE *out, const char *key)
{
    fprintf(out, ",\n\"%s\":[", key);
    return (array_t){out, 0};
}

static FILE *next_item(array_t *array)
{
    fputs(array->items++ ? ",\n " : "\n ", array->out);
    return array->out;
}

static void write_number(FILE *out, const char *key, uint64_t value)
{
    fprintf(out, ",\"%s\":%" PRIu64, key, value);
}

static void write_times(FILE *out, nanos_t time, nanos_t late, nanos_t polling)
{
    write_number(out, "time_ns", time);
    write_number(out, "late_ns", late);
    write_number(out, "moving_ns", time - late - polling);
    write_number(out, "polling_ns", polling);
}

static void write_figure(FILE *out, const figure_t *figure)
{
    fputs("{\"name\":", out);
    json_string(out, figure->name);
    if (figure->kind == FIGURE_CALL) {
        if (figure->id < SIZE_CLASSES - 1)
            write_number(out, "up_to_bytes", size_class_max(figure->id));
        else
            fputs(",\"up_to_bytes\":null", out);
        write_number(out, "count", figure->count);
        write_number(out, "bytes", figure->bytes);
        write_times(out, figure->time, figure->late, figure->polling);
    } else if (figure->kind == FIGURE_GROUP) {
        write_number(out, "calls", figure->count);
        write_number(out, "late_ns", figure->late);
    } else {
        write_number(out, "bytes", figure->bytes);
        write_number(out, "failures", figure->count);
    }
    fputc('}', out);
}

static void write_ranks(const summary_t *summary, FILE *out)
{
    array_t array = open_array(out, "ranks");

    for (int rank = 0; rank < summary->size; rank++) {
        const rank_total_t *total = &summary->ranks[rank];
        if (!summary->parts[rank])
            continue;
        fprintf(next_item(&array), "{\"rank\":%d", rank);
        write_number(out, "wall_ns", summary->parts[rank]->wall);
        write_number(out, "calls", total->calls);
        write_times(out, total->time, total->late, total->polling);
        write_number(out, "waited_for_ns", total->blame);
        write_number(out, "unexpected_messages", summary->parts[rank]->counters[COUNTER_UNEXPECTED_MESSAGES]);
        fputc('}', out);
    }
    fputc(']', out);
    array = open_array(out, "missing");
    for (int rank = 0; summary->complete && rank < summary->size; rank++)
        if (!summary->parts[rank])
            fprintf(next_item(&array), "%d", rank);
    fputc(']', out);
}

static void write_matrix(const summary_t *summary, FILE *out)
{
    array_t array = open_array(out, "matrix");

    for (int rank = 0; rank < summary->size; rank++) {
        const part_t *part = summary->parts[rank];
        for (size_t i = 0; part && i < part->edge_count; i++) {
            const edge_t *edge = &part_edges(part)[i];
            fprintf(next_item(&array), "{\"from\":%d,\"to\":%" PRId64, rank, edge->peer);
            write_number(out, "messages", edge->messages);
            write_number(out, "bytes", edge->bytes);
            write_number(out, "late_ns", edge->late);
            write_number(out, "collective_bytes", edge->collective);
            write_number(out, "accesses", edge->accesses);
            write_number(out, "written_bytes", edge->written);
            write_number(out, "read_bytes", edge->read);
            fputc('}', out);
        }
    }
    fputc(']', out);
}

void summary_write_json(const summary_t *summary, FILE *out)
{
    static const char *const keys[FIGURE_KINDS] = {"calls", "groups", "lanes"};
    const figure_t *figure = summary->figures;

    fprintf(out, "{\"version\":%d,\"job\":\"%016" PRIx64 "\",\"size\":%d,\"complete\":%s", SUMMARY_VERSION,
            summary->job, summary->size, summary->complete ? "true" : "false");
    write_number(out, "wall_ns", summary->longest);
    for (size_t kind = 0; kind < FIGURE_KINDS; kind++) {
        array_t array = open_array(out, keys[kind]);
        for (; figure < summary->figures + summary->figure_count && figure->kind == kind; figure++)
            write_figure(next_item(&array), figure);
        fputc(']', out);
    }
    for (size_t i = 0; i < COUNTERS; i++)
        fprintf(out, "%s\"%s\":%" PRIu64, i ? "," : ",\n\"counters\":{", counter_infos[i].name, summary->counters[i]);
    fputc('}', out);
    array_t advice = open_array(out, "advice");
    for (size_t i = 0; i < summary->advice_count; i++)
        json_string(next_item(&advice), summary->advice[i]);
    fputc(']', out);
    write_ranks(summary, out);
    write_matrix(summary, out);
    fputs("}\n", out);
}
