/* A hung job explains itself: on a signal of base/hang_signals.h, the rank prints what each of its
 * threads waits for.
 *
 * Nothing is recorded beforehand. The handler only wakes a thread of the library, which raises a
 * question. Each waiting thread sees that between two looks at its condition, where it holds no
 * lock, and describes its own wait with the words of core/hang/words.h. */
#pragma once

#include "base/list.h"
#include "core/hang/words.h"

#include <stdatomic.h>
#include <stdint.h>

/* Not 0 while answers are wanted. */
extern INTERNAL _Atomic uint32_t hang_question;

/* Starts the thread that reports. Until then the handler says that the rank has not started. */
void hang_start(const char *call);

/* Stands for the start of a wait that is a loop in the program. */
#define HANG_POLLING UINT64_MAX

/* A call to a cold function would be moved out of its caller, whose name would then be lost. */
bool hang_begin_answer(uint64_t began_ns);
COLD void hang_end_answer(void);

/* For a thread that has just found its condition false. The explanation is an expression that says
 * what would follow "has waited for". It is evaluated once for each question, and never otherwise.
 */
#define HANG_ANSWER(began_ns, explanation)                                                         \
    (UNLIKELY(atomic_load_explicit(&hang_question, memory_order_relaxed)) &&                       \
             hang_begin_answer(began_ns)                                                           \
         ? ((explanation), hang_end_answer())                                                      \
         : (void)0)

/* A thread leaves a note before it blocks in the kernel, where it cannot answer, or before a wait
 * that is made of lesser ones. Any thread may run `explain` until the note is withdrawn. */
struct hang_note {
    const char *call; /* NULL if it is not known. */
    void (*explain)(const void *subject);
    const void *subject;
    uint64_t began_ns;

    /* Private. */
    struct list link;
    struct hang_note *outer;
    int thread;
};

void hang_leave_note(struct hang_note *note, const char *call, void (*explain)(const void *subject),
                     const void *subject);
void hang_withdraw_note(struct hang_note *note);

/* An `explain` whose subject is the very words. */
void hang_say_text(const void *text);
