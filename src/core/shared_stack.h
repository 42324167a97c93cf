/* shared_stack.h: one stack on which functions take turns. The frames of one that waits are copied
 * to the heap, so it costs the bytes that it uses and no page of its own. Nothing else may follow a
 * pointer into those frames meanwhile. One thread. */
#pragma once

#include <glib.h>

typedef struct SgSharedStack SgSharedStack;

/* Of one function. Starts as zeros. */
typedef struct {
    void *registers; /* on the stack; NULL until it has waited */
    char *copy;      /* NULL while the frames are on the stack */
    guint32 bytes;
    void *tsan;
} SgFrames;

SgSharedStack *sg_shared_stack_new(GError **error);
void sg_shared_stack_free(SgSharedStack *stack);

/* Calls @run the first time, and later returns from its sg_shared_stack_leave(). FALSE once @run
 * has returned; @frames then holds no memory. */
gboolean sg_shared_stack_enter(SgSharedStack *stack, SgFrames *frames, void (*run)(void *data),
                               void *data);

/* For the function that is on the stack: makes sg_shared_stack_enter() return. */
void sg_shared_stack_leave(void);
