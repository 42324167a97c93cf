#include "config/condition.h"

#include "config/words.h"
#include "core/error.h"
#include "core/suggest.h"

enum { BELOW = 1, EQUAL = 2, ABOVE = 4 };

typedef struct {
    const char *text;
    guint accepts;
    gboolean negated;
    gboolean list;
} Operator;

/* The first that matches is taken. */
static const Operator operators[] = {
    { "==", EQUAL },
    { "!=", EQUAL, TRUE },
    { "<=", BELOW | EQUAL },
    { ">=", ABOVE | EQUAL },
    { "<", BELOW },
    { ">", ABOVE },
    { "=", EQUAL },
    { " not in ", EQUAL, TRUE, TRUE },
    { " in ", EQUAL, FALSE, TRUE },
};

struct SgCondition {
    char *name;
    guint point;
    const Operator *op;
    GStrv values; /* as they would be stored */
};

static const Operator *find_operator(const char *text, const char **at)
{
    for (*at = text; **at; (*at)++) {
        for (guint i = 0; i < G_N_ELEMENTS(operators); i++) {
            if (g_ascii_strncasecmp(*at, operators[i].text, strlen(operators[i].text)) == 0)
                return &operators[i];
        }
    }
    return NULL;
}

static char *as_stored(const char *value)
{
    int flag = sg_words_find(value, (const char *const[]){ "false", "true", "off", "on", NULL });
    guint64 number = flag % 2;

    if (flag >= 0 || sg_words_number(value, 0, G_MAXUINT64, &number, NULL))
        return g_strdup_printf("%" G_GUINT64_FORMAT, number);
    return g_strdup(value);
}

static const char *check_values(SgCondition *condition)
{
    SgDecimal number;

    if (!*condition->name || !condition->values[0])
        return "it needs a point and a value";
    if (condition->values[1] && !condition->op->list)
        return "a comma needs \"in\", and a fraction a decimal point";
    for (char **value = condition->values; *value; value++) {
        g_autofree char *typed = *value;

        *value = as_stored(typed);
        if (strpbrk(typed, "=<>&|") || (strchr(typed, ' ') && strchr("-" G_CSET_DIGITS, *typed)))
            return "it can make only one comparison";
        if (condition->op->accepts != EQUAL && !sg_decimal_parse(*value, strlen(*value), &number))
            return "only numbers have an order";
    }
    return NULL;
}

SgCondition *sg_condition_parse(const char *text, GError **error)
{
    g_autofree char *spaced = g_strdelimit(g_strdup(text), "\t", ' ');
    SgCondition *condition = g_new0(SgCondition, 1);
    const char *at, *cause = "it has no operator";

    condition->op = find_operator(spaced, &at);
    if (condition->op) {
        condition->name = sg_words_unquote(g_strndup(spaced, at - spaced));
        condition->values = sg_words_split_list(at + strlen(condition->op->text));
        cause = check_values(condition);
    }
    if (!cause)
        return condition;
    sg_fail(error, SG_ERROR_CONFIG,
            "\"%s\" is not a condition: %s; write it like mode == 2, power < 5 or mode in 2,8",
            text, cause);
    sg_condition_free(condition);
    return NULL;
}

void sg_condition_free(SgCondition *condition)
{
    if (!condition)
        return;
    g_free(condition->name);
    g_strfreev(condition->values);
    g_free(condition);
}

static gboolean check_comparable(const SgCondition *condition, const SgPoint *point, GError **error)
{
    SgDecimal number;

    for (char **value = condition->values; *value && point->type < SG_TYPE_STRING; value++) {
        if (!sg_decimal_parse(*value, strlen(*value), &number))
            return sg_fail(error, SG_ERROR_CONFIG,
                           "point \"%s\" is a number, and \"%s\" is not; compare it with a number",
                           point->name, *value);
    }
    return TRUE;
}

gboolean sg_condition_bind(SgCondition *condition, const SgProfile *profile, GError **error)
{
    g_autofree const char **names = g_new0(const char *, profile->n_points + 1);

    for (guint i = 0; i < profile->n_points; i++) {
        names[i] = profile->points[i].name;
        if (strcmp(names[i], condition->name) == 0) {
            condition->point = i;
            return check_comparable(condition, &profile->points[i], error);
        }
    }
    g_autofree char *cure = sg_suggest(condition->name, names, "name one that is");

    return sg_fail(error, SG_ERROR_CONFIG, "point \"%s\" is not defined; %s", condition->name,
                   cure);
}

gboolean sg_condition_equal(const SgCondition *a, const SgCondition *b)
{
    if (!a || !b)
        return a == b;
    return a->point == b->point && a->op == b->op && sg_words_equal(a->values, b->values);
}

guint sg_condition_point(const SgCondition *condition)
{
    return condition->point;
}

gboolean sg_condition_holds(const SgCondition *condition, const char *text, gsize bytes)
{
    SgDecimal number, other;
    gboolean numeric = sg_decimal_parse(text, bytes, &number);
    guint found = 0;

    for (char **value = condition->values; *value; value++) {
        gsize value_bytes = strlen(*value);

        if (numeric && sg_decimal_parse(*value, value_bytes, &other)) {
            int order = sg_decimal_compare(&number, &other);

            found |= order < 0 ? BELOW : order > 0 ? ABOVE : EQUAL;
        } else if (value_bytes == bytes && g_ascii_strncasecmp(*value, text, bytes) == 0) {
            found |= EQUAL;
        }
    }
    return ((found & condition->op->accepts) != 0) != condition->op->negated;
}

const char *sg_condition_name(const SgCondition *condition)
{
    return condition->name;
}
