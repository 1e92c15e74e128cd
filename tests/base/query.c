#include <comm/comm.h>
#include <criterion/criterion.h>
#include <stdio.h>

#include "base/text.h"
#include "settings_check.h"

static char facts[16384];

static void record(const comm_fact_t *fact, void *arg)
{
    cr_assert(arg == facts && fact->help && fact->fallback && fact->allowed);
    text_append(facts, sizeof facts, "%s %s [%s] %s %llu\n", fact->topic, fact->name, fact->value, fact->origin,
                (unsigned long long)fact->number);
}

static comm_status_t query(comm_context_t *context, const char *topic)
{
    facts[0] = '\0';
    return comm_query(context, topic, record, facts);
}

TestSuite(query, .init = isolate);

Test(query, gives_one_topic_or_all)
{
    cr_assert_eq(query(NULL, NULL), COMM_OK);
    expect_words(facts, "versions libcomm [" COMM_VERSION_STRING "]");
    expect_words(facts, "settings COMM_PEER_TIMEOUT [30s] default 30000000000\n");
    cr_assert_eq(query(NULL, "limits"), COMM_OK);
    expect_words(facts, "limits lanes [8]  8\n");
    cr_expect(!strstr(facts, "versions") && !strstr(facts, "COMM_"));

    cr_expect_eq(query(NULL, "colours"), COMM_ERR_UNSUPPORTED);
    cr_expect_eq(comm_query(NULL, NULL, NULL, NULL), COMM_ERR_INVALID);
}

Test(query, a_context_keeps_the_settings_that_it_started_with)
{
    comm_config_t *config;
    comm_context_t *context;

    cr_assert(comm_config_create(&config) == COMM_OK && comm_config_set(config, "EAGER_LIMIT", "2048") == COMM_OK);
    setenv("COMM_PROGRESS", "manual", 1);
    cr_assert_eq(comm_init(config, &context), COMM_OK, "%s", comm_last_error());
    comm_config_destroy(config);
    setenv("COMM_PROGRESS", "neither", 1);

    cr_expect_eq(query(context, "settings"), COMM_OK);
    expect_words(facts, "COMM_EAGER_LIMIT [2k] code 2048\n");
    expect_words(facts, "COMM_PROGRESS [manual] environment");
    cr_expect_eq(query(NULL, "settings"), COMM_ERR_CONFIG);
    cr_expect_eq(comm_finalize(context), COMM_OK);
}
