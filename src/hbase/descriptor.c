#include "hbase/descriptor.h"

#include "core/clock.h"

#define DEFAULT_NAMESPACE "default"
#define FOREVER_S G_MAXINT32

/* Of TColumnFamilyDescriptor. From FIRST_NUMBER on, every field is a number or a flag. */
enum {
    NAME = 1,
    ATTRIBUTES = 2,
    CONFIGURATION = 3,
    FIRST_NUMBER = 4,
    BLOOM = 5,
    COMPRESSION = 6,
    MAX_VERSIONS = 10,
    TTL = 13,
    LAST_NUMBER = 20,
};

/* The attribute that says the same as each of those fields. */
static const char *const field_attributes[] = {
    "BLOCKSIZE",
    "BLOOMFILTER",
    "COMPRESSION",
    "DFS_REPLICATION",
    "DATA_BLOCK_ENCODING",
    "KEEP_DELETED_CELLS",
    "VERSIONS",
    "MIN_VERSIONS",
    "REPLICATION_SCOPE",
    "TTL",
    "BLOCKCACHE",
    "CACHE_BLOOMS_ON_WRITE",
    "CACHE_DATA_ON_WRITE",
    "CACHE_INDEX_ON_WRITE",
    "COMPRESS_TAGS",
    "EVICT_BLOCKS_ON_CLOSE",
    "IN_MEMORY",
    NULL,
};

/* In the order of TCompressionAlgorithm and TBloomFilterType. */
static const char *const compressions[] = { "LZO", "GZ",    "NONE", "SNAPPY",
                                            "LZ4", "BZIP2", "ZSTD", NULL };
static const char *const blooms[] = { "NONE", "ROW", "ROWCOL", "ROWPREFIX_FIXED_LENGTH", NULL };

typedef struct {
    ThriftType type; /* T_STOP: not set */
    gint64 value;
} Number;

struct SgFamilySettings {
    Number numbers[LAST_NUMBER + 1];
    GPtrArray *attributes; /* GString: key, value, key, ...; a value may be binary */
};

const char *sg_compression_name(SgCompression compression)
{
    static const char *const names[] = { "NONE", "GZ", "SNAPPY", "LZ4", "ZSTD" };

    return names[compression];
}

static GHashTable *text_map_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void string_free(gpointer string)
{
    g_string_free(string, TRUE);
}

static void family_free(gpointer data)
{
    SgFamily *family = data;

    g_free(family->name);
    g_hash_table_unref(family->configuration);
    g_ptr_array_unref(family->others->attributes);
    g_free(family->others);
    g_free(family);
}

const char *sg_table_short_name(const char *table)
{
    return g_str_has_prefix(table, DEFAULT_NAMESPACE ":") ? strchr(table, ':') + 1 : table;
}

SgDescriptor *sg_descriptor_new(const char *table)
{
    SgDescriptor *descriptor = g_new(SgDescriptor, 1);

    *descriptor = (SgDescriptor){ g_strdup(sg_table_short_name(table)),
                                  g_ptr_array_new_with_free_func(family_free), text_map_new() };
    return descriptor;
}

void sg_descriptor_free(SgDescriptor *descriptor)
{
    if (!descriptor)
        return;
    g_free(descriptor->name);
    g_ptr_array_unref(descriptor->families);
    g_hash_table_unref(descriptor->attributes);
    g_free(descriptor);
}

SgFamily *sg_descriptor_add_family(SgDescriptor *descriptor, const char *name)
{
    SgFamily *family = g_new(SgFamily, 1);

    *family =
        (SgFamily){ g_strdup(name), text_map_new(),    .compression = "NONE",
                    .bloom = "ROW", .max_versions = 1, .others = g_new0(SgFamilySettings, 1) };
    family->others->attributes = g_ptr_array_new_with_free_func(string_free);
    g_ptr_array_add(descriptor->families, family);
    return family;
}

SgFamily *sg_descriptor_family(const SgDescriptor *descriptor, const char *name)
{
    for (guint i = 0; i < descriptor->families->len; i++) {
        SgFamily *family = descriptor->families->pdata[i];

        if (g_str_equal(family->name, name))
            return family;
    }
    return NULL;
}

char *sg_family_find_attribute_only(const SgFamily *family)
{
    const GPtrArray *attributes = family->others->attributes;

    for (guint i = 0; i < attributes->len; i += 2) {
        const GString *key = attributes->pdata[i], *value = attributes->pdata[i + 1];
        gboolean is_default =
            g_str_equal(key->str, "INDEX_BLOCK_ENCODING") && g_str_equal(value->str, "NONE");

        if (!is_default && !g_strv_contains(field_attributes, key->str))
            return g_utf8_make_valid(key->str, -1);
    }
    return NULL;
}

void sg_table_name_write(SgThrift *wire, gint16 id, const char *table)
{
    const char *colon = strchr(table, ':');

    sg_thrift_open_struct(wire, id);
    sg_thrift_write_bytes(
        wire, 1, colon ? (SgSlice){ table, colon - table } : sg_slice_of(DEFAULT_NAMESPACE));
    sg_thrift_write_text(wire, 2, colon ? colon + 1 : table);
    sg_thrift_close_struct(wire);
}

/* A name that is not known stays as it was read. */
static void set_named(Number *number, const char *const *names, const char *name)
{
    for (gint64 i = 0; names[i]; i++)
        if (g_str_equal(names[i], name))
            *number = (Number){ T_I32, i };
}

static void write_numbers(SgThrift *wire, const SgFamily *family)
{
    SgFamilySettings settings = *family->others;
    Number *numbers = settings.numbers;
    gint64 ttl_s = (family->ttl_ms + SG_SECOND_MS - 1) / SG_SECOND_MS;

    set_named(&numbers[BLOOM], blooms, family->bloom);
    set_named(&numbers[COMPRESSION], compressions, family->compression);
    numbers[MAX_VERSIONS] = (Number){ T_I32, family->max_versions };
    numbers[TTL] = (Number){ T_I32, ttl_s > 0 ? MIN(ttl_s, FOREVER_S) : FOREVER_S };
    for (int id = FIRST_NUMBER; id <= LAST_NUMBER; id++)
        if (numbers[id].type != T_STOP)
            sg_thrift_write_number(wire, (gint16)id, numbers[id].type, numbers[id].value);
}

void sg_family_write(SgThrift *wire, gint16 id, const SgFamily *family, gboolean with_attributes)
{
    const GPtrArray *attributes = family->others->attributes;
    GHashTableIter iter;
    gpointer key, value;

    sg_thrift_open_struct(wire, id);
    sg_thrift_write_text(wire, NAME, family->name);
    if (with_attributes) {
        sg_thrift_write_text_map(wire, ATTRIBUTES, attributes->len / 2);
        for (guint i = 0; i < attributes->len; i++) {
            const GString *item = attributes->pdata[i];

            sg_thrift_write_bytes(wire, SG_ELEMENT, (SgSlice){ item->str, item->len });
        }
    }
    sg_thrift_write_text_map(wire, CONFIGURATION, g_hash_table_size(family->configuration));
    g_hash_table_iter_init(&iter, family->configuration);
    while (g_hash_table_iter_next(&iter, &key, &value)) {
        sg_thrift_write_text(wire, SG_ELEMENT, key);
        sg_thrift_write_text(wire, SG_ELEMENT, value);
    }
    write_numbers(wire, family);
    sg_thrift_close_struct(wire);
}

void sg_descriptor_write(SgThrift *wire, gint16 id, const SgDescriptor *descriptor)
{
    sg_thrift_open_struct(wire, id);
    sg_table_name_write(wire, 1, descriptor->name);
    sg_thrift_write_list(wire, 2, T_STRUCT, descriptor->families->len);
    for (guint i = 0; i < descriptor->families->len; i++)
        sg_family_write(wire, SG_ELEMENT, descriptor->families->pdata[i], FALSE);
    sg_thrift_close_struct(wire);
}

static void read_text_map(SgThrift *wire, GHashTable *map)
{
    for (guint left = sg_thrift_read_text_map(wire); sg_thrift_more(wire, &left);) {
        char *key = sg_thrift_read_text(wire);

        g_hash_table_insert(map, key, sg_thrift_read_text(wire));
    }
}

static void read_attributes(SgThrift *wire, GPtrArray *attributes)
{
    for (guint left = 2 * sg_thrift_read_text_map(wire); sg_thrift_more(wire, &left);) {
        SgSlice item = sg_thrift_read_bytes(wire);

        g_ptr_array_add(attributes, g_string_new_len(item.data, (gssize)item.bytes));
    }
}

static const char *name_of(const char *const *names, gint64 value)
{
    return value >= 0 && value < g_strv_length((char **)names) ? names[value] : "UNKNOWN";
}

static void read_number(SgThrift *wire, SgFamily *family, int id, ThriftType type)
{
    gint64 value = sg_thrift_read_number(wire, type);

    family->others->numbers[id] = (Number){ type, value };
    if (id == BLOOM)
        family->bloom = name_of(blooms, value);
    else if (id == COMPRESSION)
        family->compression = name_of(compressions, value);
    else if (id == MAX_VERSIONS)
        family->max_versions = (gint32)value;
    else if (id == TTL)
        family->ttl_ms = value > 0 && value < FOREVER_S ? value * SG_SECOND_MS : 0;
}

static void read_family(SgThrift *wire, SgFamily *family)
{
    for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) {
        int id = SG_FIELD_ID(field);

        if (field == SG_FIELD(NAME, T_STRING))
            sg_thrift_replace_text(wire, &family->name);
        else if (field == SG_FIELD(ATTRIBUTES, T_MAP))
            read_attributes(wire, family->others->attributes);
        else if (field == SG_FIELD(CONFIGURATION, T_MAP))
            read_text_map(wire, family->configuration);
        else if (id >= FIRST_NUMBER && id <= LAST_NUMBER)
            read_number(wire, family, id, SG_FIELD_TYPE(field));
        else
            sg_thrift_skip(wire, SG_FIELD_TYPE(field));
    }
}

static void read_table_name(SgThrift *wire, SgDescriptor *descriptor)
{
    g_autofree char *space = g_strdup(DEFAULT_NAMESPACE);
    g_autofree char *name = g_strdup("");

    for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) {
        if (field == SG_FIELD(1, T_STRING))
            sg_thrift_replace_text(wire, &space);
        else if (field == SG_FIELD(2, T_STRING))
            sg_thrift_replace_text(wire, &name);
        else
            sg_thrift_skip(wire, SG_FIELD_TYPE(field));
    }
    g_autofree char *whole = g_strconcat(space, ":", name, NULL);

    g_free(descriptor->name);
    descriptor->name = g_strdup(sg_table_short_name(whole));
}

SgDescriptor *sg_descriptor_read(SgThrift *wire)
{
    SgDescriptor *descriptor = sg_descriptor_new("");

    for (int field = sg_thrift_first_field(wire); field; field = sg_thrift_next_field(wire)) {
        if (field == SG_FIELD(1, T_STRUCT))
            read_table_name(wire, descriptor);
        else if (field == SG_FIELD(2, T_LIST))
            for (guint left = sg_thrift_read_list(wire, T_STRUCT); sg_thrift_more(wire, &left);)
                read_family(wire, sg_descriptor_add_family(descriptor, ""));
        else if (field == SG_FIELD(3, T_MAP))
            read_text_map(wire, descriptor->attributes);
        else
            sg_thrift_skip(wire, SG_FIELD_TYPE(field));
    }
    return descriptor;
}
