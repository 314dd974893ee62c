/* Heartbeats, and the messages that explain the guard's verdicts. A rank that waits may have
 * nothing outstanding, so each host's first rank pings the next host's: any cut crosses that ring.
 */
#include "core/liveness.h"

#include "base/clock.h"
#include "core/fabric.h"
#include "core/guests.h"
#include "core/network.h"

/* The timeout is spent in tenths: up to one until a heartbeat, one of silence, and the guard's
 * patience. The rest covers the intervals between checks. */
enum {
    TENTHS = 10,
    PATIENCE_TENTHS = 7
};

static const uint64_t longest_check_interval_ns = 200 * MILLISECOND_NS;
static const uint64_t trim_interval_ns = SECOND_NS;

static struct {
    _Atomic bool required;
    _Atomic int stalled_rank;
    int ping_rank; /* Or -1. */
    uint64_t ping_ns;
    uint64_t trim_ns;
} state = {.stalled_rank = -1, .ping_rank = -1};

uint64_t liveness_silence_ns(void)
{
    return engine.settings.peer_timeout_ns / TENTHS;
}

void liveness_start(void)
{
    guard_init(&network.guard, &network.directory, network.sockets.descriptors[GUARD_PORT],
               PATIENCE_TENTHS * liveness_silence_ns());
    int next_host = (job.host_of[engine.rank] + 1) % job.host_count;
    for (int rank = engine.size - 1; rank >= 0 && job.group.index == 0 && job.host_count > 1;
         rank--)
        if (job.host_of[rank] == next_host)
            state.ping_rank = rank;
}

void liveness_require(bool required)
{
    atomic_store(&state.required, required);
}

void liveness_take_leave(void)
{
    struct lane *lane = network_lock(LANE_URGENT);
    for (int rank = 0; rank < engine.size; rank++)
        if (engine.neighbour_index[rank] < 0)
            wire_ping(&lane->wire, (uint32_t)rank);
    network_send_and_unlock(lane);
}

void liveness_report(int rank, enum wire_trouble trouble)
{
    if (!atomic_load(&state.required))
        return;
    if (trouble == WIRE_SILENT)
        guard_report_silence(&network.guard, (uint32_t)rank, clock_now_ns());
    else
        atomic_store(&state.stalled_rank, rank);
}

static void describe_ports(char *text, size_t size, int rank)
{
    for (int flow = 0; flow < FLOWS; flow++) {
        int length = snprintf(text, size, flow == 0 ? "%u" : ",%u", job.ports[rank][flow]);
        text += length;
        size -= (size_t)length;
    }
}

static _Noreturn void give_up(int rank, const char *cause)
{
    char address[INET6_ADDRSTRLEN];
    char their_ports[FLOWS * sizeof ",65535"];
    char my_ports[sizeof their_ports];
    describe_ports(their_ports, sizeof their_ports, rank);
    describe_ports(my_ports, sizeof my_ports, engine.rank);
    fatal(
        NULL,
        "lost rank %d%s on %s (%s): %s. The job uses UDP ports %s on %s and %s on %s; SINEW_PORTS "
        "pins them to a range for a firewall, and SINEW_PEER_TIMEOUT (now %.4gs) sets how long "
        "to wait",
        peer_rank_in_job(rank), engine_is_guest(rank) ? " of a connected job" : "",
        peer_host_name(rank),
        network_address_text(&directory_routes(&network.directory, (uint32_t)rank)->remote,
                             address),
        cause, their_ports, peer_host_name(rank), my_ports, job_host_name(engine.rank),
        (double)engine.settings.peer_timeout_ns / (double)SECOND_NS);
}

static void lose_on_fabric(int rank, const char *cause)
{
    struct error provider;
    fabric_explain(&provider);
    if (atomic_load(&state.required))
        fatal(NULL,
              "lost rank %d on %s: %s. The job uses %s; SINEW_PEER_TIMEOUT (now %.4gs) sets how "
              "long to wait",
              rank, peer_host_name(rank), cause, provider.text,
              (double)engine.settings.peer_timeout_ns / (double)SECOND_NS);
}

/* A guest that nothing ties to this rank may go as it likes. */
static void lose(int peer, const char *udp_cause, const char *fabric_cause)
{
    if (fabric.is_up && !engine_is_guest(peer))
        lose_on_fabric(peer, fabric_cause);
    else if (engine_is_guest(peer) && !guest_is_tied(peer))
        guest_dismiss(peer);
    else if (atomic_load(&state.required))
        give_up(peer, udp_cause);
}

static void judge_peers(uint64_t now_ns)
{
    static const char *const causes[] = {
        [GUARD_UNREACHABLE] = ("its host does not answer, so it is down, its link is cut, or a "
                               "firewall blocks both UDP and TCP"),
        [GUARD_REFUSED] = "its host refuses its port, so it has ended, or a firewall rejects it",
        [GUARD_UDP_BLOCKED] = "it answers over TCP but not over UDP, so a firewall drops UDP",
    };
    static const char *const fabric_causes[] = {
        [GUARD_UNREACHABLE] = "its host does not answer, so it is down or its link is cut",
        [GUARD_REFUSED] = "its host refuses its port, so it has ended",
        [GUARD_UDP_BLOCKED] = "it is running, but the fabric does not reach it",
    };
    struct suspect verdict;
    if (guard_investigate(&network.guard, now_ns, &verdict))
        lose((int)verdict.rank, causes[verdict.finding], fabric_causes[verdict.finding]);
    int stalled_rank = atomic_exchange(&state.stalled_rank, -1);
    if (stalled_rank >= 0)
        lose(stalled_rank,
             "it answers, but one frame never takes effect, so the path's MTU has "
             "shrunk, or its symmetric memory is smaller than this rank's",
             "an operation on its memory has failed, so it has ended, the fabric is down, or its "
             "symmetric memory is smaller than this rank's");
}

static void ping_next_host(void)
{
    if (state.ping_rank < 0)
        return;
    struct lane *lane = network_lock(LANE_URGENT);
    wire_ping(&lane->wire, (uint32_t)state.ping_rank);
    network_send_and_unlock(lane);
}

uint64_t liveness_check(uint64_t now_ns)
{
    judge_peers(now_ns);
    if (now_ns >= state.ping_ns && atomic_load(&state.required)) {
        state.ping_ns = now_ns + liveness_silence_ns() * 4 / 5;
        ping_next_host();
        guests_check();
    }
    if (now_ns >= state.trim_ns) {
        state.trim_ns = now_ns + trim_interval_ns;
        for (int id = 0; id < LANES; id++) {
            struct lane *lane = network_lock(id);
            lane_trim(lane);
            lock_release(&lane->lock);
        }
    }
    return now_ns + MIN(liveness_silence_ns() / 5, longest_check_interval_ns);
}
