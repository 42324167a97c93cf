/* salt.h: the bucket of a device id, as Java programs compute it. */
#pragma once

#include <glib.h>

/* Java's String.hashCode() of UTF-8 @id. */
gint32 sg_salt_hash(const char *id);

/* Math.abs(hash) % buckets. Java's is negative for the hash G_MININT32: refuse such an id. */
guint sg_salt_bucket(const char *id, guint buckets);
guint sg_salt_bucket_of_hash(gint32 hash, guint buckets);
