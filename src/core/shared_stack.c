/* The fortified longjmp() refuses to jump to another stack. */
#undef _FORTIFY_SOURCE

#include "core/shared_stack.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "core/error.h"

/* Address space: only the pages that are used take memory. */
#define STACK_BYTES (256 * 1024)
#define GUARD_BYTES (64 * 1024)

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define IF_TSAN(statement) statement
#else
#define IF_TSAN(statement)
#endif

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define IF_ASAN(statement) statement
#else
#define IF_ASAN(statement)
#endif

/* swapcontext() makes a system call for the signal mask, which nothing here changes. But the
 * sanitizers follow no longjmp() between stacks. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__)
typedef ucontext_t Registers;
#define SWITCH(from, to) swapcontext(from, to)
#define START(from, context) swapcontext(from, context)
#else
typedef struct {
    jmp_buf jump;
} Registers;
#define SWITCH(from, to)                                                                           \
    if (!_setjmp((from)->jump))                                                                    \
    _longjmp((to)->jump, 1)
#define START(from, context)                                                                       \
    if (!_setjmp((from)->jump))                                                                    \
    setcontext(context)
#endif

struct SgSharedStack {
    char *mapping, *top;
    SgFrames *tenant; /* whose frames are on it, or NULL */
    Registers thread, ended;
    void *tsan;
    void (*run)(void *data);
    void *data;
};

static _Thread_local SgSharedStack *entered;

SgSharedStack *sg_shared_stack_new(GError **error)
{
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (mapping == MAP_FAILED || mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0) {
        sg_fail_errno(error, "cannot allocate a stack");
        if (mapping != MAP_FAILED)
            munmap(mapping, GUARD_BYTES + STACK_BYTES);
        return NULL;
    }
    SgSharedStack *stack = g_new(SgSharedStack, 1);

    *stack = (SgSharedStack){ mapping, mapping + GUARD_BYTES + STACK_BYTES };
    return stack;
}

void sg_shared_stack_free(SgSharedStack *stack)
{
    if (!stack)
        return;
    IF_ASAN(ASAN_UNPOISON_MEMORY_REGION(stack->top - STACK_BYTES, STACK_BYTES));
    munmap(stack->mapping, GUARD_BYTES + STACK_BYTES);
    g_free(stack);
}

static void run_to_end(void)
{
    entered->run(entered->data);
    entered->tenant = NULL;
    IF_TSAN(__tsan_switch_to_fiber(entered->tsan, 0));
    SWITCH(&entered->ended, &entered->thread);
}

static __attribute__((noinline)) void start(SgSharedStack *stack)
{
    ucontext_t context = { 0 };

    getcontext(&context);
    context.uc_stack = (stack_t){ .ss_sp = stack->top - STACK_BYTES, .ss_size = STACK_BYTES };
    makecontext(&context, run_to_end, 0);
    IF_TSAN(stack->tsan = __tsan_get_current_fiber());
    IF_TSAN(stack->tenant->tsan = __tsan_create_fiber(0));
    IF_TSAN(__tsan_switch_to_fiber(stack->tenant->tsan, 0));
    START(&stack->thread, &context);
}

static __attribute__((noinline)) void resume(SgSharedStack *stack)
{
    const Registers *registers = stack->tenant->registers;

    IF_TSAN(__tsan_switch_to_fiber(stack->tenant->tsan, 0));
    SWITCH(&stack->thread, (Registers *)registers);
}

static void copy_out(const SgSharedStack *stack, SgFrames *frames)
{
    IF_ASAN(ASAN_UNPOISON_MEMORY_REGION(stack->top - frames->bytes, frames->bytes));
    frames->copy = g_memdup2(stack->top - frames->bytes, frames->bytes);
}

gboolean sg_shared_stack_enter(SgSharedStack *stack, SgFrames *frames, void (*run)(void *data),
                               void *data)
{
    if (stack->tenant && stack->tenant != frames)
        copy_out(stack, stack->tenant);
    if (frames->copy)
        memcpy(stack->top - frames->bytes, frames->copy, frames->bytes);
    g_clear_pointer(&frames->copy, g_free);
    entered = stack;
    stack->tenant = frames;
    stack->run = run;
    stack->data = data;
    if (frames->registers)
        resume(stack);
    else
        start(stack);
    if (stack->tenant)
        return TRUE;
    IF_ASAN(ASAN_UNPOISON_MEMORY_REGION(stack->top - STACK_BYTES, STACK_BYTES));
    IF_TSAN(__tsan_destroy_fiber(frames->tsan));
    *frames = (SgFrames){ 0 };
    return FALSE;
}

/* The frame of a callee lies below all that its caller keeps on the stack. */
static __attribute__((noinline)) void measure_frames(SgSharedStack *stack)
{
    stack->tenant->bytes = stack->top - (char *)__builtin_frame_address(0);
}

__attribute__((noinline)) void sg_shared_stack_leave(void)
{
    Registers registers;

    IF_ASAN(memset(&registers, 0, sizeof registers));
    entered->tenant->registers = &registers;
    measure_frames(entered);
    IF_TSAN(__tsan_switch_to_fiber(entered->tsan, 0));
    SWITCH(&registers, &entered->thread);
}
