/* Delays, reorders and duplicates frames between pairs of tap devices, for testhosts.
 *
 *   relay PRIORITY SEED DELAY_US JITTER_US REORDER_PERCENT DUPLICATE_PERCENT PORT_TAP HOST_TAP...
 *
 * Only frames on their way to a host are impaired, so each meets the impairments once. The program
 * returns when the devices exist, and goes on in the background. A PRIORITY above 0 is a real-time
 * one, which only root gets: behind a spinning rank a frame would be late by a time slice. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_TAP_ARGUMENT = 7,
    MAX_FRAME_BYTES = 65536,
    MAX_QUEUED_FRAMES = 65536,
    READ_BATCH = 64,
    REORDER_HOLD_NS = 500000,
    MICROSECOND_NS = 1000,
    SECOND_NS = 1000000000,
};

struct frame {
    struct frame *next;
    int64_t due_ns;
    int tap;
    size_t length;
    char bytes[];
};

/* Frames leave a queue in the order that they joined it, which is why jitter does not reorder. */
struct queue {
    struct frame *head;
    struct frame *tail;
    size_t count;
};

struct relay {
    int64_t delay_ns;
    int64_t jitter_ns;
    double reorder_percent;
    double duplicate_percent;
    unsigned short random_state[3];
    struct queue in_order;
    struct queue held_back;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int open_tap(const char *name)
{
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0)
        err(1, "cannot make the tap device %s", name);
    return tap;
}

/* A device that is down refuses the frame, which is then lost as on an unplugged cable. */
static bool deliver(int tap, const char *bytes, size_t length)
{
    return write(tap, bytes, length) >= 0;
}

static bool happens(struct relay *relay, double percent)
{
    return erand48(relay->random_state) * 100 < percent;
}

static void enqueue(struct relay *relay, int tap, const char *bytes, size_t length)
{
    bool held = happens(relay, relay->reorder_percent);
    struct queue *queue = held ? &relay->held_back : &relay->in_order;
    if (queue->count == MAX_QUEUED_FRAMES)
        return;
    struct frame *frame = malloc(sizeof *frame + length);
    if (!frame)
        err(1, "cannot hold a frame");
    int64_t extra_ns = held ? relay->jitter_ns + REORDER_HOLD_NS
                            : (int64_t)(erand48(relay->random_state) * (double)relay->jitter_ns);
    *frame = (struct frame){NULL, now_ns() + relay->delay_ns + extra_ns, tap, length};
    memcpy(frame->bytes, bytes, length);
    *(queue->head ? &queue->tail->next : &queue->head) = frame;
    queue->tail = frame;
    queue->count++;
}

/* Delivers what is due, and returns how long the next frame has to wait, or a second. */
static int64_t release(struct queue *queue)
{
    while (queue->head) {
        struct frame *frame = queue->head;
        int64_t wait_ns = frame->due_ns - now_ns();
        if (wait_ns > 0)
            return wait_ns;
        deliver(frame->tap, frame->bytes, frame->length);
        queue->head = frame->next;
        queue->count--;
        free(frame);
    }
    return SECOND_NS;
}

static void forward(struct relay *relay, int from, int to, bool impaired)
{
    static char bytes[MAX_FRAME_BYTES];
    for (int i = 0; i < READ_BATCH; i++) {
        ssize_t length = read(from, bytes, sizeof bytes);
        if (length <= 0)
            return;
        if (!impaired) {
            deliver(to, bytes, (size_t)length);
            continue;
        }
        enqueue(relay, to, bytes, (size_t)length);
        if (happens(relay, relay->duplicate_percent))
            enqueue(relay, to, bytes, (size_t)length);
    }
}

static _Noreturn void serve(struct relay *relay, struct pollfd *taps, int tap_count)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        int64_t in_order_ns = release(&relay->in_order);
        int64_t held_back_ns = release(&relay->held_back);
        int64_t wait_ns = in_order_ns < held_back_ns ? in_order_ns : held_back_ns;
        struct timespec wait = {wait_ns / SECOND_NS, wait_ns % SECOND_NS};
        if (ppoll(taps, (nfds_t)tap_count, &wait, NULL) < 0)
            err(1, "cannot wait for frames");
        for (int i = 0; i < tap_count; i++) {
            if (taps[i].revents & POLLIN)
                forward(relay, taps[i].fd, taps[i ^ 1].fd, i % 2 == 0);
            else if (taps[i].revents) /* A deleted device would end every wait at once. */
                taps[i].fd = -1;
        }
    }
}

int main(int argc, char **argv)
{
    int tap_count = argc - FIRST_TAP_ARGUMENT;
    if (tap_count < 2 || tap_count % 2 != 0)
        errx(2, "takes a priority, a seed, four impairments and pairs of device names");
    unsigned long seed = strtoul(argv[2], NULL, 10);
    struct relay relay = {
        .delay_ns = strtol(argv[3], NULL, 10) * MICROSECOND_NS,
        .jitter_ns = strtol(argv[4], NULL, 10) * MICROSECOND_NS,
        .reorder_percent = strtod(argv[5], NULL),
        .duplicate_percent = strtod(argv[6], NULL),
        .random_state = {1, (unsigned short)seed, (unsigned short)(seed >> 16)},
    };
    struct pollfd *taps = calloc((size_t)tap_count, sizeof *taps);
    if (!taps)
        err(1, "cannot hold the devices");
    for (int i = 0; i < tap_count; i++)
        taps[i] = (struct pollfd){.fd = open_tap(argv[FIRST_TAP_ARGUMENT + i]), .events = POLLIN};
    if (daemon(0, 0) != 0)
        err(1, "cannot go to the background");
    struct sched_param urgency = {.sched_priority = (int)strtol(argv[1], NULL, 10)};
    if (urgency.sched_priority > 0)
        sched_setscheduler(0, SCHED_FIFO, &urgency);
    serve(&relay, taps, tap_count);
}
