/* The variables that a rank starts with. */
#include "world.h"

static bool set_variable(char ***environment, const char *name, size_t length, const char *value)
{
    char *copy = strndup(name, length);
    pmix_status_t code = PMIX_ERR_NOMEM;

    if (copy)
        PMIX_SETENV(code, copy, value, environment);
    free(copy);
    return code == PMIX_SUCCESS;
}

static bool set_variables(char ***environment, const variables_t *variables)
{
    for (size_t i = 0; i < variables->count; i++) {
        const char *item = variables->items[i];
        const size_t length = strcspn(item, "=");

        if (!set_variable(environment, item, length, item + length + 1))
            return false;
    }
    return true;
}

/* Adds `length` bytes of `item` to a list that colons separate. */
static bool extend_variable(char ***environment, const char *name, const char *item, int length, bool in_front)
{
    const size_t name_length = strlen(name);
    const char *old = "";
    char *value;

    for (char **at = *environment; *at; at++)
        if (strncmp(*at, name, name_length) == 0 && (*at)[name_length] == '=')
            old = *at + name_length + 1;
    const char *colon = *old ? ":" : "";
    if ((in_front ? asprintf(&value, "%.*s%s%s", length, item, colon, old)
                  : asprintf(&value, "%s%s%.*s", old, colon, length, item)) < 0)
        return false;
    const bool set = set_variable(environment, name, name_length, value);
    free(value);
    return set;
}

/* Only preloading beats a program's DT_RPATH. The library comes last there, after any profiler, and its folder answers
 * for its other name, libmpich.so.12. */
static bool preload(char ***environment, const char *library)
{
    return extend_variable(environment, "LD_PRELOAD", library, (int)strlen(library), false) &&
           extend_variable(environment, "LD_LIBRARY_PATH", library, (int)(strrchr(library, '/') - library), true);
}

char **world_take_environment(world_t *world, int rank, const options_t *options, const program_t *program)
{
    variables_t *contact = &world->ranks[rank].contact;
    char **environment = NULL;

    PMIX_ARGV_COPY(environment, environ);
    const bool ready =
        environment && (!program->directory || set_variable(&environment, "PWD", strlen("PWD"), program->directory)) &&
        set_variables(&environment, &options->variables) && set_variables(&environment, &program->variables) &&
        (!program->mpi_library || preload(&environment, program->mpi_library)) && set_variables(&environment, contact);
    world_free_environment(contact->items);
    *contact = (variables_t){0};
    if (ready)
        return environment;
    world_free_environment(environment);
    return NULL;
}

void world_free_environment(char **environment)
{
    PMIX_ARGV_FREE(environment);
}
