/* What the machine can do with no library in the way: a cache line (beside a send), memcpy, and
 * UDP between two hosts. For the last two MPI only starts the ranks and introduces them. */
#include "../line.h"
#include "api.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HOST_NAME_BYTES = 256,
    SEGMENT_BYTES = 1472, /* Fills an Ethernet frame. */
    BURST_SEGMENTS = 44,  /* The most that one datagram holds. */
    SEGMENT_WORDS = SEGMENT_BYTES / sizeof(uint64_t),
    READS_BETWEEN_CLOCK_READINGS = 1 << 16,
};

static const double patience_seconds = 5;
/* The share of a stream that warms it up, and after which its sender asks whether to go on. */
static const double stream_slice = 0.1;

static uint64_t *source, *destination;
static size_t block_bytes;
static int udp_socket;

static void send_ping_pong(long count)
{
    long wrong = 0;
    for (long i = 0; i < count; i++) {
        long value = -1;
        if (me == 0)
            MPI_Send(&i, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_LONG, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (me == 1)
            MPI_Send(&i, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
        wrong += value != i;
    }
    require(wrong == 0, "a value arrived wrong");
}

static void line(const struct options *options)
{
    start(2);
    report_against_line(options->seconds, send_ping_pong);
    finish();
}

static void copies(long count)
{
    /* The compiler may not see that all but one copy are needless. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    for (long i = 0; i < count; i++)
        copy(destination, source, block_bytes);
}

static void check_copy(long count)
{
    (void)count;
    require_pattern(destination, block_bytes, 0);
    memset(destination, 0, block_bytes);
}

static void copy(const struct options *options)
{
    start(1);
    block_bytes = options->bytes;
    source = allocate_private(block_bytes);
    destination = allocate_private(block_bytes);
    fill_pattern(source, block_bytes, 0);
    double seconds = time_steps(options->seconds, copies, check_copy);
    finish_with("bytes_per_second", (double)block_bytes / seconds);
}

static void set_udp_option(int name, int value)
{
    require(setsockopt(udp_socket, IPPROTO_UDP, name, &value, sizeof value) == 0,
            "the kernel lacks segmentation offload for UDP");
}

static void connect_ranks(void)
{
    start(2);
    require(ranks == 2, "this case needs exactly two ranks");
    char host[HOST_NAME_BYTES] = "";
    struct addrinfo *found = NULL;
    gethostname(host, sizeof host - 1);
    require(getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) == 0,
            "this host's name has no IPv4 address");
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    udp_socket = socket(AF_INET, SOCK_DGRAM, 0);
    require(udp_socket >= 0 && bind(udp_socket, found->ai_addr, found->ai_addrlen) == 0 &&
                getsockname(udp_socket, (struct sockaddr *)&address, &length) == 0,
            "cannot open a socket");
    freeaddrinfo(found);
    MPI_Sendrecv_replace(&address, sizeof address, MPI_BYTE, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    require(connect(udp_socket, (struct sockaddr *)&address, length) == 0, "cannot connect");
}

static void send_datagram(const void *data, size_t bytes)
{
    require(send(udp_socket, data, bytes, 0) == (ssize_t)bytes, "cannot send a datagram");
}

static size_t spin_for_datagram(void *data, size_t bytes)
{
    double first_reading = 0;
    for (long reads = 1;; reads++) {
        ssize_t length = recv(udp_socket, data, bytes, MSG_DONTWAIT);
        if (length >= 0)
            return (size_t)length;
        require(errno == EAGAIN, "cannot receive a datagram");
        if (reads == READS_BETWEEN_CLOCK_READINGS)
            first_reading = now_seconds();
        else if (reads % READS_BETWEEN_CLOCK_READINGS == 0)
            require(now_seconds() - first_reading < patience_seconds, "a datagram was lost");
    }
}

static void udp_ping_pong(long count)
{
    for (long i = 0; i < count; i++) {
        long value = -1;
        if (me == 0)
            send_datagram(&i, sizeof i);
        spin_for_datagram(&value, sizeof value);
        if (me == 1)
            send_datagram(&i, sizeof i);
        require(value == i, "a value arrived wrong");
    }
}

static void udp(const struct options *options)
{
    connect_ranks();
    finish_with("round_trip", time_steps(options->seconds, udp_ping_pong, NULL));
}

static uint64_t burst[BURST_SEGMENTS][SEGMENT_WORDS];

/* Only the socket's buffer holds the sender back, and what the receiver misses does not count. */
static void send_stream(double seconds)
{
    for (int i = 0; i < BURST_SEGMENTS; i++)
        fill_pattern(burst[i], SEGMENT_BYTES, 0);
    for (double end = now_seconds() + seconds; now_seconds() < end;)
        send_datagram(burst, sizeof burst);
}

/* Returns the bytes a second. Checking more than a segment of each read would slow it. */
static double receive_stream(double seconds)
{
    double began = now_seconds(), elapsed = 0, total_bytes = 0;
    while (elapsed < seconds) {
        size_t bytes = spin_for_datagram(burst, sizeof burst);
        require(bytes > 0 && bytes % SEGMENT_BYTES == 0, "a datagram arrived cut");
        require_pattern(burst[bytes / SEGMENT_BYTES - 1], SEGMENT_BYTES, 0);
        total_bytes += (double)bytes;
        elapsed = now_seconds() - began;
    }
    return total_bytes / elapsed;
}

static void link_rate(const struct options *options)
{
    connect_ranks();
    set_udp_option(UDP_SEGMENT, SEGMENT_BYTES);
    set_udp_option(UDP_GRO, 1);
    double bytes_per_second = 0;
    MPI_Request has_enough;
    barrier();
    if (me == 0) {
        receive_stream(options->seconds * stream_slice);
        bytes_per_second = receive_stream(options->seconds);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &has_enough);
    for (int is_over = 0; !is_over; MPI_Test(&has_enough, &is_over, MPI_STATUS_IGNORE))
        if (me == 1)
            send_stream(options->seconds * stream_slice);
    finish_with("bytes_per_second", bytes_per_second);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"line", line}, {"memcpy", copy}, {"udp", udp}, {"link", link_rate}, {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
