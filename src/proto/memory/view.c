#include "proto/memory/view.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

void view_release(host_t *host, view_t *view)
{
    if (!view || --view->references)
        return;
    host->ops->detach(host, &view->segment);
    free(view);
}

static view_t *view_attach(list_t *views, host_t *host, const heap_place_t *place)
{
    view_t *view = malloc(sizeof *view);
    char earlier[ERROR_LINE_MAX];

    /* The caller has another way if this fails, and a public call that succeeds leaves the error line alone. */
    snprintf(earlier, sizeof earlier, "%s", comm_last_error());
    if (!view || host->ops->attach(host, place->segment, &view->segment) != COMM_OK) {
        error_format("%s", earlier);
        free(view);
        return NULL;
    }
    view->stamp = place->stamp;
    view->references = 1;
    if (view->segment.length < sizeof place->stamp || *(const uint64_t *)view->segment.base != place->stamp) {
        view_release(host, view);
        return NULL;
    }
    list_append(views, &view->link);
    return view;
}

/* A heap has few segments, since they double. */
view_t *view_find(list_t *views, host_t *host, const heap_place_t *place, size_t length)
{
    view_t *view = NULL;

    LIST_EACH (node, views) {
        view_t *known = CONTAINER_OF(node, view_t, link);
        if (known->segment.name == place->segment && known->stamp == place->stamp)
            view = known;
    }
    if (!view)
        view = view_attach(views, host, place);
    return view && place->offset <= view->segment.length && length <= view->segment.length - place->offset ? view
                                                                                                           : NULL;
}

void views_release(list_t *views, host_t *host)
{
    LIST_EACH (node, views)
        view_release(host, CONTAINER_OF(node, view_t, link));
    list_init(views);
}
