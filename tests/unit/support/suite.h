/* suite.h: each test_NAME.c is a program of its own, and defines test_suite(). */
#pragma once

#include <check.h>
#include <glib.h>

Suite *test_suite(void);

/* Adds a case to @suite whose timeout holds under sanitizers and emulators. */
TCase *test_case_new(Suite *suite, const char *name);

/* A path in a directory that is removed when the program ends; each test process has its own. */
char *test_path(const char *name);

/* Writes test_path(@name), and returns that path. */
char *test_file(const char *name, const char *text);
