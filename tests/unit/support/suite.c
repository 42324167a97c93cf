#include "suite.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *scratch;

TCase *test_case_new(Suite *suite, const char *name)
{
    TCase *tcase = tcase_create(name);

    tcase_set_timeout(tcase, 300);
    suite_add_tcase(suite, tcase);
    return tcase;
}

char *test_path(const char *name)
{
    char *path = g_strdup_printf("%s/%d/%s", scratch, getpid(), name);
    g_autofree char *parent = g_path_get_dirname(path);

    ck_assert_int_eq(g_mkdir_with_parents(parent, 0700), 0);
    return path;
}

char *test_file(const char *name, const char *text)
{
    char *path = test_path(name);

    unlink(path); /* or a shorter text would keep the end of the old one */
    ck_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    return remove(path);
}

int main(void)
{
    scratch = g_dir_make_tmp("saltgate-XXXXXX", NULL);
    SRunner *runner = srunner_create(test_suite());

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(scratch);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
