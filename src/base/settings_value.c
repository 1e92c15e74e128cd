#include "base/settings_value.h"

#include <inttypes.h>

#include "base/error.h"

/* Leaves room to add a time to the clock, or a header to a size. */
#define QUANTITY_MAX (UINT64_C(1) << 62)
#define WEIGHT_MAX 1000000U
#define FRACTION_SCALE UINT64_C(1000000000)

typedef struct {
    uint64_t factor;
    const char *names[5]; /* the first is the one printed */
} unit_t;

/* Each table ends with the unit 1, which divides any value. */
static const unit_t size_units[] = {
    {UINT64_C(1) << 40, {"T", "TB", "TiB", "Ti"}},
    {UINT64_C(1) << 30, {"G", "GB", "GiB", "Gi"}},
    {UINT64_C(1) << 20, {"M", "MB", "MiB", "Mi"}},
    {UINT64_C(1) << 10, {"k", "kB", "KiB", "Ki"}},
    {1, {"", "B", "byte", "bytes"}},
};

static const unit_t time_units[] = {
    {3600 * SECOND, {"h", "hour", "hours"}},
    {SECOND, {"s", "", "sec", "second", "seconds"}},
    {60 * SECOND, {"min", "m", "minute", "minutes"}}, /* after seconds, so that it is never printed */
    {MILLISECOND, {"ms", "msec"}},
    {MICROSECOND, {"us", "usec", "\xc2\xb5s"}},
    {1, {"ns", "nsec"}},
};

static const char *const unlimited_words[] = {"inf", "infinite", "infinity", "unlimited", NULL};
/* Not for a size, where they might mean 0 or no limit. */
static const char *const never_words[] = {"never", "off", "none", "no", "false", "disabled", NULL};

/* Other runtimes' words for a choice. */
static const struct {
    const char *choice, *words[7];
} synonyms[] = {
    {"none", {"off", "no", "false", "quiet", "silent", "disabled"}},
    {"error", {"errors", "err", "fatal"}},
    {"warn", {"warning", "warnings"}},
    {"debug", {"trace"}},
    {"manual", {"off"}},
    {"auto", {"automatic", "on"}},
};

static bool is_one_of(text_t text, const char *const *words)
{
    while (*words && !text_is(text, *words))
        words++;
    return *words != NULL;
}

static bool take_digit(text_t *text, uint64_t *digit)
{
    if (text->length == 0 || text->at[0] < '0' || text->at[0] > '9')
        return false;
    *digit = (uint64_t)(text->at[0] - '0');
    *text = text_after(*text, 1);
    return true;
}

/* Saturates just past QUANTITY_MAX. */
static uint64_t take_integer(text_t *text)
{
    uint64_t value = 0;

    for (uint64_t digit; take_digit(text, &digit);)
        value = value > QUANTITY_MAX / 10 ? QUANTITY_MAX + 1 : value * 10 + digit;
    return value;
}

static uint64_t unit_factor(const unit_t *units, size_t count, text_t name)
{
    for (const unit_t *unit = units; unit < units + count; unit++)
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++)
            if (text_is(name, unit->names[i]))
                return unit->factor;
    return 0;
}

static comm_status_t quantity_parse(const unit_t *units, size_t count, text_t text, uint64_t *value)
{
    const size_t length = text.length;
    const uint64_t whole = take_integer(&text);
    const bool point = text_take(&text, ".");
    uint64_t fraction = 0;
    uint64_t digit;

    for (uint64_t place = FRACTION_SCALE / 10; point && place && take_digit(&text, &digit); place /= 10)
        fraction += digit * place;
    if (length - text.length == (size_t)point)
        return error_set(COMM_ERR_CONFIG, text_take(&text, "-") ? "it is negative" : "it is not a number");
    text = text_trim(text);
    if (text_take(&text, ",") || take_digit(&text, &digit))
        return error_set(COMM_ERR_CONFIG, "write digits without separators, and at most nine after a decimal point");
    const uint64_t factor = unit_factor(units, count, text);
    if (factor == 0)
        return error_set(COMM_ERR_CONFIG, "\"%.*s\" is not one of its units", TEXT_SHOWN(text));
    /* In some locales 64.000 means 64000. */
    if (factor == 1 && point)
        return error_set(COMM_ERR_CONFIG, "a fraction needs a larger unit");
    /* Rounded up, since a time that became 0 would mean never. */
    const uint64_t below = factor % FRACTION_SCALE * fraction;
    const uint64_t part = factor / FRACTION_SCALE * fraction + (below + FRACTION_SCALE - 1) / FRACTION_SCALE;
    if (whole > (QUANTITY_MAX - part) / factor)
        return error_set(COMM_ERR_CONFIG, "it is too large");
    *value = whole * factor + part;
    return COMM_OK;
}

static uint64_t quantity_format(const unit_t *unit, uint64_t value, char *text)
{
    while (value % unit->factor != 0)
        unit++;
    text_append(text, SETTING_TEXT_MAX, "%" PRIu64 "%s", value / unit->factor, value ? unit->names[0] : "");
    return value;
}

static comm_status_t size_parse(text_t text, size_t *size)
{
    uint64_t value = QUANTITY_MAX;
    const comm_status_t status =
        is_one_of(text, unlimited_words) ? COMM_OK : quantity_parse(size_units, COUNT_OF(size_units), text, &value);

    if (status == COMM_OK)
        *size = (size_t)MIN(value, SIZE_MAX / 2);
    return status;
}

static comm_status_t time_parse(text_t text, nanos_t *time)
{
    const bool never = is_one_of(text, never_words) || is_one_of(text, unlimited_words);

    return quantity_parse(time_units, COUNT_OF(time_units), never ? text_of("0") : text, time);
}

static bool names_choice(text_t text, const char *choice)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(synonyms[i].choice, choice) == 0 && is_one_of(text, synonyms[i].words))
            return true;
    return text_is(text, choice);
}

static comm_status_t choice_parse(const setting_t *setting, text_t text, void *field)
{
    for (unsigned i = 0; setting->choices[i]; i++) {
        if (names_choice(text, setting->choices[i])) {
            memcpy(field, &i, sizeof i);
            return COMM_OK;
        }
    }
    return error_set(COMM_ERR_CONFIG, "there is no such choice");
}

static bool is_device_name(text_t name)
{
    for (size_t i = 0; i < name.length; i++)
        if (name.at[i] <= ' ' || name.at[i] > '~' || strchr("\"';/", name.at[i]))
            return false;
    return name.length > 0 && name.length < LIMIT_DEVICE_NAME;
}

static comm_status_t lanes_add(lane_choices_t *lanes, text_t entry)
{
    text_t name;
    const bool pinned = text_split(&entry, '=', &name);

    name = text_trim(name);
    entry = text_trim(entry);
    if (text_is(name, "auto"))
        return error_set(COMM_ERR_CONFIG, "auto must stand alone");
    if (text_is(name, "shm")) {
        lanes->shm = true;
        return pinned ? error_set(COMM_ERR_CONFIG, "shm takes no weight") : COMM_OK;
    }
    if (!is_device_name(name))
        return error_set(COMM_ERR_CONFIG, "\"%.*s\" is not a device name", TEXT_SHOWN(name));
    const uint64_t weight = take_integer(&entry);
    if (pinned && (entry.length != 0 || weight == 0 || weight > WEIGHT_MAX))
        return error_set(COMM_ERR_CONFIG, "a weight is a whole number from 1 to %u", WEIGHT_MAX);
    if (lanes->count > 0 && pinned != (lanes->network[0].weight != 0))
        return error_set(COMM_ERR_CONFIG, "give a weight to every network lane or to none");
    if (lanes->count == LIMIT_LANES)
        return error_set(COMM_ERR_LIMIT, "the limit is %d network lanes", LIMIT_LANES);
    lane_choice_t *lane = &lanes->network[lanes->count++];
    memcpy(lane->name, name.at, name.length);
    lane->weight = (uint32_t)weight;
    return COMM_OK;
}

static comm_status_t lanes_parse(text_t text, lane_choices_t *field)
{
    lane_choices_t lanes = {0};

    lanes.automatic = text_is(text, "auto");
    lanes.shm = lanes.automatic;
    for (bool more = !lanes.automatic; more;) {
        text_t entry;
        more = text_split(&text, ',', &entry);
        const comm_status_t status = lanes_add(&lanes, entry);
        if (status != COMM_OK)
            return status;
    }
    *field = lanes;
    return COMM_OK;
}

static void lanes_format(const lane_choices_t *lanes, char *text)
{
    if (lanes->automatic || lanes->shm)
        text_append(text, SETTING_TEXT_MAX, lanes->automatic ? "auto" : "shm");
    for (size_t i = 0; i < lanes->count; i++) {
        text_append(text, SETTING_TEXT_MAX, "%s%s", text[0] ? "," : "", lanes->network[i].name);
        if (lanes->network[i].weight)
            text_append(text, SETTING_TEXT_MAX, "=%" PRIu32, lanes->network[i].weight);
    }
}

static comm_status_t string_parse(text_t text, char *string)
{
    if (text.length >= SETTING_TEXT_MAX)
        return error_set(COMM_ERR_CONFIG, "it is longer than %d bytes", SETTING_TEXT_MAX - 1);
    if (text_unquote(text).length != text.length)
        return error_set(COMM_ERR_CONFIG, "it is quoted twice");
    memcpy(string, text.at, text.length);
    string[text.length] = '\0';
    return COMM_OK;
}

comm_status_t value_parse(const setting_t *setting, text_t text, void *field)
{
    if (setting->kind != VALUE_PATH && (text_is(text, "auto") || text_is(text, "default")))
        text = text_of(setting->fallback);
    switch (setting->kind) {
    case VALUE_SIZE:
        return size_parse(text, field);
    case VALUE_TIME:
        return time_parse(text, field);
    case VALUE_CHOICE:
        return choice_parse(setting, text, field);
    case VALUE_LANES:
        return lanes_parse(text, field);
    default:
        return string_parse(text, field);
    }
}

uint64_t value_format(const setting_t *setting, const void *field, char *text)
{
    if (setting->kind == VALUE_SIZE && *(const size_t *)field == QUANTITY_MAX) {
        text_append(text, SETTING_TEXT_MAX, "%s", unlimited_words[0]);
        return QUANTITY_MAX;
    }
    if (setting->kind == VALUE_SIZE)
        return quantity_format(size_units, *(const size_t *)field, text);
    if (setting->kind == VALUE_TIME)
        return quantity_format(time_units, *(const nanos_t *)field, text);
    if (setting->kind == VALUE_LANES)
        lanes_format(field, text);
    else
        text_append(text, SETTING_TEXT_MAX, "%s",
                    setting->kind == VALUE_CHOICE ? setting->choices[*(const unsigned *)field] : (const char *)field);
    return 0;
}

void value_allowed(const setting_t *setting, char *text)
{
    static const char *const examples[] = {
        [VALUE_SIZE] = "a size such as 4096, 8k or 64 MiB, or inf",
        [VALUE_TIME] = "a time such as 500ms, 30s or 5min, or 0 for never",
        [VALUE_LANES] = "auto, or a list such as shm,eth0,mlx5_0:1 or, with weights, eth0=3,eth1=1",
        [VALUE_PATH] = "the path of a file",
        [VALUE_ALGORITHMS] = "auto, p2p, or a list such as p2p,allreduce=ring"};
    const char *const *choices = setting->choices;

    text[0] = '\0';
    text_append(text, SETTING_TEXT_MAX, "%s", choices ? choices[0] : examples[setting->kind]);
    for (size_t i = 1; choices && choices[i]; i++)
        text_append(text, SETTING_TEXT_MAX, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
}
