/* How load reads files. */
#include <fcntl.h>
#include <unistd.h>

#include "core/timestamp.h"
#include "load/file.h"
#include "support/suite.h"

static gboolean print_row(gpointer out, const SgStoreRow *row, GError **error)
{
    sg_time_append(out, row->time_ms, NULL);
    g_string_append_printf(out, " %s", row->device);
    for (const SgStoreCell *cell = row->cells; cell < row->cells + row->n_cells; cell++)
        g_string_append_printf(out, " %s=%s%.*s%s", cell->column, cell->is_text ? "text:" : "",
                               (int)cell->value.bytes, cell->value.data,
                               cell->unit ? cell->unit : "");
    g_string_append_c(out, '|');
    return TRUE;
}

static void print_bad_line(gpointer out, guint64 line, const char *cause)
{
    g_string_append_printf(out, "bad %u|", (guint)line);
}

static void ignore_note(gpointer out, guint64 line, const char *text)
{
}

/* The rows and bad lines of @fd, and then the error if there is one. Local time is Berlin's. */
static char *read_fd(int fd, SgLoadFormat format)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GTimeZone) zone = format.zone =
        g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    g_autoptr(GError) error = NULL;

    ck_assert_int_ge(fd, 0);
    if (!sg_load_file_read(
            fd, &format, &(SgLoadHandlers){ print_row, print_bad_line, ignore_note, out }, &error))
        g_string_append(out, error->message);
    close(fd);
    return g_string_free(out, FALSE);
}

static char *read_text(const char *text, SgLoadFormat format)
{
    g_autofree char *path = test_file("input", text);

    return read_fd(open(path, O_RDONLY), format);
}

/* Each is 14:30 on 31 January 2027 in Berlin. */
static const char *const times[] = {
    "2027-01-31T13:30:00.000Z",
    "2027-01-31 14:30",
    "2027-01-31 15:30:00 +02:00",
    "20270131T143000",
    "2027/1/31 14:30",
    "2027.01.31 14:30:00",
    "31.01.27 14:30:00,0",
    "31/01/2027 14:30",
    "1/31/2027 2:30 PM",
    "1/31/27, 2:30:00\xe2\x80\xafPM",
    "31-Jan-2027 14:30",
    "January 31, 2027 2:30 pm",
    "1801402200",
    "1801402200.0",
    "1801402200000",
    "1801402200000000",
    "1801402200000000000",
    "46418.6041666667",
    "46418,60417",
};

START_TEST(a_time_is_read_in_any_usual_spelling)
{
    g_autofree char *text = g_strdup_printf("time\tdevice\tt\n%s\td\t1\n", times[_i]);
    g_autofree char *rows = read_text(text, (SgLoadFormat){ 0 });

    ck_assert_str_eq(rows, "2027-01-31T13:30:00.000Z d t=1|");
}
END_TEST

#define T "1801402200"
#define ROW "2027-01-31T13:30:00.000Z d "

static const struct {
    const char *text, *rows;
    SgLoadFormat format;
} files[] = {
    /* Shapes. */
    { "\xef\xbb\xbfsep=;\r\nExport;;\r\nDate;2027-01-31\r\n\r\n Timestamp ;Device ID;t "
      "[°C];;\r\n;;;\r\n" T ";d;1,5;;\r\n",
      ROW "t=1.5°C|" },
    { "t,device,time\r2,d," T, ROW "t=2|" },
    { "Date,Time,t\n31.01.2027,14:30,1\n", ROW "t=1|", { .device = "d" } },
    { "Datum;Zeit;t\n31.01.2027;14:30;1\n",
      ROW "t=1|",
      { .device = "d", .date_column = "Datum", .time_column = "Zeit" } },
    { "Date,Sunrise\n2027-01-31,7:49\n",
      "2027-01-30T23:00:00.000Z d Sunrise=7:49|",
      { .device = "d", .date_column = "Date", .time_column = "Date" } },
    { "Time,t\n14:30,1\n",
      "line 1: the header has no column \"Day\"; check --date-column",
      { .device = "d", .date_column = "Day" } },
    { "Zeit,Zähler,t\n" T ",d,1\n",
      ROW "t=1|",
      { .time_column = "zeit", .device_column = "Zähler" } },
    { "time,d.a,d.b,e.a\n" T ",1,2,\n", ROW "a=1 b=2|", { .wide = TRUE } },
    { ",time,device,m,m [label]\n0," T ",d,1,on\n", ROW "m=1|" },
    { "time,device,a\n" T ",d,1\ntime,device,b\n" T ",d,2\n", ROW "a=1|" ROW "b=2|" },
    { "time,device,t \xb0\n" T ",d,1\n", ROW "t °=1|", { .encoding = "windows-1252" } },
    { "", "" },

    /* Values. */
    { "time,device,a,b,c,e\n" T ",d,\"1,234.5\",+.5,\xe2\x88\x92"
      "2,1.5E+3\n",
      ROW "a=1234.5 b=0.5 c=-2 e=1.5E+3|" },
    { "time;device;a;b;c\n" T ";d;1.234;1 234,5;1.234,5\n", ROW "a=1234 b=1234.5 c=1234.5|" },
    { "time,device,a,b,c,e\n" T ",d,(3.25),3.25-,２１．５,(1)\n",
      ROW "a=-3.25 b=-3.25 c=21.5 e=(1)|" },
    { "time,device,a\n2027-01-31T13:30:00.000Z,d,NA\n" T ",d,NA\n", ROW "a=NA|" },
    { "time;device;a;b\n" T ";d;1.234;2.5\n", ROW "a=1.234 b=2.5|" },
    { "time;device;a\n" T ";d;1,234\n", ROW "a=1.234|" },
    { "time;device;a;b\n" T ";d;1,234;1,234.5\n", ROW "a=1234 b=1234.5|" },
    { "time,device,a,b\n" T ",d,1.234,\"1.234,5\"\n", ROW "a=1234 b=1234.5|" },
    { "time;device;a\n" T ";d;1.234\n", ROW "a=1234|", { .spelling.decimal_mark = ',' } },
    { "time,device,a,b\n" T ",d,\"1,5\",\"1,234\"\n",
      ROW "a=1.5 b=1.234|",
      { .spelling.decimal_mark = ',' } },
    { "time,device,a,b\n" T ",d,\"1,5\",\"1,234\"\n",
      ROW "a=1,5 b=1234|",
      { .spelling.decimal_mark = '.' } },
    { "time,device,a\n" T ",d,\"1,5\"\n" T ",d,\"1.234,5\"\n", ROW "a=1.5|" ROW "a=1234.5|" },
    { "time;device;a;b;c\n" T ";d;1.10;1,234;21,5\n", ROW "a=1.10 b=1.234 c=21.5|" },
    { "time\tdevice\ta\tb\n" T "\td\t1,234\t1 234,567\n", ROW "a=1.234 b=1234.567|" },
    { "time;device;a\n" T ";d;1.099.999.999\n" T ";d;1.100.000.000\n",
      ROW "a=1099999999|" ROW "a=1100000000|" },
    { "time,device,a,b,c,e\n" T ",d,007,192.168.100.200,'1.10,#N/A\n",
      ROW "a=007 b=192.168.100.200 c=text:1.10|" },
    { "time;device;a;b;c;e;f\n" T ";d;#NV;#WERT!;#NOM?;########;#12\n", ROW "f=#12|" },
    { "{\"ts\":" T ",\"device\":\"d\",\"on\":true,\"t\":1.50,\"u\":null}\n\n", ROW "on=1 t=1.50|" },
    { "{\"time\":" T ",\"device\":\"d\",\"values\":{\"v\":\"1.10\"}}", ROW "v=text:1.10|" },

    /* A later line shows the order of a date. */
    { "time,device,t\n01/02/2027 1:00,d,1\n13/02/2027 1:00,d,2\n02/13/2027 1:00,d,3\n",
      "2027-02-01T00:00:00.000Z d t=1|2027-02-13T00:00:00.000Z d t=2|bad 4|" },

    /* The clocks go back, and forward. */
    { "time,device,t\n2027-10-31 01:30,d,1\n2027-10-31 02:30,d,2\n2027-10-31 02:30,d,3\n"
      "2027-10-31 02:30,e,4\n2027-03-28 02:30,d,5\n",
      "2027-10-30T23:30:00.000Z d t=1|2027-10-31T00:30:00.000Z d t=2|2027-10-31T01:30:00.000Z d "
      "t=3|bad 5|bad 6|" },

    /* Bad lines spoil no others. */
    { "time,device,a,b\n" T ",d,\"1\n" T ",d,1\n" T
      ",d,1,2,3\n1.8014E+12,d,1,2\n1999-01-01,d,1,2\n" T ",,1,2\n" T ",d,\xff,2\n" T
      ",d,\"x\ny\",2\nTotal,,1,2",
      "bad 2|bad 3|bad 4|bad 5|bad 6|bad 7|bad 8|" ROW "a=x\ny b=2|bad 11|" },
    { "{\"time\":" T ",\"device\":\"d\",\"t\":[1]}\n{\"time\":" T ",\"t\":1}\n7\n{\"time\":" T
      ",\"ms\":1,\"device\":\"d\",\"values\":{\"t\":1}}\n{\"time\":" T
      ",\"device\":\"d\",\"t\":1,\"t\":2}\n{\"ti",
      "bad 1|bad 2|bad 3|bad 4|bad 5|bad 6|" },
};

START_TEST(a_file_gives_its_rows_and_names_its_bad_lines)
{
    g_autofree char *rows = read_text(files[_i].text, files[_i].format);

    ck_assert_str_eq(rows, files[_i].rows);
}
END_TEST

static const struct {
    const char *text, *cure;
} refusals[] = {
    { "time,device,t\n01/02/2027 10:00,d,1\n", "--date-order" },
    { "time,device,t\n27/01/02 10:00,d,1\n", "--date-order" },
    { "time;device;t\n" T ";d;1.234\n", "--decimal" },
    { "time;device;t;u\n" T ";d;1,5;1.234\n", "--decimal" },
    { "time,device,t\n" T ",d,\"1,234\"\n", "--decimal" },
    { "time\tdevice\tt\n" T "\td\t1.234\n", "--decimal" },
    { "time,device,t\n" T ",d,\"1,5\"\n", "a list" },
    { "time,device,t,u\n" T ",d,21.5,\"(1,5)\"\n", "a list" },
    { "time,device,t\n" T ",d,\"1,234\"\n" T ",d,\"1,5\"\n", "between thousands" },
    { "time;device;firmware;energy\n" T ";d;1.10;1.234\n" T ";d;1.10;21,5\n", "between thousands" },
    { "time;device;ip\n" T ";d;192.168.100.200\n", "an IP address" },
    { "time,t\n" T ",1\n", "--device ID" },
    { T ",d,1\n", "--time-column" },
    { "Date,Time (local),device,t\n31.01.2027,14:30,d,1\n", "--date-column" },
    { "time,device,t,t\n", "rename one" },
    { "time,device,t \xb0\n", "--encoding" },
    { "PK\3\4", "as CSV" },
    { "[{\"time\":1}]", "jq" },
};

START_TEST(what_cannot_be_understood_is_refused_with_a_cure)
{
    g_autofree char *rows = read_text(refusals[_i].text, (SgLoadFormat){ 0 });

    ck_assert_msg(strstr(rows, refusals[_i].cure) && !strchr(rows, '|'), "%s", rows);
}
END_TEST

static char *read_pipe(const char *text)
{
    int ends[2];

    ck_assert(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    return read_fd(ends[0], (SgLoadFormat){ 0 });
}

START_TEST(a_later_line_of_a_pipe_that_shows_another_decimal_mark_stops_the_load)
{
    g_autofree char *rows = read_pipe("time;device;t\n" T ";d;1,234\n" T ";d;1,234.5\n");

    ck_assert_msg(g_str_has_prefix(rows, ROW "t=1.234|line 3: ") && strstr(rows, "--overwrite"),
                  "%s", rows);
}
END_TEST

START_TEST(a_pipe_cannot_be_searched_for_the_order_of_a_date)
{
    g_autofree char *rows = read_pipe("time,device,t\n01/02/2027 1:00,d,1\n13/02/2027 1:00,d,2\n");

    ck_assert_msg(g_str_has_prefix(rows, "line 2: \"01/02/2027 1:00\" is ambiguous"), "%s", rows);
}
END_TEST

/* The padding moves every line end across the edge of a read. */
START_TEST(a_long_file_loses_no_line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);

    g_string_printf(text, "%*stime,device,t\r\n", _i, "");
    for (guint i = 0; i < 4000; i++) {
        g_string_append(text, i == 3990 ? T ",d,\"1\r\n" : T ",d,\"a\r\nb\"\r\n");
        g_string_append(expected, i == 3990 ? "bad 7982|" : ROW "t=a\nb|");
    }
    g_autofree char *rows = read_text(text->str, (SgLoadFormat){ 0 });
    ck_assert(g_str_equal(rows, expected->str));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("load");
    TCase *tcase = test_case_new(suite, "load");

    tcase_add_loop_test(tcase, a_time_is_read_in_any_usual_spelling, 0, G_N_ELEMENTS(times));
    tcase_add_loop_test(tcase, a_file_gives_its_rows_and_names_its_bad_lines, 0,
                        G_N_ELEMENTS(files));
    tcase_add_loop_test(tcase, what_cannot_be_understood_is_refused_with_a_cure, 0,
                        G_N_ELEMENTS(refusals));
    tcase_add_test(tcase, a_later_line_of_a_pipe_that_shows_another_decimal_mark_stops_the_load);
    tcase_add_test(tcase, a_pipe_cannot_be_searched_for_the_order_of_a_date);
    tcase_add_loop_test(tcase, a_long_file_loses_no_line, 0, 21);
    return suite;
}
