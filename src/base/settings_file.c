#include "base/settings_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"

static comm_status_t load_failed(const char *path, int code)
{
    char what[ERROR_LINE_MAX] = "";

    text_append(what, sizeof what, "COMM_CONFIG_FILE: cannot read \"%.300s\"", path);
    const comm_status_t status = error_from_errno(code, what);
    return status == COMM_ERR_IO ? COMM_ERR_CONFIG : status;
}

comm_status_t settings_file_load(const char *path, char **bytes, size_t *length)
{
    const size_t capacity = (size_t)LIMIT_SETTINGS_FILE + 1;
    /* Opening a pipe that has no writer would block for ever; reading it just ends. */
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return load_failed(path, errno);
    char *buffer = malloc(capacity);
    int code = buffer ? 0 : ENOMEM;
    size_t used = 0;

    fcntl(fd, F_SETFL, 0);
    while (code == 0 && used < capacity) {
        const ssize_t count = read(fd, buffer + used, capacity - used);
        if (count == 0)
            break;
        if (count > 0)
            used += (size_t)count;
        else if (errno != EINTR)
            code = errno;
    }
    close(fd);
    if (code != 0) {
        free(buffer);
        return load_failed(path, code);
    }
    *bytes = buffer;
    *length = used;
    return COMM_OK;
}

/* A line ends with LF, CRLF or CR. */
static text_t take_line(text_t *rest)
{
    text_t line = {rest->at, 0};

    while (line.length < rest->length && line.at[line.length] != '\n' && line.at[line.length] != '\r')
        line.length++;
    *rest = text_after(*rest, line.length);
    text_take(rest, "\r");
    text_take(rest, "\n");
    return line;
}

/* No value holds a #. A ; or // counts only after a blank, so that "eth0;eth1" is refused and not cut short. */
static text_t without_comment(text_t line)
{
    for (size_t i = 0; i < line.length; i++) {
        text_t tail = text_after(line, i);
        const bool after_blank = i == 0 || line.at[i - 1] == ' ' || line.at[i - 1] == '\t';
        if (text_take(&tail, "#") || (after_blank && (text_take(&tail, ";") || text_take(&tail, "//"))))
            return text_trim((text_t){line.at, i});
    }
    return line;
}

comm_status_t settings_file_next(settings_reader_t *reader)
{
    while (reader->rest.length > 0) {
        const text_t whole = take_line(&reader->rest);

        reader->line++;
        if (memchr(whole.at, '\0', whole.length))
            return error_set(COMM_ERR_CONFIG, "it holds a zero byte, as UTF-16 and binary files do; save it as UTF-8");
        const text_t line = without_comment(text_trim(whole));
        if (line.length == 0)
            continue;
        reader->value = line;
        const bool assigns = text_split(&reader->value, '=', &reader->name);
        text_take(&reader->name, "export ");
        reader->name = text_unquote(reader->name);
        /* In "LANES: eth0=3" the = belongs to the value. */
        if (!assigns || reader->name.length == 0 || memchr(reader->name.at, ':', reader->name.length) ||
            memchr(reader->name.at, ' ', reader->name.length) || memchr(reader->name.at, '\t', reader->name.length))
            return error_set(COMM_ERR_CONFIG, "expected NAME = value, found \"%.*s\"", TEXT_SHOWN(line));
        return COMM_PENDING;
    }
    return COMM_OK;
}
