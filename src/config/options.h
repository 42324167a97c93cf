/* options.h: the addresses and the OPTION=VALUE words of a point that is being parsed. */
#pragma once

#include "config/point.h"

typedef struct {
    SgPoint *point;
    SgAddressing addressing;
} SgPointParse;

/* An address in the point's table. */
gboolean sg_point_take_address(const SgPointParse *parse, const char *text, guint16 *wire,
                               GError **error);

/* The point's table, type and address must be set. Changes @word. @seen starts as 0. */
gboolean sg_point_take_option(const SgPointParse *parse, char *word, guint *seen, GError **error);
