#include "mpi/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

/* A code of ours is a class, and above it the number of its line. Every ABI's MPI_ERR_LASTCODE leaves room for both. */
enum {
    CLASS_BITS = 7,
    CLASSES = 1 << CLASS_BITS,
    LINES = 126
};

static const char *const class_texts[CLASSES] = {
    [MPI_SUCCESS] = "no error",
    [MPI_ERR_ABI] = "error in the ABI",
    [MPI_ERR_ACCESS] = "permission denied",
    [MPI_ERR_AMODE] = "invalid access mode",
    [MPI_ERR_ARG] = "invalid argument",
    [MPI_ERR_ASSERT] = "invalid assertion",
    [MPI_ERR_BAD_FILE] = "invalid file name",
    [MPI_ERR_BASE] = "invalid base address",
    [MPI_ERR_BUFFER] = "invalid buffer",
    [MPI_ERR_COMM] = "invalid communicator",
    [MPI_ERR_CONVERSION] = "a data conversion failed",
    [MPI_ERR_COUNT] = "invalid count",
    [MPI_ERR_DIMS] = "invalid dimensions",
    [MPI_ERR_DISP] = "invalid displacement",
    [MPI_ERR_DUP_DATAREP] = "the data representation exists already",
    [MPI_ERR_ERRHANDLER] = "invalid error handler",
    [MPI_ERR_FILE] = "invalid file",
    [MPI_ERR_FILE_EXISTS] = "the file exists",
    [MPI_ERR_FILE_IN_USE] = "the file is in use",
    [MPI_ERR_GROUP] = "invalid group",
    [MPI_ERR_INFO] = "invalid info object",
    [MPI_ERR_INFO_KEY] = "invalid info key",
    [MPI_ERR_INFO_NOKEY] = "no such info key",
    [MPI_ERR_INFO_VALUE] = "invalid info value",
    [MPI_ERR_INTERN] = "internal error",
    [MPI_ERR_IN_STATUS] = "the error is in a status",
    [MPI_ERR_IO] = "input or output failed",
    [MPI_ERR_KEYVAL] = "invalid keyval",
    [MPI_ERR_LOCKTYPE] = "invalid lock type",
    [MPI_ERR_NAME] = "no such service",
    [MPI_ERR_NOT_SAME] = "the ranks' collective calls differ",
    [MPI_ERR_NO_MEM] = "out of memory",
    [MPI_ERR_NO_SPACE] = "no space left",
    [MPI_ERR_NO_SUCH_FILE] = "no such file",
    [MPI_ERR_OP] = "invalid operator",
    [MPI_ERR_OTHER] = "other error",
    [MPI_ERR_PENDING] = "the request is pending",
    [MPI_ERR_PORT] = "invalid port",
    [MPI_ERR_PROC_ABORTED] = "a process has aborted",
    [MPI_ERR_QUOTA] = "quota exceeded",
    [MPI_ERR_RANK] = "invalid rank",
    [MPI_ERR_READ_ONLY] = "the file is read-only",
    [MPI_ERR_REQUEST] = "invalid request",
    [MPI_ERR_RMA_ATTACH] = "the memory cannot be attached",
    [MPI_ERR_RMA_CONFLICT] = "conflicting accesses to a window",
    [MPI_ERR_RMA_FLAVOR] = "wrong kind of window",
    [MPI_ERR_RMA_RANGE] = "access outside the window",
    [MPI_ERR_RMA_SHARED] = "the memory cannot be shared",
    [MPI_ERR_RMA_SYNC] = "wrong synchronization of a window",
    [MPI_ERR_ROOT] = "invalid root",
    [MPI_ERR_SERVICE] = "invalid service name",
    [MPI_ERR_SESSION] = "invalid session",
    [MPI_ERR_SIZE] = "invalid size",
    [MPI_ERR_SPAWN] = "the processes could not be started",
    [MPI_ERR_TAG] = "invalid tag",
    [MPI_ERR_TOPOLOGY] = "invalid topology",
    [MPI_ERR_TRUNCATE] = "message truncated",
    [MPI_ERR_TYPE] = "invalid datatype",
    [MPI_ERR_UNKNOWN] = "unknown error",
    [MPI_ERR_UNSUPPORTED_DATAREP] = "unsupported data representation",
    [MPI_ERR_UNSUPPORTED_OPERATION] = "unsupported operation",
    [MPI_ERR_VALUE_TOO_LARGE] = "value too large",
    [MPI_ERR_WIN] = "invalid window",
    [MPIX_ERR_PROC_FAILED] = "a process has failed",
    [MPIX_ERR_PROC_FAILED_PENDING] = "a process has failed, and the request is still pending",
    [MPIX_ERR_REVOKED] = "the communicator was revoked",
};

/* A class or code that the program has added. Its value is MPI_ERR_LASTCODE + 1 + its index. */
typedef struct {
    int class; /* its own value for a class, and 0 once removed */
    char *text;
} added_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    int code;
    char text[MPI_MAX_ERROR_STRING];
} lines[LINES + 1];
static int last_line;
static added_t *added;
static size_t added_count;
int error_last_used = MPI_ERR_LASTCODE;

/* Those of the tool interface are never made here. On the standard ABI they lie among our codes, which avoid them. */
static bool is_tool_class(int code)
{
    return code >= MIN(MPI_T_ERR_MEMORY, MPI_T_ERR_CANNOT_INIT) &&
           code <= MAX(MPI_T_ERR_NOT_ACCESSIBLE, MPI_T_ERR_PVAR_NO_ATOMIC) && (code >= CLASSES || !class_texts[code]);
}

int error_make(int class, const char *format, ...)
{
    va_list arguments;

    pthread_mutex_lock(&mutex);
    do
        last_line = last_line % LINES + 1;
    while (is_tool_class(class | last_line << CLASS_BITS));
    const int code = lines[last_line].code = class | last_line << CLASS_BITS;
    char *text = lines[last_line].text;
    const int used =
        snprintf(text, MPI_MAX_ERROR_STRING, "%s: %s: ", call_current ? call_current->name : "MPI", class_texts[class]);
    va_start(arguments, format);
    vsnprintf(text + used, (size_t)(MPI_MAX_ERROR_STRING - used), format, arguments);
    va_end(arguments);
    pthread_mutex_unlock(&mutex);
    return code;
}

int error_no_memory(void)
{
    return error_make(MPI_ERR_NO_MEM, "an allocation failed");
}

static int class_of_status(comm_status_t status)
{
    switch (status) {
    case COMM_ERR_INVALID:
        return MPI_ERR_ARG;
    case COMM_ERR_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case COMM_ERR_UNSUPPORTED:
        return MPI_ERR_UNSUPPORTED_OPERATION;
    case COMM_ERR_TRUNCATED:
        return MPI_ERR_TRUNCATE;
    case COMM_ERR_MISMATCH:
        return MPI_ERR_NOT_SAME;
    case COMM_ERR_PEER_FAILED:
        return MPIX_ERR_PROC_FAILED;
    case COMM_ERR_REVOKED:
        return MPIX_ERR_REVOKED;
    default:
        return MPI_ERR_OTHER;
    }
}

int error_of_status(comm_status_t status)
{
    const char *line = comm_last_error(), *call = call_current ? call_current->name : "MPI";
    const size_t length = strlen(call);

    /* The line may start with the call's name, which ours has already. */
    if (strncmp(line, call, length) == 0 && (line[length] == ' ' || line[length] == ':'))
        line += length + strspn(line + length, ": ");
    return error_make(class_of_status(status), "%s", line);
}

int error_bad_handle(kind_t kind, handle_t handle, const char *name)
{
    static const struct {
        int class;
        const char *null, *word;
    } kinds[] = {
#define X(kind, name, null, class, word) {class, #null, word},
        EACH_OBJECT_KIND(X)
#undef X
    };

    if (handle == object_handle(kind, NULL))
        return error_make(kinds[kind].class, "%s is %s", name, kinds[kind].null);
    return error_make(kinds[kind].class, "%s is %#x, which is not %s, or is one that has been freed", name, handle,
                      kinds[kind].word);
}

/* Under the mutex. */
static added_t *find_added(int code)
{
    const size_t index = (size_t)code - MPI_ERR_LASTCODE - 1;

    return index < added_count && added[index].class ? &added[index] : NULL;
}

int error_class(int code)
{
    if (is_tool_class(code))
        return code;
    if (code >= 0 && code >> CLASS_BITS <= LINES)
        return class_texts[code % CLASSES] ? code % CLASSES : -1;
    pthread_mutex_lock(&mutex);
    const added_t *entry = find_added(code);
    const int class = entry ? entry->class : code == MPI_ERR_LASTCODE ? code : -1;
    pthread_mutex_unlock(&mutex);
    return class;
}

static int bad_code(const char *name, int code, const char *wanted)
{
    return error_make(MPI_ERR_ARG, "%s is %d, which is not %s", name, code, wanted);
}

int mpi_error_class(int errorcode, int *errorclass)
{
    const int class = error_class(errorcode);

    if (class < 0)
        return bad_code("errorcode", errorcode, "an error code");
    *errorclass = class;
    return MPI_SUCCESS;
}

int mpi_error_string(int errorcode, char *string, int *resultlen)
{
    const int class = error_class(errorcode);
    const char *text = "the last of MPI's error codes";

    if (class < 0)
        return bad_code("errorcode", errorcode, "an error code");
    pthread_mutex_lock(&mutex);
    const added_t *entry = find_added(errorcode);
    if (entry)
        text = entry->text ? entry->text : "";
    else if (errorcode >= CLASSES && errorcode < MPI_ERR_LASTCODE && lines[errorcode >> CLASS_BITS].code == errorcode)
        text = lines[errorcode >> CLASS_BITS].text;
    else if (is_tool_class(errorcode))
        text = "an error of the tool interface";
    else if (class < CLASSES)
        text = class_texts[class];
    *resultlen = snprintf(string, MPI_MAX_ERROR_STRING, "%s", text);
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

/* Under the mutex, after a class has come or gone. */
static void find_last_used(void)
{
    int code = MPI_ERR_LASTCODE + (int)added_count;

    while (code > MPI_ERR_LASTCODE && added[code - MPI_ERR_LASTCODE - 1].class != code)
        code--;
    error_last_used = code;
}

/* A code of that class, or with 0 a class. It takes the first value that is vacant. */
static int add(int class, int *code)
{
    pthread_mutex_lock(&mutex);
    size_t index = 0;
    while (index < added_count && added[index].class)
        index++;
    added_t *grown = index < added_count ? added : realloc(added, (added_count + 1) * sizeof *added);
    if (grown) {
        added = grown;
        added_count = MAX(added_count, index + 1);
        *code = MPI_ERR_LASTCODE + 1 + (int)index;
        added[index] = (added_t){.class = class ? class : *code};
        find_last_used();
    }
    pthread_mutex_unlock(&mutex);
    return grown ? MPI_SUCCESS : error_no_memory();
}

int mpi_add_error_class(int *errorclass)
{
    return add(0, errorclass);
}

int mpi_add_error_code(int errorclass, int *errorcode)
{
    if (errorclass == MPI_SUCCESS || error_class(errorclass) != errorclass)
        return bad_code("errorclass", errorclass, "an error class");
    return add(errorclass, errorcode);
}

/* Gives an added code this text, or none, and frees what is left over. False if there is nothing to change. */
static bool replace_text(int code, char *text)
{
    pthread_mutex_lock(&mutex);
    added_t *entry = find_added(code);
    const bool changed = entry && (text || entry->text);
    free(entry ? entry->text : text);
    if (entry)
        entry->text = text;
    pthread_mutex_unlock(&mutex);
    return changed;
}

int mpi_add_error_string(int errorcode, const char *string)
{
    if (strlen(string) >= MPI_MAX_ERROR_STRING)
        return error_make(MPI_ERR_ARG, "string is longer than MPI_MAX_ERROR_STRING");
    char *text = strdup(string);
    if (!text)
        return error_no_memory();
    return replace_text(errorcode, text) ? MPI_SUCCESS : bad_code("errorcode", errorcode, "one that the program added");
}

int mpi_remove_error_string(int errorcode)
{
    return replace_text(errorcode, NULL) ? MPI_SUCCESS : bad_code("errorcode", errorcode, "one with an added string");
}

/* False unless the program added it, as that, and nothing depends on it. */
static bool remove_added(int code, bool as_class)
{
    pthread_mutex_lock(&mutex);
    added_t *entry = find_added(code);
    bool free_to_go = entry && !entry->text && (entry->class == code) == as_class;
    for (size_t i = 0; i < added_count; i++)
        free_to_go &= &added[i] == entry || added[i].class != code;
    if (free_to_go) {
        entry->class = 0;
        find_last_used();
    }
    pthread_mutex_unlock(&mutex);
    return free_to_go;
}

int mpi_remove_error_class(int errorclass)
{
    return remove_added(errorclass, true)
               ? MPI_SUCCESS
               : bad_code("errorclass", errorclass, "an added class whose codes and string have been removed");
}

int mpi_remove_error_code(int errorcode)
{
    return remove_added(errorcode, false)
               ? MPI_SUCCESS
               : bad_code("errorcode", errorcode, "an added code whose string has been removed");
}
