#include "mpi/tool/facts.h"

#include <stdio.h>

static const struct {
    const char *name, *help;
} topics[TOPICS] = {{"settings", "libcomm's settings"}, {"counters", "what libcomm has done in this process"}};

static _Atomic int initializations;

int tool_check(bool valid, int otherwise)
{
    return initializations == 0 ? MPI_T_ERR_NOT_INITIALIZED : valid ? MPI_SUCCESS : otherwise;
}

int PMPI_T_init_thread(int required, int *provided)
{
    if (!provided)
        return MPI_T_ERR_INVALID;
    *provided = required;
    initializations++;
    return MPI_SUCCESS;
}
PROFILED(MPI_T_init_thread)

int PMPI_T_finalize(void)
{
    const int code = tool_check(true, MPI_SUCCESS);

    initializations -= code == MPI_SUCCESS;
    return code;
}
PROFILED(MPI_T_finalize)

typedef struct {
    const char *name; /* what is wanted, unless `index` says */
    int index, count;
    fact_t *fact;
} search_t;

static void visit(const comm_fact_t *fact, void *arg)
{
    search_t *search = arg;

    if (search->name && strcmp(search->name, fact->name) == 0)
        search->index = search->count;
    if (search->count++ != search->index || !search->fact)
        return;
    snprintf(search->fact->name, sizeof search->fact->name, "%s", fact->name);
    snprintf(search->fact->value, sizeof search->fact->value, "%s", fact->value);
    snprintf(search->fact->help, sizeof search->fact->help, "%s", fact->help);
    search->fact->number = fact->number;
}

static int look(topic_t topic, search_t *search)
{
    return tool_check(comm_query(layer_context, topics[topic].name, visit, search) == COMM_OK, MPI_T_ERR_CANNOT_INIT);
}

int facts_count(topic_t topic, int *count)
{
    search_t search = {.index = -1};
    const int code = look(topic, &search);

    TOOL_GIVE(count, search.count);
    return code;
}

int facts_find(topic_t topic, const char *name, int *index)
{
    search_t search = {.name = name, .index = -1};
    const int code = look(topic, &search);

    TOOL_GIVE(index, search.index);
    return code == MPI_SUCCESS && search.index < 0 ? MPI_T_ERR_INVALID_NAME : code;
}

int facts_get(topic_t topic, int index, fact_t *fact)
{
    search_t search = {.index = index, .fact = fact};
    const int code = look(topic, &search);

    return code == MPI_SUCCESS && (index < 0 || index >= search.count) ? MPI_T_ERR_INVALID_INDEX : code;
}

void tool_give_text(const char *text, char *buffer, int *length)
{
    if (!length)
        return;
    const int needed = snprintf(buffer, buffer && *length > 0 ? (size_t)*length : 0, "%s", text) + 1;
    *length = buffer && *length > 0 ? MIN(needed, *length) : needed;
}

/* ---- Categories ---- */

static int check_category(int index)
{
    return tool_check(index >= 0 && index < TOPICS, MPI_T_ERR_INVALID_INDEX);
}

/* How many variables of that topic the category has, and the first `room` of their indices. TOPICS has none. */
static int list(int category, topic_t topic, int *count, int room, int indices[])
{
    int code = check_category(category), found = 0;

    if (code == MPI_SUCCESS && category == (int)topic)
        code = facts_count(topic, &found);
    for (int i = 0; i < MIN(found, room); i++)
        indices[i] = i;
    TOOL_GIVE(count, found);
    return code;
}

int PMPI_T_category_get_num(int *num_cat)
{
    TOOL_GIVE(num_cat, TOPICS);
    return tool_check(num_cat, MPI_T_ERR_INVALID);
}
PROFILED(MPI_T_category_get_num)

int PMPI_T_category_get_index(const char *name, int *cat_index)
{
    int index = 0;

    while (name && index < TOPICS && strcmp(topics[index].name, name) != 0)
        index++;
    TOOL_GIVE(cat_index, index);
    return tool_check(name && index < TOPICS, MPI_T_ERR_INVALID_NAME);
}
PROFILED(MPI_T_category_get_index)

int PMPI_T_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len, int *num_cvars,
                             int *num_pvars, int *num_categories)
{
    const int code = list(cat_index, TOPIC_SETTINGS, num_cvars, 0, NULL);

    if (code != MPI_SUCCESS)
        return code;
    tool_give_text(topics[cat_index].name, name, name_len);
    tool_give_text(topics[cat_index].help, desc, desc_len);
    TOOL_GIVE(num_categories, 0);
    return list(cat_index, TOPIC_COUNTERS, num_pvars, 0, NULL);
}
PROFILED(MPI_T_category_get_info)

#define LISTING(name, topic)                                                                                           \
    int P##name(int cat_index, int len, int indices[])                                                                 \
    {                                                                                                                  \
        return len > 0 && !indices ? MPI_T_ERR_INVALID : list(cat_index, topic, NULL, len, indices);                   \
    }                                                                                                                  \
    PROFILED(name)

LISTING(MPI_T_category_get_cvars, TOPIC_SETTINGS)
LISTING(MPI_T_category_get_pvars, TOPIC_COUNTERS)
LISTING(MPI_T_category_get_categories, TOPICS)
LISTING(MPI_T_category_get_events, TOPICS)

int PMPI_T_category_get_num_events(int cat_index, int *num_events)
{
    return list(cat_index, TOPICS, num_events, 0, NULL);
}
PROFILED(MPI_T_category_get_num_events)

int PMPI_T_category_changed(int *update_number)
{
    TOOL_GIVE(update_number, 0);
    return tool_check(update_number, MPI_T_ERR_INVALID);
}
PROFILED(MPI_T_category_changed)

/* ---- There are no events ---- */

int PMPI_T_event_get_num(int *num_events)
{
    return list(TOPIC_SETTINGS, TOPICS, num_events, 0, NULL);
}
PROFILED(MPI_T_event_get_num)

int PMPI_T_source_get_num(int *num_sources)
{
    return PMPI_T_event_get_num(num_sources);
}
PROFILED(MPI_T_source_get_num)
