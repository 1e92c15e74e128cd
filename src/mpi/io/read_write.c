/* The calls that read and write. Each is one choice of direction, positioning, coordination and form. */
#include "calls.h"

#include "mpi/io/access.h"
#include "mpi/io/agreement.h"
#include "mpi/io/pointer.h"
#include "mpi/request/request.h"

/* A set of these says which call it is. With neither of the first two, it uses the individual pointer. */
enum {
    AT = 1 << 0,
    SHARED = 1 << 1,
    ALL = 1 << 2,
    READ = 0,
    WRITE = 1 << 3
};

typedef struct {
    int kind;
    MPI_Offset offset; /* with AT */
    const void *buffer;
    MPI_Count count;
    datatype_t *type;
} arguments_t;

static MPI_Offset etypes_in(const access_t *access, size_t length)
{
    return (MPI_Offset)(length / access->file->view.etype_size);
}

/* Moves the pointer past the access. `code` is the rank's result so far. */
static int take_offset(const access_t *access, int kind, int code, MPI_Offset *offset)
{
    const MPI_Offset etypes = etypes_in(access, access->length);
    file_t *file = access->file;

    if (kind & SHARED && kind & ALL)
        return (code = agree(file, code)) == MPI_SUCCESS ? pointer_take_ordered(file, etypes, offset) : code;
    if (code != MPI_SUCCESS || kind & AT)
        return code;
    if (kind & SHARED)
        return pointer_take_shared(file, etypes, offset);
    *offset = atomic_fetch_add(&file->pointer, etypes);
    return MPI_SUCCESS;
}

typedef struct {
    access_t access;
    int code;
} outcome_t;

static int query(request_t *request, MPI_Status *status)
{
    const outcome_t *outcome = request->state;

    return access_report(&outcome->access, outcome->code, status);
}

/* Leaves what it has moved in `access`. After a short access, the individual pointer is at the first etype that was not
 * moved, unless another thread has used it since. */
static int run(access_t *access, int kind, MPI_Offset offset, MPI_Offset etypes, int code)
{
    if (kind & ALL)
        code = access_run_together(access, code);
    else if (code == MPI_SUCCESS)
        code = access_run_alone(access);
    MPI_Offset expected;
    (void)__builtin_add_overflow(offset, etypes, &expected); /* wraps as the pointer has */
    if (!(kind & (AT | SHARED)) && etypes_in(access, access->moved) < etypes)
        atomic_compare_exchange_strong(&access->file->pointer, &expected, offset + etypes_in(access, access->moved));
    return code;
}

/* An independent access is made at once in any form. Its request only holds the outcome. */
static int perform(file_t *file, arguments_t arguments, form_t form, MPI_Status *status)
{
    static const request_class_t class = {.name = "an access to a file", .cancel = access_cancel, .query = query};
    const int kind = arguments.kind;
    access_t access;
    int code = access_describe(&access, file, kind & WRITE, arguments.buffer, arguments.count, arguments.type);

    if (code == MPI_SUCCESS && !(kind & SHARED))
        code = file_check_seekable(file);
    code = take_offset(&access, kind, code, &arguments.offset);
    const MPI_Offset etypes = code == MPI_SUCCESS ? etypes_in(&access, access.length) : 0;
    if (code == MPI_SUCCESS)
        code = view_locate(&file->view, arguments.offset, access.length, &access.position);
    if (code != MPI_SUCCESS)
        access.position = access.length = 0;

    if (form.kind != FORM_BLOCKING && kind & ALL)
        return access_start_together(&access, code, form);
    request_t *request = NULL;
    if (form.kind != FORM_BLOCKING && code == MPI_SUCCESS &&
        !(request = request_create(&class, NULL, 0, sizeof(outcome_t))))
        code = error_no_memory();
    code = run(&access, kind, arguments.offset, etypes, code);
    if (!request)
        return access_report(&access, code, status);
    *(outcome_t *)request->state = (outcome_t){access, code};
    request_keep(request, file);
    return request_submit(request, form, NULL);
}

/* After a failure, the program may call the other half, which fails alike, or leave that out. */
static int begin_split(file_t *file, arguments_t arguments)
{
    MPI_Status status;

    if (file->split.kind && file->split.code == MPI_SUCCESS)
        return error_make(MPI_ERR_IO, "a split collective access to \"%s\" has begun already", file->name);
    file->split.code = perform(file, arguments, (form_t){FORM_BLOCKING, NULL}, &status);
    file->split.kind = arguments.kind;
    file->split.length = abi_status_length(&status);
    return file->split.code;
}

static int end_split(file_t *file, int kind, MPI_Status *status)
{
    if (file->split.kind != kind)
        return error_make(MPI_ERR_IO, "no such split collective access to \"%s\" has begun", file->name);
    file->split.kind = 0;
    return access_report(&(access_t){.file = file, .reported = file->split.length}, file->split.code, status);
}

/* `...` is the parameter for an explicit offset, with a comma before and after; otherwise it is one comma. */
#define PLAIN(name, buffer_t, kind, offset, ...)                                                                       \
    int mpi_file_##name(file_t *fh __VA_ARGS__ buffer_t *buf, MPI_Count count, datatype_t *datatype,                   \
                        MPI_Status *status, form_t form)                                                               \
    {                                                                                                                  \
        return perform(fh, (arguments_t){kind, offset, buf, count, datatype}, form, status);                           \
    }

#define SPLIT(name, buffer_t, kind, offset, ...)                                                                       \
    int mpi_file_##name##_begin(file_t *fh __VA_ARGS__ buffer_t *buf, MPI_Count count, datatype_t *datatype)           \
    {                                                                                                                  \
        return begin_split(fh, (arguments_t){kind, offset, buf, count, datatype});                                     \
    }                                                                                                                  \
    int mpi_file_##name##_end(file_t *fh, buffer_t *buf, MPI_Status *status)                                           \
    {                                                                                                                  \
        (void)buf;                                                                                                     \
        return end_split(fh, kind, status);                                                                            \
    }

#define WITH_OFFSET(define, name, buffer_t, kind) define(name, buffer_t, AT | kind, offset, , MPI_Offset offset, )
#define WITH_POINTER(define, name, buffer_t, kind) define(name, buffer_t, kind, 0, , )

#define CALLS(verb, buffer_t, direction)                                                                               \
    WITH_POINTER(PLAIN, verb, buffer_t, direction)                                                                     \
    WITH_POINTER(PLAIN, verb##_all, buffer_t, direction | ALL)                                                         \
    WITH_POINTER(SPLIT, verb##_all, buffer_t, direction | ALL)                                                         \
    WITH_OFFSET(PLAIN, verb##_at, buffer_t, direction)                                                                 \
    WITH_OFFSET(PLAIN, verb##_at_all, buffer_t, direction | ALL)                                                       \
    WITH_OFFSET(SPLIT, verb##_at_all, buffer_t, direction | ALL)                                                       \
    WITH_POINTER(PLAIN, verb##_shared, buffer_t, direction | SHARED)                                                   \
    WITH_POINTER(SPLIT, verb##_ordered, buffer_t, direction | SHARED | ALL)                                            \
    int mpi_file_##verb##_ordered(file_t *fh, buffer_t *buf, MPI_Count count, datatype_t *datatype,                    \
                                  MPI_Status *status)                                                                  \
    {                                                                                                                  \
        return perform(fh, (arguments_t){direction | SHARED | ALL, 0, buf, count, datatype},                           \
                       (form_t){FORM_BLOCKING, NULL}, status);                                                         \
    }

CALLS(read, void, READ)
CALLS(write, const void, WRITE)
