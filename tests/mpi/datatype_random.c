/* Random nests of every constructor, against a model that lists each element. */
#include <stdint.h>

#include "check.h"

enum {
    SEEDS = 600,
    MOST = 3,             /* blocks, elements in a block, and dimensions */
    ELEMENTS_MAX = 30000, /* with MOST for both counts, 27 at each of three levels; arrays are kept to that too */
};

typedef struct {
    MPI_Aint place, size;
} element_t;

typedef struct {
    MPI_Datatype type;
    bool named, resized;
    MPI_Aint lb, ub, alignment;
    int count;
    element_t *elements;
} model_t;

static uint64_t state;

static int between(int least, int most)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return least + (int)((state >> 33) % (uint64_t)(most - least + 1));
}

static MPI_Aint extent_of(const model_t *model)
{
    return model->ub - model->lb;
}

static void add(model_t *to, const model_t *from, MPI_Aint place, int count)
{
    for (int copy = 0; copy < count; copy++, place += extent_of(from)) {
        if (!to->count || place + from->lb < to->lb)
            to->lb = place + from->lb;
        if (!to->count || place + from->ub > to->ub)
            to->ub = place + from->ub;
        to->resized = from->resized && (to->resized || !to->count);
        if (from->alignment > to->alignment)
            to->alignment = from->alignment;
        CHECK(to->count + from->count <= ELEMENTS_MAX);
        for (int i = 0; i < from->count; i++)
            to->elements[to->count++] = (element_t){place + from->elements[i].place, from->elements[i].size};
    }
}

static void drop(model_t *model)
{
    if (!model->named)
        OK(MPI_Type_free(&model->type));
    free(model->elements);
}

static model_t make(int depth);

/* Any constructor that takes blocks of one type. */
static void make_blocks(model_t *new, const model_t *old)
{
    const int kind = between(0, 5), count = between(1, MOST), stride = between(-4, 6);
    const bool in_bytes = kind % 2;
    int lengths[MOST], places[MOST];
    MPI_Aint bytes[MOST];

    for (int i = 0; i < count; i++) {
        lengths[i] = !i ? between(1, MOST) : kind < 4 ? lengths[0] : between(0, MOST);
        places[i] = kind < 2 ? i * stride : between(-4, 8);
        bytes[i] = places[i] * (in_bytes ? 12 : extent_of(old));
        add(new, old, bytes[i], lengths[i]);
    }
    if (kind == 0)
        OK(MPI_Type_vector(count, lengths[0], stride, old->type, &new->type));
    else if (kind == 1)
        OK(MPI_Type_create_hvector(count, lengths[0], stride * 12, old->type, &new->type));
    else if (kind == 2)
        OK(MPI_Type_create_indexed_block(count, lengths[0], places, old->type, &new->type));
    else if (kind == 3)
        OK(MPI_Type_create_hindexed_block(count, lengths[0], bytes, old->type, &new->type));
    else if (kind == 4)
        OK(MPI_Type_indexed(count, lengths, places, old->type, &new->type));
    else
        OK(MPI_Type_create_hindexed(count, lengths, bytes, old->type, &new->type));
}

static void make_struct(model_t *new, int depth)
{
    const int count = between(1, MOST);
    MPI_Count lengths[MOST], places[MOST];
    MPI_Datatype types[MOST];
    model_t parts[MOST];

    for (int i = 0; i < count; i++) {
        parts[i] = make(between(0, depth - 1));
        types[i] = parts[i].type;
        lengths[i] = between(1, MOST);
        places[i] = between(-40, 90);
        add(new, &parts[i], places[i], (int)lengths[i]);
    }
    while (!new->resized && extent_of(new) > 0 && extent_of(new) % new->alignment)
        new->ub++;
    OK(MPI_Type_create_struct_c(count, lengths, places, types, &new->type));
    for (int i = 0; i < count; i++)
        drop(&parts[i]);
}

/* A subarray or a darray: the cells whose index in each dimension is one of those chosen. */
static void make_array(model_t *new, const model_t *old, bool distributed)
{
    const int ndims = between(1, MOST), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    const int longest[] = {0, 27, 5, 3};
    int sizes[MOST], subsizes[MOST], starts[MOST], distribs[MOST], dargs[MOST], psizes[MOST];
    int cells = 1, processes = 1, process = 0;
    bool chosen[MOST][27];

    for (int d = 0; d < ndims; d++) {
        const int length = sizes[d] = between(1, longest[ndims]);
        subsizes[d] = between(1, length);
        starts[d] = between(0, length - subsizes[d]);
        distribs[d] = (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[between(0, 2)];
        psizes[d] = distribs[d] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 4);
        const int least = distribs[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (length + psizes[d] - 1) / psizes[d];
        const int block = least + between(0, 2);
        const int own = between(0, psizes[d] - 1) % ((length + block - 1) / block); /* one that gets something */
        dargs[d] = block == least && between(0, 1) ? MPI_DISTRIBUTE_DFLT_DARG : block;
        for (int i = 0; i < length; i++)
            chosen[d][i] = distributed ? i / block % psizes[d] == own : i >= starts[d] && i < starts[d] + subsizes[d];
        cells *= length;
        processes *= psizes[d];
        process = process * psizes[d] + own;
    }
    for (int cell = 0; cell < cells; cell++) {
        bool inside = true;
        for (int step = 0, rest = cell; step < ndims; step++) {
            const int d = order == MPI_ORDER_C ? ndims - 1 - step : step;
            inside &= chosen[d][rest % sizes[d]];
            rest /= sizes[d];
        }
        add(new, old, cell * extent_of(old), inside);
    }
    new->resized = true;
    new->lb = 0;
    new->ub = cells *extent_of(old);
    if (distributed)
        OK(MPI_Type_create_darray(processes, process, ndims, sizes, distribs, dargs, psizes, order, old->type,
                                  &new->type));
    else
        OK(MPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, old->type, &new->type));
}

static model_t make(int depth)
{
    model_t new = {.elements = malloc(ELEMENTS_MAX * sizeof(element_t))};
    const int kind = between(0, 9), count = between(1, MOST);

    CHECK(new.elements);
    if (!depth) {
        new.named = true;
        new.type = (MPI_Datatype[]){MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE}[kind % 4];
        new.ub = new.alignment = 1 << kind % 4;
        new.elements[new.count++] = (element_t){0, new.ub};
        return new;
    }
    if (kind < 2) {
        make_struct(&new, depth);
        return new;
    }
    model_t old = make(depth - 1);
    if (kind < 6) {
        make_blocks(&new, &old);
    } else if (kind < 8) {
        make_array(&new, &old, kind == 7);
    } else if (kind == 8) {
        add(&new, &old, 0, count);
        OK(count > 1 ? MPI_Type_contiguous(count, old.type, &new.type) : MPI_Type_dup(old.type, &new.type));
    } else {
        add(&new, &old, 0, 1);
        new.resized = true;
        new.lb = between(-20, 20);
        new.ub = new.lb + between(-10, 60);
        OK(MPI_Type_create_resized(old.type, new.lb, extent_of(&new), &new.type));
    }
    drop(&old);
    return new;
}

/* Sends two copies to the next rank, which has made the same type, as bytes and back. */
static void check_bytes(const model_t *model, MPI_Aint low, MPI_Aint high, int bytes)
{
    const MPI_Aint extent = extent_of(model), first = low + (extent < 0 ? extent : 0);
    const size_t span = (size_t)(high - low + labs(extent));
    char *memory = malloc(span), *back = calloc(span, 1), *expected = calloc(span, 1);
    char *packed = malloc(2 * (size_t)bytes), *listed = malloc(2 * (size_t)bytes), *at = listed;
    int position = 0;

    if (!memory || !back || !expected || !packed || !listed)
        abort();
    for (size_t i = 0; i < span; i++)
        memory[i] = (char)(i % 251 + 1);
    for (int i = 0; i < 2 * model->count; i++) {
        const element_t *element = &model->elements[i % model->count];
        const MPI_Aint place = element->place + i / model->count * extent - first;
        memcpy(at, memory + place, element->size);
        memcpy(expected + place, at, element->size);
        at += element->size;
    }
    OK(MPI_Pack(memory - first, 2, model->type, packed, 2 * bytes, &position, MPI_COMM_WORLD));
    CHECK(position == 2 * bytes && memcmp(packed, listed, position) == 0);
    OK(MPI_Sendrecv(memory - first, 2, model->type, next, 0, back - first, 2, model->type, previous, 0, MPI_COMM_WORLD,
                    MPI_STATUS_IGNORE));
    CHECK(memcmp(back, expected, span) == 0);
    free(memory);
    free(back);
    free(expected);
    free(packed);
    free(listed);
}

static void check_model(model_t *model)
{
    MPI_Aint low = model->elements[0].place, high = low, lb, extent;
    MPI_Status status = {0};
    int bytes = 0, got;

    for (const element_t *element = model->elements; element < model->elements + model->count; element++) {
        low = element->place < low ? element->place : low;
        high = element->place + element->size > high ? element->place + element->size : high;
        bytes += (int)element->size;
    }
    OK(MPI_Type_commit(&model->type));
    OK(MPI_Type_size(model->type, &got));
    CHECK(got == bytes);
    OK(MPI_Type_get_extent(model->type, &lb, &extent));
    CHECK(lb == model->lb && extent == extent_of(model));
    OK(MPI_Type_get_true_extent(model->type, &lb, &extent));
    CHECK(lb == low && extent == high - low);
    check_bytes(model, low, high, bytes);

    const int more = between(0, model->count - 1);
    for (int i = 0; i < more; i++)
        bytes += (int)model->elements[i].size;
    OK(MPI_Status_set_elements(&status, MPI_BYTE, bytes));
    OK(MPI_Get_elements(&status, model->type, &got));
    CHECK(got == model->count + more);
    OK(MPI_Get_count(&status, model->type, &got));
    CHECK(got == (more ? MPI_UNDEFINED : 1));
}

static void nests(void)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        state = seed * 0x9e3779b97f4a7c15U;
        model_t model = make(between(1, 3));
        check_model(&model);
        drop(&model);
    }
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"nests", nests, false}};

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
