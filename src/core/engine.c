/* Starts and stops the engine.
 *
 * A launcher's connection cannot be opened twice, and a program may start again after stopping.
 * So the first stop leaves the launcher, but sockets, mappings and the sleeping progress thread
 * stay until the process exits. */
#include "core/engine.h"

#include "base/clock.h"
#include "boot/services.h"
#include "core/attention.h"
#include "core/ending.h"
#include "core/fabric.h"
#include "core/guests.h"
#include "core/liveness.h"
#include "core/network.h"
#include "core/offload.h"
#include "core/paged.h"
#include "core/statistics.h"
#include "core/wait.h"

#include <pthread.h>
#include <unistd.h>

/* How long a rank waits for its last acknowledgements when no launcher holds the others back. */
static const uint64_t linger_ns = SECOND_NS;

struct engine engine;
struct paged paged;

static _Atomic int starts;
static bool has_joined;
static bool is_forked_child;

static void become_forked_child(void)
{
    is_forked_child = true;
    error_identify(engine.rank, NULL);
    offload_disown();
}

static bool join_job(struct error *error)
{
    if (!job_open(error))
        return false;
    if (engine.rank == 0)
        settings_notice_unknown();
    if (!network_open(error) || !job_gather(network.sockets.ports, error) || !network_start(error))
        return false;
    job_forget_addresses();
    return true;
}

void engine_start(const char *call)
{
    if (is_forked_child)
        fatal(call, "a forked child of a rank is not part of the job");
    if (!has_joined) {
        struct error error;
        struct hang_note note;
        hang_start(call);
        hang_leave_note(&note, call, hang_say_text, "every other rank to start");
        if (!join_job(&error))
            fatal(call, "%s", error.text);
        hang_withdraw_note(&note);
        attention_start(call);
        pthread_atfork(NULL, NULL, become_forked_child);
        has_joined = true;
    }
    if (starts++ == 0)
        liveness_require(true);
}

void engine_stop(const char *call)
{
    if (--starts > 0)
        return;
    bool has_launcher = !ending_has_left_launcher();
    if (progress.has_network) {
        liveness_require(has_launcher);
        network_solicit(NULL);
        uint64_t give_up_ns = has_launcher ? NEVER_NS : clock_now_ns() + linger_ns;
        WAIT_UNTIL(network_is_drained() || clock_now_ns() > give_up_ns, NULL, 0);
        guests_take_leave();
        if (!has_launcher)
            liveness_take_leave();
        attention_hand_over();
    }
    struct error error;
    struct hang_note note;
    hang_leave_note(&note, call, hang_say_text, "every other rank to finalize");
    if (has_launcher && !launcher_barrier(&job.launcher, &error))
        fatal(call, "%s", error.text);
    hang_withdraw_note(&note);
    liveness_require(false);
    ending_leave_launcher();
}

bool engine_is_running(void)
{
    return starts > 0 && !is_forked_child;
}

bool engine_is_intact(void)
{
    return !is_forked_child && !ending_has_begun();
}

void *const *engine_share_memory(const char *call, size_t bytes)
{
    struct error error;
    size_t stride = ROUND_UP(bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *memory = job_map_together(call, stride, 0, &error);
    if (!memory)
        fatal(call, "%s", error.text);
    void **shares = allocate((size_t)engine.neighbour_count, sizeof *shares);
    for (int i = 0; i < engine.neighbour_count; i++)
        shares[i] = memory + (size_t)i * stride;
    return shares;
}

ENGINE_DESTRUCTOR static void finish_at_exit(void)
{
    if (!has_joined || is_forked_child)
        return;
    statistics_report();
    offload_finish();
    services_finish(&job.launcher);
    if (fabric.is_up)
        fabric_close();
}
