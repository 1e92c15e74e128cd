#include "mpi/rma/site.h"

#include <stdlib.h>
#include <string.h>

#include "mpi/request/request.h"

int site_find(site_t *site)
{
    static const buffer_names_t names = {"target_disp", "target_count", "target_datatype"};
    window_t *win = site->win;
    comm_data_t data;
    ptrdiff_t offset;
    int code = datatype_describe(site, site->count, site->type, &names, &data);

    site->length = 0;
    if (code != MPI_SUCCESS || site->rank == MPI_PROC_NULL ||
        (code = window_check_rank(win, site->rank, "target_rank")) != MPI_SUCCESS)
        return code;
    const target_t *target = &win->targets[site->rank];
    if (site->disp < 0 && !win->dynamic)
        return error_make(MPI_ERR_DISP, "target_disp is %lld", (long long)site->disp);
    if ((!window_is_open(win, target) && (code = window_open(win, site->rank)) != MPI_SUCCESS) || !data.length)
        return code;
    const size_t span = datatype_span(site->type, site->count, &site->low);
    site->length = data.length;
    site->base = window_map(win, site->rank);
    site->key = win->dynamic ? &site->attached.key : &win->offers[site->rank].memory;
    site->offset = (size_t)site->disp * target->unit + (size_t)site->low;
    site->straddles = false;
    if (win->dynamic) {
        if ((code = directory_find(win, site->rank, site->offset, &site->attached)) != MPI_SUCCESS)
            return code;
        site->offset -= site->attached.base;
        site->straddles = span > site->attached.size - site->offset;
        return code;
    }
    if (__builtin_mul_overflow(site->disp, target->unit, &offset) ||
        __builtin_add_overflow(offset, site->low, &offset) || span > target->size || site->offset > target->size - span)
        return error_make(MPI_ERR_RMA_RANGE, "%zu bytes at target_disp %lld do not lie within the %zu of rank %d of %s",
                          span, (long long)site->disp, target->size, site->rank, window_label(win).text);
    return MPI_SUCCESS;
}

/* A datatype's blocks, with those of one length at even distances as one run. */
typedef struct {
    comm_blocks_t *runs, few[8];
    size_t count, room;
    ptrdiff_t low;
} flat_t;

static bool extend(comm_blocks_t *run, ptrdiff_t offset, size_t length)
{
    if (run->length != length || (run->count > 1 && offset - run->offset != (ptrdiff_t)run->count * run->stride))
        return false;
    if (run->count++ == 1)
        run->stride = offset - run->offset;
    return true;
}

static bool add_block(void *arg, ptrdiff_t displacement, size_t length)
{
    flat_t *flat = arg;
    const ptrdiff_t offset = displacement - flat->low;

    if (flat->count && extend(&flat->runs[flat->count - 1], offset, length))
        return true;
    if (flat->count == flat->room) {
        const size_t room = 2 * flat->room + COUNT_OF(flat->few);
        comm_blocks_t *runs = realloc(flat->runs == flat->few ? NULL : flat->runs, room * sizeof *runs);
        if (!runs)
            return false;
        if (flat->runs == flat->few)
            memcpy(runs, flat->few, sizeof flat->few);
        flat->runs = runs;
        flat->room = room;
    }
    flat->runs[flat->count++] = (comm_blocks_t){.offset = offset, .length = length, .count = 1};
    return true;
}

static void flat_init(flat_t *flat, ptrdiff_t low)
{
    flat->runs = flat->few;
    flat->count = 0;
    flat->room = COUNT_OF(flat->few);
    flat->low = low;
}

static void flat_clear(const flat_t *flat)
{
    if (flat->runs != flat->few)
        free(flat->runs);
}

/* False when out of memory. */
static bool flatten(const site_t *site, size_t length, flat_t *flat)
{
    const nest_t *nest = site->count == 1 ? &site->type->map.nest : &site->type->tiled;

    if (nest->body || length % nest->length)
        return nest_visit(&site->type->tiled, 0, length, add_block, flat);
    flat->runs[flat->count++] =
        (comm_blocks_t){nest->offset - flat->low, nest->length, length / nest->length, nest->stride};
    return true;
}

/* ---- A site in several attachments: one blocking access for each stretch that stays in one ---- */

typedef struct {
    const site_t *site;
    const comm_access_t *whole;
    bool acts; /* the first walk only checks that all is attached */
    attachment_t attachment;
    flat_t flat;
    size_t start, length; /* of the stretch, in the packed form */
    int code;
} stretch_t;

static void pack_stretch(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    const stretch_t *stretch = data->arg;

    datatype_pack(&stretch->whole->operand, stretch->start + offset, to, length);
}

static void unpack_stretch(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    const stretch_t *stretch = data->arg;

    datatype_unpack(&stretch->whole->result, stretch->start + offset, from, length);
}

static int end_stretch(stretch_t *stretch)
{
    static const comm_packer_t packer = {pack_stretch, unpack_stretch};
    const comm_data_t data = {.length = stretch->length, .packer = &packer, .arg = stretch};
    comm_access_t access = *stretch->whole;
    comm_status_t status = COMM_OK;

    access.offset = 0;
    access.blocks = stretch->flat.runs;
    access.block_count = stretch->flat.count;
    access.operand = access.operand.length ? data : access.operand;
    access.result = access.result.length ? data : access.result;
    if (stretch->acts && stretch->length)
        status = comm_access(layer_context, &stretch->attachment.key, &access);
    stretch->start += stretch->length;
    stretch->length = stretch->flat.count = 0;
    return error_check(status);
}

static bool add_to_stretch(void *arg, ptrdiff_t displacement, size_t length)
{
    stretch_t *stretch = arg;
    const site_t *site = stretch->site;
    attachment_t *attachment = &stretch->attachment;

    for (size_t address = (size_t)site->disp + (size_t)displacement, some; length; address += some, length -= some) {
        if (address - attachment->base >= attachment->size &&
            ((stretch->code = end_stretch(stretch)) != MPI_SUCCESS ||
             (stretch->code = directory_find(site->win, site->rank, address, attachment)) != MPI_SUCCESS))
            return false;
        some = MIN(length, attachment->size - (address - attachment->base));
        stretch->length += some;
        if (!add_block(&stretch->flat, (ptrdiff_t)(address - attachment->base), some)) {
            stretch->code = error_no_memory();
            return false;
        }
    }
    return true;
}

static int walk_attachments(const site_t *site, const comm_access_t *access, bool acts)
{
    stretch_t stretch = {.site = site, .whole = access, .acts = acts, .attachment = site->attached};

    flat_init(&stretch.flat, 0);
    if (nest_visit(&site->type->tiled, 0, MAX(access->operand.length, access->result.length), add_to_stretch, &stretch))
        stretch.code = end_stretch(&stretch);
    flat_clear(&stretch.flat);
    return stretch.code;
}

/* ---- Any other ---- */

typedef struct {
    const comm_key_t *key;
    const comm_access_t *access;
} start_t;

static int start(request_t *request)
{
    const start_t *state = request->state;

    return error_check(comm_iaccess(layer_context, state->key, state->access, request_add(request)));
}

static int submit(const site_t *site, const comm_access_t *access, const datatype_t *one, const datatype_t *other,
                  form_t form)
{
    static const request_class_t class = {.name = "a one-sided access", .start = start};
    request_t *request = request_create(&class, NULL, 1, sizeof(start_t));

    if (!request)
        return error_no_memory();
    *(start_t *)request->state = (start_t){site->key, access};
    request_keep(request, site->win);
    request_keep(request, (datatype_t *)one);
    request_keep(request, (datatype_t *)other);
    return request_submit(request, form, NULL);
}

static int issue(const site_t *site, const comm_access_t *access, const datatype_t *one, const datatype_t *other,
                 bool waits, form_t form)
{
    int code;

    if (waits) {
        code = error_check(comm_access(layer_context, site->key, access));
        return code == MPI_SUCCESS ? site_done(form) : code;
    }
    one = access->operand.packer ? one : NULL;
    other = access->result.packer ? other : NULL;
    if (form.kind == FORM_BLOCKING) {
        code = error_check(comm_iaccess(layer_context, site->key, access, NULL));
        return code == MPI_SUCCESS ? window_note_access(site->win, site->rank, one, other) : code;
    }
    code = submit(site, access, one, other, form);
    return code == MPI_SUCCESS ? window_note_access(site->win, site->rank, NULL, NULL) : code;
}

int site_access(const site_t *site, comm_access_t *access, const datatype_t *one, const datatype_t *other, bool waits,
                form_t form)
{
    flat_t flat;

    if (site->straddles) {
        int code = walk_attachments(site, access, false);
        if (code == MPI_SUCCESS)
            code = walk_attachments(site, access, true);
        return code == MPI_SUCCESS ? site_done(form) : code;
    }
    access->offset = site->offset;
    if (!datatype_data(NULL, site->count, site->type).packer)
        return issue(site, access, one, other, waits, form);
    flat_init(&flat, site->low);
    int code =
        flatten(site, MAX(access->operand.length, access->result.length), &flat) ? MPI_SUCCESS : error_no_memory();
    access->blocks = flat.runs;
    access->block_count = flat.count;
    if (code == MPI_SUCCESS)
        code = issue(site, access, one, other, waits, form);
    access->blocks = NULL;
    flat_clear(&flat);
    return code;
}

int site_done(form_t form)
{
    if (form.kind != FORM_BLOCKING) {
        *form.request = request_complete;
        window_poll();
    }
    return MPI_SUCCESS;
}
