/* problems.h: errors or warnings, each listed once, in file order. */
#pragma once

#include "config/document.h"

typedef struct SgProblems SgProblems;

SgProblems *sg_problems_new(void);
void sg_problems_free(SgProblems *problems);

/* @line may be 0, and @subject NULL. Keeps one more than SG_CONFIG_PROBLEMS_MAX. */
void sg_problems_add(SgProblems *problems, const SgFile *file, guint line, const char *subject,
                     const char *format, va_list args) G_GNUC_PRINTF(5, 0);
guint sg_problems_count(const SgProblems *problems);

/* "file:line: text", and a last line if some were left out. */
GPtrArray *sg_problems_list(SgProblems *problems);
