#include "mpi/io/access.h"

#include "mpi/io/posix.h"
#include "mpi/request/status.h"

enum {
    CONVERSION_SIZE = 4 * MIB
};

/* Sets the length in the file. */
static int measure(access_t *access)
{
    const view_t *view = &access->file->view;
    const signature_unit_t *unit = access->type->map.signature.unit;

    access->length = access->data.length;
    if (datarep_converts(view->datarep, access->writing)) {
        const int code = datarep_measure(view->datarep, (signature_t){unit, 1}, SIZE_MAX, &access->unit);
        if (code != MPI_SUCCESS)
            return code;
        if (__builtin_mul_overflow(access->data.length / unit->size, access->unit.stored, &access->length))
            return error_make(MPI_ERR_COUNT, "no file holds so many of datatype");
    }
    if (access->length % view->etype_size)
        return error_make(MPI_ERR_TYPE, "the data has %zu bytes in the file, and so is not made of etypes of %zu",
                          access->length, view->etype_size);
    if (!view->layout->size && access->writing)
        return error_make(MPI_ERR_IO, "the view's filetype is empty, so it has no room for %zu bytes", access->length);
    if (!view->layout->size)
        access->length = 0;
    return MPI_SUCCESS;
}

int access_describe(access_t *access, file_t *file, bool writing, const void *buffer, MPI_Count count, datatype_t *type)
{
    static const buffer_names_t names = {"buf", "count", "datatype"};
    int code = file_check_access(file, writing);

    *access = (access_t){.file = file, .writing = writing, .buffer = (void *)buffer, .type = type};
    if (code == MPI_SUCCESS)
        code = datatype_describe(buffer, count, type, &names, &access->data);
    if (code == MPI_SUCCESS && access->data.length)
        code = measure(access);
    if (code != MPI_SUCCESS)
        access->length = 0;
    return code;
}

void access_clear(access_t *access)
{
    free(access->stage);
    access->stage = NULL;
}

int access_report(const access_t *access, int code, MPI_Status *status)
{
    if (status)
        status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, access->reported);
    if (code != MPI_SUCCESS)
        call_raise_on(&access->file->subject);
    return code;
}

int access_cancel(request_t *request)
{
    (void)request;
    return MPI_SUCCESS;
}

static size_t units_in_pass(const access_t *access)
{
    const amount_t *unit = &access->unit;

    return MIN(access->data.length / unit->native, MAX(CONVERSION_SIZE / MAX(unit->native, unit->stored), 1));
}

/* Of the first `stored` bytes of this pass, the whole elements are converted if asked for, and counted. */
static int convert(const access_t *access, size_t stored, bool wanted, size_t *native)
{
    const datarep_t *datarep = access->file->view.datarep;
    const size_t units = units_in_pass(access);
    conversion_t conversion = {.buffer = access->buffer,
                               .type = access->type,
                               .first = access->moved / access->unit.stored,
                               .stored = access->stage,
                               .scratch = access->stage + units * access->unit.stored};
    int code =
        datarep_measure(datarep, (signature_t){access->type->map.signature.unit, units}, stored, &conversion.amount);

    if (code == MPI_SUCCESS && wanted && conversion.amount.elements)
        code = datarep_convert(datarep, access->writing, &conversion);
    *native = code == MPI_SUCCESS ? conversion.amount.native : 0;
    return code;
}

int access_begin_pass(access_t *access, pass_t *pass)
{
    const amount_t *unit = &access->unit;
    const size_t left = access->length - access->moved;
    size_t native;

    *pass = (pass_t){.file = access->file, .writing = access->writing, .position = access->position + access->moved};
    if (left && !unit->stored)
        pass->data = access->data;
    if (!left || !unit->stored)
        return MPI_SUCCESS;
    const size_t units = units_in_pass(access), length = MIN(left, units * unit->stored);
    if (!access->stage && !(access->stage = malloc(units * (unit->stored + unit->native))))
        return error_no_memory();
    const int code = convert(access, length, access->writing, &native);
    if (code == MPI_SUCCESS)
        pass->data = (comm_data_t){.base = access->stage, .length = length};
    return code;
}

int access_end_pass(access_t *access, const pass_t *pass, size_t moved, int code)
{
    size_t native = moved;
    const int converted =
        moved && access->unit.stored ? convert(access, moved, !access->writing, &native) : MPI_SUCCESS;

    access->moved += converted == MPI_SUCCESS ? moved : 0;
    access->reported += native;
    code = code == MPI_SUCCESS ? converted : code;
    if (code != MPI_SUCCESS || moved < pass->data.length)
        access->length = access->moved;
    return code;
}

static int run_passes(access_t *access)
{
    int code = MPI_SUCCESS;

    while (access->moved < access->length) {
        size_t moved = 0;
        pass_t pass;
        code = access_begin_pass(access, &pass);
        if (code == MPI_SUCCESS)
            code = pass_run_alone(&pass, &moved);
        code = access_end_pass(access, &pass, moved, code);
    }
    access_clear(access);
    return code;
}

int access_run_alone(access_t *access)
{
    file_t *file = access->file;

    if (!file->atomic || !access->length)
        return run_passes(access);
    const bool ordered = view_is_ordered(&file->view, access->position, access->length);
    int code =
        posix_lock(file, access->writing,
                   ordered ? view_range(&file->view, access->position, access->length) : (range_t){0, INT64_MAX});
    if (code != MPI_SUCCESS)
        return code;
    code = run_passes(access);
    const int unlocked = posix_unlock(file);
    return code == MPI_SUCCESS ? unlocked : code;
}
