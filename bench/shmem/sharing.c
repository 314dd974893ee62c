/* How streams of puts share rank 0's link: with each other, and with a TCP connection. */
#include "api.h"

#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TCP_CHUNK_BYTES = 1 << 17
};

static uint64_t *source, *destination;

static void prepare(size_t bytes)
{
    start(2);
    source = allocate_symmetric(bytes);
    destination = allocate_symmetric(bytes * (size_t)ranks);
    fill_pattern(source, bytes, (uint64_t)me);
    shmem_barrier_all();
}

/* Returns the bytes that were put. */
static double stream(const struct options *options)
{
    double end = now_seconds() + options->seconds, bytes = 0;
    while (me != 0 && now_seconds() < end) {
        shmem_putmem_nbi((char *)destination + options->bytes * (size_t)me, source, options->bytes,
                         0);
        shmem_quiet();
        bytes += (double)options->bytes;
    }
    return bytes;
}

static void check_and_finish(size_t bytes)
{
    shmem_barrier_all();
    for (size_t peer = 1; me == 0 && peer < (size_t)ranks; peer++)
        require_pattern(destination + peer * bytes / sizeof *destination, bytes, peer);
    finish();
}

static void incast(const struct options *options)
{
    prepare(options->bytes);
    double began = now_seconds(), bytes = stream(options);
    double seconds = max_over_ranks(now_seconds() - began), total = sum_over_ranks(bytes);
    double least = min_over_ranks(me == 0 ? total : bytes);
    if (me == 0) {
        report("bytes_per_second", total / seconds);
        report("least_share", least / (total / (ranks - 1)));
    }
    check_and_finish(options->bytes);
}

struct endpoint {
    char host[HOST_NAME_MAX + 1];
    in_port_t port;
};

static int listen_here(struct endpoint *endpoint)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &length) == 0,
            "cannot listen for TCP");
    gethostname(endpoint->host, sizeof endpoint->host);
    endpoint->port = address.sin_port;
    return listener;
}

static int connect_to(const struct endpoint *endpoint)
{
    struct addrinfo hints = {.ai_family = AF_INET}, *found;
    require(getaddrinfo(endpoint->host, NULL, &hints, &found) == 0, "cannot find rank 0's host");
    ((struct sockaddr_in *)found->ai_addr)->sin_port = endpoint->port;
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    require(connection >= 0 && connect(connection, found->ai_addr, found->ai_addrlen) == 0,
            "cannot connect by TCP");
    freeaddrinfo(found);
    return connection;
}

static int connect_ranks(void)
{
    static struct endpoint endpoint;
    int listener = me == 0 ? listen_here(&endpoint) : -1;
    shmem_barrier_all();
    if (me == 1)
        shmem_getmem(&endpoint, &endpoint, sizeof endpoint, 0);
    shmem_barrier_all();
    return me == 0 ? accept(listener, NULL, NULL) : connect_to(&endpoint);
}

static atomic_long tcp_bytes;

static void *tcp_thread(void *argument)
{
    static char chunk[TCP_CHUNK_BYTES];
    int connection = *(int *)argument;
    for (;;) {
        ssize_t moved = me == 0 ? recv(connection, chunk, sizeof chunk, 0)
                                : send(connection, chunk, sizeof chunk, MSG_NOSIGNAL);
        if (moved <= 0)
            return NULL;
        tcp_bytes += moved;
    }
}

/* TCP starts first and fills the queues, which is the hard order for a protocol paced by delay. */
static void beside_tcp(const struct options *options, const char *algorithm)
{
    static const double head_start_seconds = 0.2;
    prepare(options->bytes);
    require(ranks == 2, "this case takes two ranks");
    int connection = connect_ranks();
    require(setsockopt(connection, IPPROTO_TCP, TCP_CONGESTION, algorithm, strlen(algorithm)) == 0,
            "the kernel lacks this congestion control for TCP");
    pthread_t thread;
    require(pthread_create(&thread, NULL, tcp_thread, &connection) == 0, "cannot start a thread");
    sleep_seconds(head_start_seconds);
    shmem_barrier_all();
    long tcp_before = tcp_bytes;
    double began = now_seconds(), bytes = sum_over_ranks(stream(options));
    if (me == 0) {
        double seconds = now_seconds() - began;
        report("tcp_bytes_per_second", (double)(tcp_bytes - tcp_before) / seconds);
        report("bytes_per_second", bytes / seconds);
    } else {
        shutdown(connection, SHUT_RDWR);
    }
    pthread_join(thread, NULL);
    close(connection);
    check_and_finish(options->bytes);
}

static void beside_cubic(const struct options *options)
{
    beside_tcp(options, "cubic");
}

static void beside_bbr(const struct options *options)
{
    beside_tcp(options, "bbr");
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"incast", incast},
        {"beside-cubic", beside_cubic},
        {"beside-bbr", beside_bbr},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
