/* Has callgrind count only inside the chosen calls, and dump each total under a name. */
#include "counting.h"

#include "harness.h"
#include "line.h"

#include <stdio.h>
#include <valgrind/callgrind.h>

enum {
    /* The first calls bind symbols, make connections and fill pools. */
    WARM_UP_CALLS = 256,
    COUNTED_CALLS = 1024,
};

static void nothing(void)
{
}

/* Through a volatile pointer, so that every call, `nothing` too, has the same code around it. */
static void call_counting(void (*volatile call)(void), bool counts)
{
    if (!counts || me != 0) {
        call();
        return;
    }
    CALLGRIND_TOGGLE_COLLECT;
    call();
    CALLGRIND_TOGGLE_COLLECT;
}

static void dump(const char *name)
{
    char label[64];
    snprintf(label, sizeof label, "%s %d", name, COUNTED_CALLS);
    if (me == 0)
        CALLGRIND_DUMP_STATS_AT(label);
}

static void prepare(void)
{
    static bool is_prepared;
    if (is_prepared)
        return;
    is_prepared = true;
    require(RUNNING_ON_VALGRIND, "run this program under bench/counted");
    line_open();
    CALLGRIND_START_INSTRUMENTATION;
    for (int i = 0; i < COUNTED_CALLS; i++)
        call_counting(nothing, true);
    dump("nothing");
}

static void exchange(int count, void (*send)(void), void (*receive)(void), void (*counted)(void))
{
    for (int i = 0; i <= count; i++) {
        line_await_turn();
        if (me == 0 ? i > 0 : i < count)
            call_counting(receive, receive == counted);
        if (i < count)
            call_counting(send, send == counted);
        line_pass_turn();
    }
}

void count_exchange(const char *send_name, void (*send)(void), const char *receive_name,
                    void (*receive)(void))
{
    prepare();
    /* A library may need both ranks inside it to connect them. */
    for (int i = 0; i < WARM_UP_CALLS; i++) {
        (me == 0 ? send : receive)();
        (me == 0 ? receive : send)();
    }
    exchange(COUNTED_CALLS, send, receive, send);
    dump(send_name);
    exchange(COUNTED_CALLS, send, receive, receive);
    dump(receive_name);
}

void count_alone(const char *name, void (*call)(void))
{
    prepare();
    line_await_turn();
    for (int i = -WARM_UP_CALLS; i < COUNTED_CALLS && me == 0; i++)
        call_counting(call, i >= 0);
    dump(name);
    line_pass_turn();
}
