#include "world.h"

#include <fcntl.h>
#include <limits.h>

static struct {
    int universe;
    bool spare;        /* every world is told of room for one more rank */
    int count;         /* so far */
    list_t registered; /* PMIx's thread's */
    int ready[2];      /* a pipe of world_t *, from that thread */
} worlds = {.registered = {&worlds.registered, &worlds.registered}};

bool worlds_open(const options_t *options)
{
    worlds.universe = options->universe ? options->universe : binding_capacity(&options->binding);
    worlds.spare = !options->universe;
    return pipe2(worlds.ready, O_CLOEXEC) == 0 && fcntl(worlds.ready[0], F_SETFL, O_NONBLOCK) == 0;
}

int worlds_fd(void)
{
    return worlds.ready[0];
}

world_t *worlds_take(void)
{
    void *world;

    return read(worlds.ready[0], &world, sizeof world) == sizeof world ? world : NULL;
}

world_t *worlds_find(const char *name)
{
    LIST_EACH (node, &worlds.registered) {
        world_t *world = CONTAINER_OF(node, world_t, registered);

        if (strcmp(world->name, name) == 0)
            return world;
    }
    return NULL;
}

/* "0,1,2" */
static char *list_ranks(int ranks)
{
    char *list = malloc((size_t)ranks * sizeof ",2147483647"), *end = list;

    for (int rank = 0; list && rank < ranks; rank++)
        end += sprintf(end, rank ? ",%d" : "%d", rank);
    return list;
}

static void add(pmix_data_array_t *array, const char *key, const void *value, pmix_data_type_t type)
{
    PMIx_Info_load((pmix_info_t *)array->array + array->size++, key, value, type);
}

static void forget(pmix_data_array_t *array)
{
    for (size_t i = 0; array->array && i < array->size; i++)
        PMIX_INFO_DESTRUCT((pmix_info_t *)array->array + i);
    array->size = 0;
}

/* Given anything for a rank, PMIx no longer derives its place from the maps. */
static void describe_rank(pmix_data_array_t *description, pmix_rank_t rank, uint32_t application)
{
    pmix_info_t info[5] = {0};
    pmix_data_array_t facts = {.type = PMIX_INFO, .array = info};
    const uint16_t local = (uint16_t)rank;

    add(&facts, PMIX_RANK, &rank, PMIX_PROC_RANK);
    add(&facts, PMIX_APPNUM, &application, PMIX_UINT32);
    add(&facts, PMIX_LOCAL_RANK, &local, PMIX_UINT16);
    add(&facts, PMIX_NODE_RANK, &local, PMIX_UINT16);
    add(&facts, PMIX_NODEID, &(uint32_t){0}, PMIX_UINT32);
    add(description, PMIX_PROC_INFO_ARRAY, &facts, PMIX_DATA_ARRAY);
    forget(&facts);
}

/* The maps are plain lists, because PMIx_generate_regex overruns a buffer on a long host name. */
static bool describe(world_t *world)
{
    enum {
        FACTS = 7
    };
    pmix_data_array_t *description = &world->description;
    char host[HOST_NAME_MAX + 1] = "", *list = list_ranks(world->size);
    const uint32_t size = (uint32_t)world->size, universe = (uint32_t)MAX(worlds.universe, world->size + worlds.spare);
    const bool mixed = world->program_count > 1;
    pmix_rank_t rank = 0;

    description->array = list ? calloc(FACTS + (mixed ? size : 0), sizeof(pmix_info_t)) : NULL;
    if (description->array) {
        gethostname(host, sizeof host);
        add(description, PMIX_JOB_SIZE, &size, PMIX_UINT32);
        add(description, PMIX_UNIV_SIZE, &universe, PMIX_UINT32);
        add(description, PMIX_LOCAL_SIZE, &size, PMIX_UINT32);
        add(description, PMIX_NUM_ALLOCATED_NODES, &(uint32_t){1}, PMIX_UINT32);
        add(description, PMIX_NODE_MAP, host, PMIX_STRING);
        add(description, PMIX_PROC_MAP, list, PMIX_STRING);
        if (!mixed)
            add(description, PMIX_APPNUM, &(uint32_t){0}, PMIX_UINT32);
        for (uint32_t application = 0; mixed && application < world->program_count; application++)
            for (int i = 0; i < world->programs[application].ranks; i++)
                describe_rank(description, rank++, application);
    }
    free(list);
    return description->array != NULL;
}

/* On PMIx's thread, since this reads its list of namespaces without a lock. */
static pmix_status_t learn_contact(rank_t *rank, const pmix_proc_t *proc)
{
    const pmix_status_t code = PMIx_server_setup_fork(proc, &rank->contact.items);

    while (rank->contact.items && rank->contact.items[rank->contact.count])
        rank->contact.count++;
    return code;
}

/* Runs after the namespace has been registered, and after each rank. */
static void register_next(pmix_status_t code, void *arg)
{
    world_t *world = arg;
    pmix_proc_t proc;

    if (world->clients == 0) {
        forget(&world->description);
        list_append(&worlds.registered, &world->registered);
    }
    if (code == PMIX_SUCCESS && world->clients < world->size) {
        PMIX_LOAD_PROCID(&proc, world->name, (pmix_rank_t)world->clients);
        code = learn_contact(&world->ranks[world->clients++], &proc);
        if (code == PMIX_SUCCESS)
            code = PMIx_server_register_client(&proc, geteuid(), getegid(), NULL, register_next, world);
        if (code == PMIX_SUCCESS)
            return;
    }
    world->status = code;
    if (write(worlds.ready[1], &arg, sizeof arg) != sizeof arg)
        abort();
}

static void destroy(pmix_status_t code, void *arg)
{
    world_t *world = arg;

    (void)code;
    list_remove(&world->registered);
    for (int rank = 0; world->ranks && rank < world->size; rank++)
        world_free_environment(world->ranks[rank].contact.items);
    forget(&world->description);
    free(world->description.array);
    free(world->ranks);
    free(world);
}

bool world_begin(program_t *programs, size_t count, pmix_spawn_cbfunc_t answer, void *answer_arg)
{
    world_t *world = malloc(sizeof *world);

    if (!world)
        return false;
    *world = (world_t){.number = worlds.count++,
                       .programs = programs,
                       .program_count = count,
                       .answer = answer,
                       .answer_arg = answer_arg};
    list_init(&world->registered);
    for (size_t i = 0; i < count; i++)
        world->size += programs[i].ranks;
    snprintf(world->name, sizeof world->name, answer ? "commrun.%d.spawn.%d" : "commrun.%d.job", getpid(),
             world->number);
    world->ranks = calloc((size_t)MAX(world->size, 1), sizeof *world->ranks);
    if (world->ranks && describe(world) &&
        PMIx_server_register_nspace(world->name, world->size, world->description.array, world->description.size,
                                    register_next, world) == PMIX_SUCCESS)
        return true;
    destroy(PMIX_SUCCESS, world);
    return false;
}

void world_retire(world_t *world)
{
    PMIx_server_deregister_nspace(world->name, destroy, world);
}
