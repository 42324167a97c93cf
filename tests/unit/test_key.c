#include <string.h>

#include "hbase/key.h"
#include "support/suite.h"

static const struct {
    SgLayout layout;
    guint bucket;
    const char *device;
    const char *key;
} keys[] = {
    { SG_LAYOUT_TIME_FIRST, 6, "device-01", "06.1798884000000.device-01" },
    { SG_LAYOUT_DEVICE_FIRST, 6, "device-01", "06.device-01.1798884000000" },
    { SG_LAYOUT_TIME_FIRST, 99, "a.1798884000001", "99.1798884000000.a.1798884000001" },
    { SG_LAYOUT_DEVICE_FIRST, 0, "1798884000001.a", "00.1798884000001.a.1798884000000" },
    { SG_LAYOUT_DEVICE_FIRST, 5, "温度计1", "05.温度计1.1798884000000" },
};

START_TEST(key_is_written_and_read_back)
{
    g_autoptr(GString) key = g_string_new(NULL);
    SgKeyParts parts;

    sg_key_append(key, keys[_i].layout, keys[_i].bucket, keys[_i].device, 1798884000000);
    ck_assert_str_eq(key->str, keys[_i].key);
    ck_assert(sg_key_parse(keys[_i].layout, key->str, key->len, &parts));
    g_autofree char *device = g_strndup(parts.device, parts.device_bytes);

    ck_assert_str_eq(device, keys[_i].device);
    ck_assert_uint_eq(parts.bucket, keys[_i].bucket);
    ck_assert_int_eq(parts.time_ms, 1798884000000);
}
END_TEST

static const char *const strangers[] = {
    "",
    "06.1798884000000.",
    "06..1798884000000",
    "6.1798884000000.dev",
    "1798884000000.device",
    "06.179888400000.dev",
    "06.17988840000000.d",
    "06.dev.179888400000x",
    "0x.1798884000000.d",
    "06.-798884000000.d",
    "06.dev1798884000000",
};

START_TEST(other_keys_fit_neither_layout)
{
    SgKeyParts parts;

    ck_assert(!sg_key_parse(SG_LAYOUT_TIME_FIRST, strangers[_i], strlen(strangers[_i]), &parts));
    ck_assert(!sg_key_parse(SG_LAYOUT_DEVICE_FIRST, strangers[_i], strlen(strangers[_i]), &parts));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("key");
    TCase *tcase = test_case_new(suite, "key");

    tcase_add_loop_test(tcase, key_is_written_and_read_back, 0, G_N_ELEMENTS(keys));
    tcase_add_loop_test(tcase, other_keys_fit_neither_layout, 0, G_N_ELEMENTS(strangers));
    return suite;
}
