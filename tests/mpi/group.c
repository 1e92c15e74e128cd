/* Groups, against plain lists of ranks; and info objects. */
#include "check.h"

enum {
    RANKS_MAX = 64
};

typedef struct {
    MPI_Group group;
    int count, ranks[RANKS_MAX]; /* in the world */
} model_t;

static unsigned seed = 1;

static int below(int bound)
{
    return rand_r(&seed) % bound;
}

static int find(const int *list, int count, int value)
{
    for (int i = 0; i < count; i++)
        if (list[i] == value)
            return i;
    return MPI_UNDEFINED;
}

static void verify(const model_t *model, const model_t *world)
{
    int ranks[RANKS_MAX], value;

    CHECK(MPI_Group_size(model->group, &value) == MPI_SUCCESS && value == model->count);
    CHECK(MPI_Group_rank(model->group, &value) == MPI_SUCCESS && value == find(model->ranks, model->count, rank));
    CHECK((model->group == MPI_GROUP_EMPTY) == (model->count == 0));
    OK(MPI_Group_translate_ranks(model->group, model->count, world->ranks, world->group, ranks));
    CHECK(memcmp(ranks, model->ranks, model->count * sizeof(int)) == 0);
    OK(MPI_Group_translate_ranks(world->group, size, world->ranks, model->group, ranks));
    for (int i = 0; i < size; i++)
        CHECK(ranks[i] == find(model->ranks, model->count, i));
}

/* Includes or excludes a shuffled list, or a range. */
static model_t select_from(const model_t *from)
{
    const int first = below(from->count), last = below(from->count), stride = (1 + below(3)) * (last < first ? -1 : 1);
    const bool range = below(2), include = below(3);
    int listed[RANKS_MAX] = {0}, count = 0;
    model_t made = {0};

    for (int i = 0; i < from->count && !range; i++) {
        const int at = below(i + 1);
        listed[i] = listed[at];
        listed[at] = i;
        count += below(8) != 0;
    }
    for (; range && count <= (last - first) / stride; count++)
        listed[count] = first + count * stride;
    if (range)
        OK((include ? MPI_Group_range_incl : MPI_Group_range_excl)(from->group, 1, (int[][3]){{first, last, stride}},
                                                                   &made.group));
    else
        OK((include ? MPI_Group_incl : MPI_Group_excl)(from->group, count, listed, &made.group));
    for (int i = 0; i < (include ? count : from->count); i++)
        if (include || find(listed, count, i) == MPI_UNDEFINED)
            made.ranks[made.count++] = from->ranks[include ? listed[i] : i];
    return made;
}

static void add_filtered(model_t *made, const model_t *from, const model_t *other, bool inside)
{
    for (int i = 0; i < from->count; i++)
        if ((find(other->ranks, other->count, from->ranks[i]) != MPI_UNDEFINED) == inside)
            made->ranks[made->count++] = from->ranks[i];
}

static void algebra(void)
{
    model_t world = {.count = size};

    OK(MPI_Comm_group(MPI_COMM_WORLD, &world.group));
    for (int i = 0; i < size; i++)
        world.ranks[i] = i;
    for (int round = 0; round < 100; round++) {
        model_t models[5] = {select_from(&world)}, *a = &models[0], *b = &models[1];
        int result;

        *b = select_from(a->count && below(2) ? a : &world);
        models[2] = *a;
        add_filtered(&models[2], b, a, false);
        add_filtered(&models[3], a, b, true);
        add_filtered(&models[4], a, b, false);
        OK(MPI_Group_union(a->group, b->group, &models[2].group));
        OK(MPI_Group_intersection(a->group, b->group, &models[3].group));
        OK(MPI_Group_difference(a->group, b->group, &models[4].group));
        OK(MPI_Group_compare(a->group, b->group, &result));
        if (a->count != b->count || models[4].count)
            CHECK(result == MPI_UNEQUAL);
        else
            CHECK(result == (memcmp(a->ranks, b->ranks, a->count * sizeof(int)) ? MPI_SIMILAR : MPI_IDENT));
        for (size_t i = 0; i < COUNT_OF(models); i++) {
            verify(&models[i], &world);
            CHECK(MPI_Group_free(&models[i].group) == MPI_SUCCESS && models[i].group == MPI_GROUP_NULL);
        }
    }
    OK(MPI_Group_free(&world.group));
}

static void bad_input(void)
{
    MPI_Group world, made;
    int translated;

    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_translate_ranks(world, 1, (int[]){MPI_PROC_NULL}, MPI_GROUP_EMPTY, &translated));
    CHECK(translated == MPI_PROC_NULL);
    REFUSED(MPI_Group_translate_ranks(world, 1, &size, world, &translated), MPI_ERR_RANK, "ranks1[0]");
    REFUSED(MPI_Group_incl(world, 2, (int[]){0, 0}, &made), MPI_ERR_RANK, "ranks[1]");
    REFUSED(MPI_Group_excl(world, -1, &rank, &made), MPI_ERR_ARG, "n is -1");
    REFUSED(MPI_Group_incl(world, 1, NULL, &made), MPI_ERR_ARG, "ranks is NULL");
    REFUSED(MPI_Group_range_incl(world, 1, (int[][3]){{0, 0, 0}}, &made), MPI_ERR_ARG, "stride of 0");
    REFUSED(MPI_Group_range_incl(world, 1, (int[][3]){{0, 2147483647, 1}}, &made), MPI_ERR_RANK, "ranges[0]");
    OK(MPI_Group_free(&world));
}

/* Before MPI_Init. */
static void info_objects(void)
{
    char text[MPI_MAX_INFO_VAL + 1];
    MPI_Info info, copy;
    int length = 3, flag;

    OK(MPI_Info_create(&info));
    for (int i = 0; i < 20; i++) {
        snprintf(text, sizeof text, "key%d", i);
        OK(MPI_Info_set(info, text, text));
    }
    OK(MPI_Info_set(info, "key1", "changed"));
    OK(MPI_Info_delete(info, "key0"));
    OK(MPI_Info_dup(info, &copy));
    OK(MPI_Info_free(&info));
    CHECK(MPI_Info_get_nkeys(copy, &flag) == MPI_SUCCESS && flag == 19);
    CHECK(MPI_Info_get_nthkey(copy, 0, text) == MPI_SUCCESS && strcmp(text, "key1") == 0);
    OK(MPI_Info_get_string(copy, "key1", &length, text, &flag));
    CHECK(flag && length == 8 && strcmp(text, "ch") == 0);
    CHECK(MPI_Info_get(copy, "key1", 3, text, &flag) == MPI_SUCCESS && flag && strcmp(text, "cha") == 0);
    CHECK(MPI_Info_get_valuelen(copy, "key0", &length, &flag) == MPI_SUCCESS && !flag && length == 8);
    OK(MPI_Info_free(&copy));
    OK(MPI_Info_create_env(3, (char *[]){"solver", "-n", "7"}, &info));
    CHECK(MPI_Info_get(info, "command", 99, text, &flag) == MPI_SUCCESS && flag && strcmp(text, "solver") == 0);
    CHECK(MPI_Info_get(info, "argv", 99, text, &flag) == MPI_SUCCESS && flag && strcmp(text, "-n 7") == 0);
    OK(MPI_Info_free(&info));
}

static void info_errors(void)
{
    char text[MPI_MAX_INFO_VAL + 2] = "";
    MPI_Info info = MPI_INFO_ENV;
    int flag;

    CHECK(MPI_Info_get(info, "maxprocs", 9, text, &flag) == MPI_SUCCESS && flag && strtol(text, NULL, 10) == size);
    REFUSED(MPI_Info_free(&info), MPI_ERR_INFO, "MPI_INFO_ENV");
    OK(MPI_Info_create(&info));
    memset(text, 'x', sizeof text - 1);
    REFUSED(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY, "key");
    REFUSED(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE, "value");
    REFUSED(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY, "key");
    REFUSED(MPI_Info_get_nthkey(info, 0, text), MPI_ERR_ARG, "n is 0");
    OK(MPI_Info_free(&info));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"algebra", algebra, false}, {"bad_input", bad_input, false}, {"info_errors", info_errors, false}};

    info_objects();
    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
