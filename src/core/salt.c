#include "core/salt.h"

gint32 sg_salt_hash(const char *id)
{
    guint32 hash = 0;

    for (; *id; id = g_utf8_next_char(id)) {
        gunichar c = g_utf8_get_char(id);

        if (c > 0xFFFF) {
            hash = hash * 31 + 0xD800 + ((c - 0x10000) >> 10);
            c = 0xDC00 + (c & 0x3FF);
        }
        hash = hash * 31 + c;
    }
    return (gint32)hash;
}

guint sg_salt_bucket_of_hash(gint32 hash, guint buckets)
{
    gint32 rest = hash % (gint32)buckets;

    return ABS(rest);
}

guint sg_salt_bucket(const char *id, guint buckets)
{
    return sg_salt_bucket_of_hash(sg_salt_hash(id), buckets);
}
