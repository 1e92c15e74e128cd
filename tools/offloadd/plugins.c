/* Loading a worker's plugins, and finding them again for its tasks. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "offloadd.h"

enum {
    MAX_PLUGINS = 64
};

typedef struct {
    char name[WIRE_NAME_MAX];
    const comm_offload_plugin_t *entry;
    void *state;
} plugin_t;

static plugin_t plugins[MAX_PLUGINS];
static size_t count;

static plugin_t *find(const char *wish)
{
    const size_t length = strcspn(wish, ":");

    for (plugin_t *plugin = plugins; plugin < plugins + count; plugin++)
        if (strncmp(plugin->name, wish, length) == 0 && !plugin->name[length])
            return plugin;
    return NULL;
}

static comm_status_t check_version(const plugin_t *plugin, const char *wish)
{
    const char *version = strchr(wish, ':');
    char *end;

    if (version && (strtoul(version + 1, &end, 10) != plugin->entry->version || *end))
        return offload_fail(COMM_ERR_UNSUPPORTED, "plugin %s has version %" PRIu32 ", not %s", plugin->name,
                            plugin->entry->version, version + 1);
    return COMM_OK;
}

/* As in an installation, or as in the build tree. */
static void find_shipped_folder(char folder[PATH_MAX])
{
    static const char *const steps[] = {"../lib", OFFLOAD_BIN_TO_LIB};
    char program[PATH_MAX / 2] = "";

    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        *strrchr(program, '/') = '\0';
    for (size_t i = sizeof steps / sizeof *steps; i-- > 0;) {
        snprintf(folder, PATH_MAX, "%s/%s/comm-offload", program, steps[i]);
        if (access(folder, F_OK) == 0)
            return;
    }
}

static bool is_in(const char *folder, const char *name, char path[PATH_MAX])
{
    return folder && snprintf(path, PATH_MAX, "%s/%s.so", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

static comm_status_t open_file(plugin_t *plugin)
{
    char shipped[PATH_MAX], path[PATH_MAX];

    find_shipped_folder(shipped);
    if (!is_in(options.plugins, plugin->name, path) && !is_in(shipped, plugin->name, path))
        return offload_fail(COMM_ERR_UNSUPPORTED, "the service has no plugin %s: there is no %s.so in %s%s%s",
                            plugin->name, plugin->name, options.plugins ? options.plugins : "",
                            options.plugins ? " or " : "", shipped);
    /* It is never closed: a plugin may have left threads or handlers behind. */
    void *object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!object)
        return offload_fail(COMM_ERR_UNSUPPORTED, "plugin %s cannot be loaded: %s", plugin->name, dlerror());
    plugin->entry = dlsym(object, "comm_offload_plugin");
    if (plugin->entry && plugin->entry->interface != COMM_OFFLOAD_INTERFACE)
        return offload_fail(COMM_ERR_UNSUPPORTED,
                            "plugin %s was built for interface %" PRIu32 ", and the service has %d; build it again",
                            plugin->name, plugin->entry->interface, COMM_OFFLOAD_INTERFACE);
    if (!plugin->entry || !plugin->entry->run)
        return offload_fail(COMM_ERR_UNSUPPORTED, "%s is not a plugin: it has no comm_offload_plugin with a `run`",
                            path);
    return COMM_OK;
}

comm_status_t plugins_load(const char *wish)
{
    /* With neither a slash nor a dot, a name cannot lead out of its folder. */
    const size_t length = strspn(wish, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    plugin_t *plugin = find(wish);

    if (!length || (wish[length] && wish[length] != ':') || strlen(wish) >= WIRE_NAME_MAX)
        return offload_fail(COMM_ERR_INVALID, "'%s' is not a plugin's name, of up to %d letters, digits, _ and -", wish,
                            WIRE_NAME_MAX - 1);
    if (plugin)
        return check_version(plugin, wish);
    if (count == MAX_PLUGINS)
        return offload_fail(COMM_ERR_LIMIT, "a worker has at most %d plugins", MAX_PLUGINS);
    plugin = &plugins[count];
    memcpy(plugin->name, wish, length);
    comm_status_t status = open_file(plugin);
    if (status == COMM_OK)
        status = check_version(plugin, wish);
    if (status != COMM_OK)
        return status;
    comm_set_last_error(COMM_OK, "it gave no reason");
    if (plugin->entry->open && (status = plugin->entry->open(&plugin->state)) != COMM_OK)
        return offload_fail(status < 0 ? status : COMM_ERR_INVALID, "plugin %s cannot start: %s", plugin->name,
                            comm_last_error());
    count++;
    return COMM_OK;
}

comm_status_t plugins_run(const char *wish, comm_offload_task_t *task)
{
    const plugin_t *plugin = find(wish);
    const size_t capacity = task->reply_capacity;

    if (!plugin)
        return offload_fail(COMM_ERR_UNSUPPORTED, "the worker was not created with that plugin");
    comm_status_t status = check_version(plugin, wish);
    if (status != COMM_OK)
        return status;
    comm_set_last_error(COMM_OK, "the plugin gave no reason");
    status = plugin->entry->run(plugin->state, task);
    if (status > COMM_OK)
        return offload_fail(COMM_ERR_INVALID, "the plugin returned %d, which is neither COMM_OK nor an error", status);
    if (status == COMM_OK && task->reply_length > capacity)
        return offload_fail(COMM_ERR_TRUNCATED, "the reply has %zu bytes, and its buffer only %zu", task->reply_length,
                            capacity);
    return status;
}

void plugins_close(void)
{
    while (count--)
        if (plugins[count].entry->close)
            plugins[count].entry->close(plugins[count].state);
}
