#include "mpi/io/view.h"

#include <stdio.h>

#include "calls.h"
#include "mpi/datatype/derived.h"
#include "mpi/io/agreement.h"
#include "mpi/io/pointer.h"

view_t view_of_bytes(void)
{
    datatype_t *byte = datatype_find(MPI_BYTE);

    return (view_t){0, byte, byte, byte, &datarep_native, 1, 1, true};
}

void view_clear(view_t *view)
{
    object_release(view->etype);
    object_release(view->filetype);
    object_release(view->layout);
    *view = view_of_bytes();
}

/* ---- Positions and offsets ---- */

/* The greatest position that has an offset. With a negative extent, only the first copy is sure to be in the file. */
static size_t last_position(const view_t *view)
{
    const datatype_t *layout = view->layout;
    const MPI_Count room = INT64_MAX - view->displacement - layout->true_lb - layout->true_extent;

    if (!layout->size || layout->extent < 0)
        return layout->size ? (size_t)layout->size : PTRDIFF_MAX;
    return (size_t)(MAX(room / MAX(layout->extent, layout->size), 1) * layout->size);
}

int view_locate(const view_t *view, MPI_Offset offset, size_t length, size_t *position)
{
    const size_t last = last_position(view);

    if (offset < 0)
        return error_make(MPI_ERR_ARG, "the offset is %lld", (long long)offset);
    if (__builtin_mul_overflow(offset, view->etype_size, position) || *position > last || length > last - *position)
        return error_make(MPI_ERR_ARG, "the offset is %lld, and with %zu bytes after it that is beyond any file",
                          (long long)offset, length);
    return MPI_SUCCESS;
}

static bool note_run(void *first, ptrdiff_t displacement, size_t length)
{
    (void)length;
    *(ptrdiff_t *)first = displacement;
    return false;
}

static MPI_Offset offset_of(const view_t *view, size_t position)
{
    ptrdiff_t displacement = 0;

    if (view->layout->contiguous)
        return view->displacement + view->layout->true_lb + (MPI_Offset)position;
    nest_visit(&view->layout->tiled, position, 1, note_run, &displacement);
    return view->displacement + displacement;
}

bool view_is_ordered(const view_t *view, size_t position, size_t length)
{
    const datatype_t *layout = view->layout;

    return !length || (view->ordered && (layout->extent >= layout->true_extent ||
                                         position % (size_t)layout->size + length <= (size_t)layout->size));
}

range_t view_range(const view_t *view, size_t position, size_t length)
{
    return (range_t){offset_of(view, position), offset_of(view, position + length - 1) + 1};
}

size_t view_count_below(const view_t *view, size_t position, size_t length, MPI_Offset offset)
{
    size_t low = 0, high = length;

    if (!length || offset_of(view, position + length - 1) < offset)
        return length;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (offset_of(view, position + middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

MPI_Offset view_end(const view_t *view, MPI_Offset size)
{
    const datatype_t *layout = view->layout;
    const size_t length = layout->extent > 0 && layout->size ? last_position(view) : (size_t)layout->size;

    return (MPI_Offset)((view_count_below(view, 0, length, size) + view->etype_size - 1) / view->etype_size);
}

int mpi_file_get_byte_offset(file_t *fh, MPI_Offset offset, MPI_Offset *disp)
{
    size_t position = 0;
    const int code = view_locate(&fh->view, offset, 1, &position);

    if (code == MPI_SUCCESS)
        *disp = fh->view.layout->size ? offset_of(&fh->view, position) : fh->view.displacement;
    return code;
}

/* ---- Setting one ---- */

typedef struct {
    ptrdiff_t end; /* of the last block */
    size_t blocks;
    bool ordered;
} shape_t;

/* Its time follows the nest's size in memory, not the number of its blocks. */
static shape_t shape_of(const nest_t *nest)
{
    const nest_list_t *list = nest->body;
    shape_t turn = {.end = list ? 0 : (ptrdiff_t)nest->length, .blocks = !list, .ordered = true};

    for (size_t i = 0; list && i < list->count; i++) {
        const nest_entry_t *entry = &list->entries[i];
        const nest_t part = list->parts ? list->parts[i] : nest_block(entry->offset, entry[1].start - entry->start);
        const shape_t shape = shape_of(&part);
        turn.ordered &= shape.ordered && part.offset >= turn.end;
        turn.blocks += shape.blocks - (i > 0 && part.offset == turn.end);
        turn.end = shape.end;
    }
    return (shape_t){nest->offset + ((ptrdiff_t)nest->count - 1) * nest->stride + turn.end, nest->count * turn.blocks,
                     turn.ordered && (nest->count <= 1 || nest->stride >= turn.end)};
}

/* The class is the one that programs know from ROMIO. */
static int check_order(const file_t *file, const datatype_t *layout, const char *name, shape_t *shape)
{
    *shape = layout->size ? shape_of(&layout->map.nest) : (shape_t){.blocks = 1, .ordered = true};
    if (layout->true_lb < 0)
        return error_make(MPI_ERR_IO, "%s has a negative displacement", name);
    if (layout->size && layout->map.nest.offset > layout->true_lb)
        return error_make(MPI_ERR_IO, "%s has displacements that decrease", name);
    if (!shape->ordered && !(file->amode & MPI_MODE_RDONLY))
        return error_make(MPI_ERR_IO,
                          "%s has blocks that overlap or are out of order, and the file is open for writing", name);
    return MPI_SUCCESS;
}

static int lay_out(const file_t *file, view_t *view)
{
    datatype_t *etype;
    shape_t shape = {.blocks = 1};
    int code = datarep_layout(view->datarep, view->etype, &etype);

    if (code != MPI_SUCCESS)
        return code;
    view->etype_size = (size_t)MAX(etype->size, 1);
    code = check_order(file, etype, "etype", &shape);
    object_release(etype);
    if (code == MPI_SUCCESS)
        code = datarep_layout(view->datarep, view->filetype, &view->layout);
    if (code == MPI_SUCCESS)
        code = check_order(file, view->layout, "filetype", &shape);
    if (code != MPI_SUCCESS)
        return code;
    view->block = (size_t)view->layout->size / shape.blocks;
    view->ordered = shape.ordered;
    if (view->etype->size ? view->filetype->size % view->etype->size : view->filetype->size)
        return error_make(MPI_ERR_ARG, "filetype has %lld bytes, and so is not made of etypes of %lld",
                          (long long)view->filetype->size, (long long)view->etype->size);
    return MPI_SUCCESS;
}

static int check_displacement(const file_t *file, const view_t *view)
{
    const bool sequential = file->amode & MPI_MODE_SEQUENTIAL;
    const MPI_Offset disp = view->displacement;

    if (sequential != (disp == MPI_DISPLACEMENT_CURRENT))
        return error_make(MPI_ERR_ARG,
                          "disp has to be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL, and only then");
    if (!sequential && (disp < 0 || disp > INT64_MAX - view->layout->true_lb - view->layout->true_extent))
        return error_make(MPI_ERR_ARG, "disp is %lld", (long long)disp);
    return MPI_SUCCESS;
}

int mpi_file_set_view(file_t *fh, MPI_Offset disp, datatype_t *etype, datatype_t *filetype, const char *datarep,
                      info_t *info)
{
    view_t view = {.displacement = disp, .etype = object_hold(etype), .filetype = object_hold(filetype)};
    MPI_Offset shared = 0;
    int code = datatype_check(etype, "etype");

    if (code == MPI_SUCCESS)
        code = datatype_check(filetype, "filetype");
    if (code == MPI_SUCCESS)
        code = datarep_find(datarep, &view.datarep);
    if (code == MPI_SUCCESS)
        code = lay_out(fh, &view);
    if (code == MPI_SUCCESS)
        code = check_displacement(fh, &view);
    code = agree(fh, code);
    if (code == MPI_SUCCESS)
        code = pointer_rewind_shared(fh, &shared);
    if (code == MPI_SUCCESS && disp == MPI_DISPLACEMENT_CURRENT)
        code = mpi_file_get_byte_offset(fh, shared, &view.displacement);
    view_clear(code == MPI_SUCCESS ? &fh->view : &view);
    if (code == MPI_SUCCESS) {
        fh->view = view;
        fh->pointer = 0;
        hints_update(fh, info);
    }
    return code;
}

/* Not MPI_Type_dup, which would copy the attributes. */
static int copy_type(datatype_t *type, datatype_t **copy)
{
    const recipe_t recipe = {MPI_COMBINER_DUP, .types = &type, 1};

    *copy = type;
    if (!type->contents || type->contents->f90)
        return MPI_SUCCESS;
    const int code = datatype_create(&(arena_t){0}, &type->map, &recipe, copy);
    return code == MPI_SUCCESS ? mpi_type_commit(*copy) : code;
}

int mpi_file_get_view(file_t *fh, MPI_Offset *disp, datatype_t **etype, datatype_t **filetype, char *datarep)
{
    int code = copy_type(fh->view.etype, etype);

    if (code == MPI_SUCCESS && (code = copy_type(fh->view.filetype, filetype)) != MPI_SUCCESS &&
        *etype != fh->view.etype)
        object_release(*etype);
    *disp = fh->view.displacement;
    snprintf(datarep, MPI_MAX_DATAREP_STRING, "%s", datarep_name(fh->view.datarep));
    return code;
}

int mpi_file_get_type_extent(file_t *fh, datatype_t *datatype, MPI_Count *extent)
{
    datatype_t *layout;
    const int code = datarep_layout(fh->view.datarep, datatype, &layout);

    if (code == MPI_SUCCESS)
        *extent = layout->extent;
    object_release(layout);
    return code;
}
