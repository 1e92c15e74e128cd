/* Control and performance variables. All are read-only and always running, so a handle is only an index, and a session
 * holds nothing. */
#include "mpi/tool/facts.h"

/* Above the null handles and MPI_T_PVAR_ALL_HANDLES. */
#define FIRST_HANDLE ((uintptr_t)16)
#define SESSION ((MPI_T_pvar_session)FIRST_HANDLE)

static int get_by_handle(topic_t topic, const void *handle, fact_t *fact)
{
    const uintptr_t index = (uintptr_t)handle - FIRST_HANDLE;
    const int code = facts_get(topic, index <= INT32_MAX ? (int)index : -1, fact);

    return code == MPI_T_ERR_INVALID_INDEX ? MPI_T_ERR_INVALID_HANDLE : code;
}

static int describe(topic_t topic, int index, char *name, int *name_len, int *verbosity, MPI_T_enum *enumtype,
                    char *desc, int *desc_len, int *bind)
{
    fact_t fact;
    const int code = facts_get(topic, index, &fact);

    if (code != MPI_SUCCESS)
        return code;
    tool_give_text(fact.name, name, name_len);
    tool_give_text(fact.help, desc, desc_len);
    TOOL_GIVE(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TOOL_GIVE(enumtype, MPI_T_ENUM_NULL);
    TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    return MPI_SUCCESS;
}

int PMPI_T_cvar_get_num(int *num_cvar)
{
    return facts_count(TOPIC_SETTINGS, num_cvar);
}
PROFILED(MPI_T_cvar_get_num)

int PMPI_T_cvar_get_index(const char *name, int *cvar_index)
{
    return facts_find(TOPIC_SETTINGS, name, cvar_index);
}
PROFILED(MPI_T_cvar_get_index)

int PMPI_T_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity, MPI_Datatype *datatype,
                         MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *scope)
{
    TOOL_GIVE(datatype, MPI_CHAR);
    TOOL_GIVE(scope, MPI_T_SCOPE_READONLY);
    return describe(TOPIC_SETTINGS, cvar_index, name, name_len, verbosity, enumtype, desc, desc_len, bind);
}
PROFILED(MPI_T_cvar_get_info)

int PMPI_T_cvar_handle_alloc(int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle, int *count)
{
    (void)obj_handle;
    TOOL_GIVE(handle, (MPI_T_cvar_handle)(FIRST_HANDLE + (uintptr_t)cvar_index));
    TOOL_GIVE(count, FACT_TEXT_MAX);
    return facts_get(TOPIC_SETTINGS, cvar_index, NULL);
}
PROFILED(MPI_T_cvar_handle_alloc)

int PMPI_T_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    const int code = get_by_handle(TOPIC_SETTINGS, handle ? *handle : NULL, NULL);

    TOOL_GIVE(handle, MPI_T_CVAR_HANDLE_NULL);
    return code;
}
PROFILED(MPI_T_cvar_handle_free)

int PMPI_T_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
    fact_t fact;
    const int code = buf ? get_by_handle(TOPIC_SETTINGS, handle, &fact) : MPI_T_ERR_INVALID;

    if (code == MPI_SUCCESS)
        tool_give_text(fact.value, buf, &(int){FACT_TEXT_MAX});
    return code;
}
PROFILED(MPI_T_cvar_read)

int PMPI_T_cvar_write(MPI_T_cvar_handle handle, const void *buf)
{
    const int code = get_by_handle(TOPIC_SETTINGS, handle, NULL);

    (void)buf;
    return code == MPI_SUCCESS ? MPI_T_ERR_CVAR_SET_NEVER : code;
}
PROFILED(MPI_T_cvar_write)

int PMPI_T_pvar_get_num(int *num_pvar)
{
    return facts_count(TOPIC_COUNTERS, num_pvar);
}
PROFILED(MPI_T_pvar_get_num)

int PMPI_T_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    return facts_find(TOPIC_COUNTERS, var_class == MPI_T_PVAR_CLASS_GENERIC ? name : NULL, pvar_index);
}
PROFILED(MPI_T_pvar_get_index)

int PMPI_T_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                         MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind,
                         int *readonly, int *continuous, int *atomic)
{
    TOOL_GIVE(var_class, MPI_T_PVAR_CLASS_GENERIC);
    TOOL_GIVE(datatype, MPI_UNSIGNED_LONG_LONG);
    TOOL_GIVE(readonly, 1);
    TOOL_GIVE(continuous, 1);
    TOOL_GIVE(atomic, 0);
    return describe(TOPIC_COUNTERS, pvar_index, name, name_len, verbosity, enumtype, desc, desc_len, bind);
}
PROFILED(MPI_T_pvar_get_info)

int PMPI_T_pvar_session_create(MPI_T_pvar_session *session)
{
    TOOL_GIVE(session, SESSION);
    return tool_check(session, MPI_T_ERR_INVALID);
}
PROFILED(MPI_T_pvar_session_create)

static int check_session(MPI_T_pvar_session session)
{
    return tool_check(session == SESSION, MPI_T_ERR_INVALID_SESSION);
}

int PMPI_T_pvar_session_free(MPI_T_pvar_session *session)
{
    const int code = check_session(session ? *session : NULL);

    TOOL_GIVE(session, MPI_T_PVAR_SESSION_NULL);
    return code;
}
PROFILED(MPI_T_pvar_session_free)

static int get_counter(MPI_T_pvar_session session, MPI_T_pvar_handle handle, fact_t *fact)
{
    const int code = check_session(session);

    return code == MPI_SUCCESS ? get_by_handle(TOPIC_COUNTERS, handle, fact) : code;
}

int PMPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle, MPI_T_pvar_handle *handle,
                             int *count)
{
    const int code = check_session(session);

    (void)obj_handle;
    TOOL_GIVE(handle, (MPI_T_pvar_handle)(FIRST_HANDLE + (uintptr_t)pvar_index));
    TOOL_GIVE(count, 1);
    return code == MPI_SUCCESS ? facts_get(TOPIC_COUNTERS, pvar_index, NULL) : code;
}
PROFILED(MPI_T_pvar_handle_alloc)

int PMPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    const int code = get_counter(session, handle ? *handle : NULL, NULL);

    TOOL_GIVE(handle, MPI_T_PVAR_HANDLE_NULL);
    return code;
}
PROFILED(MPI_T_pvar_handle_free)

int PMPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    fact_t fact;
    const int code = buf ? get_counter(session, handle, &fact) : MPI_T_ERR_INVALID;

    if (code == MPI_SUCCESS)
        *(unsigned long long *)buf = fact.number;
    return code;
}
PROFILED(MPI_T_pvar_read)

/* For what no variable allows. With MPI_T_PVAR_ALL_HANDLES, the standard has such variables passed over. */
static int refuse(MPI_T_pvar_session session, MPI_T_pvar_handle handle, bool takes_all, int refusal)
{
    if (takes_all && handle == MPI_T_PVAR_ALL_HANDLES)
        return check_session(session);
    const int code = get_counter(session, handle, NULL);
    return code == MPI_SUCCESS ? refusal : code;
}

int PMPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return refuse(session, handle, true, MPI_T_ERR_PVAR_NO_STARTSTOP);
}
PROFILED(MPI_T_pvar_start)

int PMPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return refuse(session, handle, true, MPI_T_ERR_PVAR_NO_STARTSTOP);
}
PROFILED(MPI_T_pvar_stop)

int PMPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return refuse(session, handle, true, MPI_T_ERR_PVAR_NO_WRITE);
}
PROFILED(MPI_T_pvar_reset)

int PMPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    (void)buf;
    return refuse(session, handle, false, MPI_T_ERR_PVAR_NO_WRITE);
}
PROFILED(MPI_T_pvar_readreset)

int PMPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
    (void)buf;
    return refuse(session, handle, false, MPI_T_ERR_PVAR_NO_WRITE);
}
PROFILED(MPI_T_pvar_write)
