#include "modbus_site.h"

#include "suite.h"

SgConfig *modbus_site(const char *format, ...)
{
    g_autoptr(GError) error = NULL;
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *whole = g_strconcat("[hbase]\nservers = localhost:9090\n", text, NULL);
    g_autofree char *path = test_file("modbus.conf", whole);
    SgConfig *config = sg_config_load(path, &error);

    g_assert_no_error(error);
    return config;
}

SgConfig *modbus_site_of_one(const char *keys)
{
    return modbus_site("[modbus l]\nurl = tcp://localhost:502\n[device d]\nlink = l\n%s\n", keys);
}
