/* What a bad file is told. */
#include "config/config.h"
#include "core/error.h"
#include "support/suite.h"

/* Each ends within a section. */
#define TCP "[modbus l]\nurl = tcp://h\n"
#define RTU "[modbus l]\nurl = rtu:///dev/x\n"
#define MQTT "[mqtt l]\nurl = mqtt://h\n"
#define DEVICE "[device d]\nlink = l\npoint.a = input 0\n"
#define UNITS "[devices d]\nlink = l\npoint.a = input 0\n"
#define TOPICS "[devices d]\nlink = l\npoint.a = payload\n"

static char *problems_of(const char *text)
{
    g_autofree char *path = test_file("x.conf", text);
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(sg_config_load(path, &error));
    ck_assert(g_error_matches(error, SG_ERROR, SG_ERROR_CONFIG));
    GString *message = g_string_new(error->message);

    g_string_replace(message, path, "x", 0);
    return g_string_free(message, FALSE);
}

static const struct {
    const char *text;
    guint line;
    const char *says;
} faults[] = {
    { "", 0, "has no section" },
    { "table = t\n[hbase]", 1, "in no section" },
    { "[hbase]\ntable", 2, "key = value" },
    { "[hbase", 1, "not closed" },
    { "[hbsae]\ntable = t", 1, "did you mean \"hbase\"" },
    { "[device]", 1, "needs a name" },
    { "[hbase]\n[hbase]", 2, "repeated; merge it with the one at x:1" },
    { "[hbase]\ntable = a\nTABLE = b", 3, "keep this or line 2" },
    { "[hbase]\ntable = K\xFC", 2, "not UTF-8" },
    { "[hbase]\nbatch-rows = 1", 2, "did you mean \"batch_rows\"" },
    { "[hbase]\nspool_dir = /x", 2, "belongs in a [gateway] section" },
    { "[hbase]\nbatch_rows = 10001", 2, "1 to 10000" },
    { "[hbase]\ntimeout = 10", 2, "no unit" },
    { "[hbase]\ntable =", 2, "empty" },
    { "[hbase]\ntable = a b", 2, "cannot name a table" },
    { "[hbase]\nservers = a:1 b:2", 2, "not an address" },
    { "[hbase]\nservers = thrift://a", 2, "scheme is unknown" },
    { "[hbase]\nservers = https://user:word@a", 2, "put the login in headers_file" },
    { "[hbase]\nservers = https://a/x https://b", 2, "commas between servers" },
    { "[hbase]\nservers = http://a\ntls = yes", 3, "write https://" },
    { "[hbase]\nservers = http://a\nca_file = /ca", 3, "write https://" },
    { "[hbase]\nservers = https://a, http://b\nheaders_file = /h", 3, "allow_plain_http" },
    { "[hbase]\nservers = https://u:p@a\nca_file = /ca\ncompress = gzip", 2, "put the login in" },
    { "[hbase]\nservers = https://a\ntls = ys\nca_file = /ca", 3, "tls: " },
    { "[mqtt a]\nurl = mqtts://u:p@h\nca_file = /ca", 2, "url: " },
    { "[hbase]\ncompress = gzip", 2, "only for Thrift over HTTP" },
    { "[hbase]\nkeytab = /k", 2, "needs a principal" },
    { "[hbase]\nprincipal = p\nkerberos = no", 2, "kerberos is off" },
    { "[hbase]\nprincipal = p\ntransport = framed", 3, "cannot be framed" },
    { "[hbase]\nservers = 010.0.0.1", 2, "leading zeros" },
    { "[hbase]\nflush_interval = 1s", 2, "sync_interval" },
    { "[hbase]\nca_file = ca", 2, "tls = yes" },
    { "[hbase]\nstate_table = iot", 2, "table of readings" },
    { "[hbase]\nstate_interval = 7m", 2, "divide a day" },
    { "[hbase]\nstate_interval = 1.5s", 2, "whole seconds" },
    { "[hbase]\nstate_time_format = %F %H", 2, "of its own" },
    { "[hbase]\nstate_time_format = %F %I:%M", 2, "of its own" },
    { "[hbase]\nstate_time_format = %m-%d %T", 2, "of its own" },
    { "[hbase]\nstate_time_format = yyyy-MM-dd HH:mm", 2, "of its own" },
    { "[hbase]\nstate_time_zone = Europe/Berlin", 2, "daylight saving" },
    { "[gateway]\ninclude = none.conf", 2, "does not exist" },
    { "[gateway]\ninclude = .", 2, "not a file" },
    { "[gateway]\nsocket = /" G_CSET_a_2_z G_CSET_a_2_z G_CSET_a_2_z G_CSET_a_2_z "abc", 2, "107" },
    { "[modbus l]", 1, "url is missing" },
    { "[modbus l]\nurl = 10.0.0.5:502\n" DEVICE, 2, "tcp://" },
    { "[modbus l]\nurl = rtu://dev/x", 2, "three slashes" },
    { TCP "baud = 9600", 3, "only to serial links" },
    { RTU "baud = 14400", 3, "standard rate" },
    { TCP "[modbus m]\nurl = rtu+tcp://H:502", 4, "set link = l" },
    { RTU "[modbus m]\nurl = rtu:///dev/./x", 4, "set link = l" },
    { TCP MQTT, 3, "rename one" },
    { MQTT "password = x", 3, "did you mean \"password_file\"" },
    { MQTT "password_file = x", 3, "set username" },
    { MQTT "status_topic = a/#", 3, "nothing can be published" },
    { "[modbus line1]\nurl = tcp://h\n[device d]\nlink = lnie1", 4,
      "device \"d\": link \"lnie1\" is not defined; did you mean \"line1\"?" },
    { TCP DEVICE "profile = p", 6, "not defined" },
    { TCP "[device d]\nlink = l", 3, "no points" },
    { TCP DEVICE "topic = a", 6, "only to MQTT links" },
    { RTU DEVICE "unit = 250", 6, "reserved" },
    { RTU DEVICE "unit = 0", 6, "broadcast" },
    { RTU DEVICE "unit = 255", 6, "reserved" },
    { TCP DEVICE "interval = 5ms", 6, "10ms" },
    { TCP DEVICE "points = b", 6, "\"b\" is not defined" },
    { TCP DEVICE "error_when = b == 1", 6, "\"b\" is not defined" },
    { TCP DEVICE "error_when = a == 'fault'", 6, "is a number" },
    { TCP DEVICE "point.deviceid = input 1", 6, "deviceid" },
    { TCP DEVICE "column = {device}{point}\npoint.eviceid = input 1", 6, "deviceid" },
    { TCP DEVICE "column = {device}\npoint.b = input 1", 6, "duplicate column" },
    { TCP DEVICE "column = {piont}", 6, "did you mean \"{point}\"" },
    { TCP DEVICE "point.b = input 1 exponent=11\nmax_registers = 10", 6, "needs 11 registers" },
    { MQTT DEVICE, 4, "cannot be read over the MQTT link" },
    { TCP "[device polygenelubricants]\nlink = l\npoint.a = coil 0", 3, "negative bucket" },
    { TCP "[device a\x1b]\nlink = l\npoint.a = coil 0", 3, "control character" },
    { TCP UNITS, 3, "units is missing" },
    { TCP UNITS "units = 1-3, 2", 6, "twice" },
    { TCP UNITS "units = 1-3\nid = x", 7, "add {unit}" },
    { TCP UNITS "units = 1-3\nids = x, y", 7, "2 ids for 3 units" },
    { TCP UNITS "units = 1\nid = d\n" DEVICE, 8, "also given at x:3" },
    { MQTT TOPICS, 3, "topic is missing" },
    { MQTT TOPICS "topic = a/x{device}", 6, "whole level" },
    { MQTT TOPICS "topic = {device}\nids = a+b", 3, "wildcard" },
    { MQTT TOPICS "topic = {device}\ntime = json /t scale=2", 7, "only pointers" },
    { MQTT TOPICS "topic = {device}\ntime = /t", 7, "write json /t" },
    { MQTT TOPICS "topic = {device}\npoint.b = json /{device}/b", 7, "cannot use {device}" },
    { MQTT TOPICS "topic = $share/g/{device}", 6, "remove $share" },
    { "[profile unused]\npoint.a = input x", 2, "not an address" },
};

START_TEST(fault_is_listed_once_with_its_line_and_cure)
{
    g_autofree char *message = problems_of(faults[_i].text);
    g_autofree char *place = g_strdup_printf("x:%u: ", faults[_i].line);

    ck_assert_msg(g_str_has_prefix(message, faults[_i].line ? place : "x: ") &&
                      strstr(message, faults[_i].says) && !strchr(message, '\n'),
                  "%s", message);
}
END_TEST

START_TEST(all_problems_are_listed_in_file_order)
{
    g_autofree char *message = problems_of("[profile p]\npoint.a = input x\n"
                                           "[device a]\nprofile = p\nlink = n\ninterval = 1\n"
                                           "[device b]\nprofile = p\nlink = l\nmax_gap = 1\n" TCP
                                           "junk\nmore junk\n[hbase]\nbuckets = 0\n");
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    static const char *const places[] = { "x:2:", "x:5:", "x:6:", "x:13:", "x:14:", "x:16:" };

    ck_assert_msg(g_strv_length(lines) == G_N_ELEMENTS(places), "%s", message);
    for (guint i = 0; lines[i]; i++)
        ck_assert_msg(g_str_has_prefix(lines[i], places[i]), "%s", message);
}
END_TEST

START_TEST(a_password_is_never_quoted)
{
    g_autofree char *message = problems_of("[mqtt a]\nurl = mqtt://u:secret@h\npassword = secret\n"
                                           "secret\n[mqtt b]\nurl = u:secret@h\n");

    ck_assert_msg(!strstr(message, "secret"), "%s", message);
}
END_TEST

static const struct {
    const char *head;
    const char *repeated; /* @ is its number */
    guint count;
    const char *says;
} excesses[] = {
    { "[hbase]\n; ", "0123456789", 7000, "limit of 65536 bytes" },
    { "", "[modbus l@]\nurl = tcp://h@\n", SG_MODBUS_LINKS_MAX + 1, "limit of 10000 Modbus links" },
    { "[profile p]\n", "point.p@ = coil @\n", SG_COLUMNS_MAX + 1, "limit of 10000" },
    { TCP, "[devices d@]\nlink = l\nunits = 1-247\npoint.a = coil 0\n", 500, "100000 devices" },
    { "[hbase]\n", "key@ = 1\n", 1000, "correct these first" },
};

START_TEST(limit_is_stated)
{
    g_autoptr(GString) text = g_string_new(excesses[_i].head);

    for (guint i = 0; i < excesses[_i].count; i++) {
        for (const char *at = excesses[_i].repeated; *at; at++) {
            if (*at == '@')
                g_string_append_printf(text, "%u", i);
            else
                g_string_append_c(text, *at);
        }
    }
    g_autofree char *message = problems_of(text->str);

    ck_assert_ptr_nonnull(strstr(message, excesses[_i].says));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("config_errors");
    TCase *tests = test_case_new(suite, "errors");

    tcase_add_loop_test(tests, fault_is_listed_once_with_its_line_and_cure, 0,
                        G_N_ELEMENTS(faults));
    tcase_add_test(tests, all_problems_are_listed_in_file_order);
    tcase_add_test(tests, a_password_is_never_quoted);
    tcase_add_loop_test(tests, limit_is_stated, 0, G_N_ELEMENTS(excesses));
    return suite;
}
