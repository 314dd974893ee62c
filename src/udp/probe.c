/* Answers probes: for an engine that has read one, or by a thread before there is an engine. */
#include "udp/probe.h"

#include "base/thread.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool probe_read(const struct datagram *datagram, size_t *offset, struct probe *probe)
{
    if (*offset + sizeof *probe > datagram->length || datagram->segment_bytes < sizeof *probe)
        return false;
    memcpy(probe, datagram->bytes + *offset, sizeof *probe);
    *offset += datagram->segment_bytes;
    return probe->mark == PROBE_MARK;
}

void probe_answer(const struct sockets *sockets, const struct datagram *datagram)
{
    struct probe probe;
    for (size_t offset = 0; probe_read(datagram, &offset, &probe);) {
        if (probe.place != sockets->place)
            continue;
        probe.place = 0;
        socket_send_from(sockets->descriptors[PROBE_QUESTION_FLOW], &probe.answerer,
                         probe.answerer_interface, &probe.asker, probe.asker_port, &probe,
                         sizeof probe);
    }
}

static void answer_until_rung(void *argument)
{
    const struct answerer *answerer = argument;
    struct datagram datagram = {.bytes = allocate(1, DATAGRAM_BYTES)};
    struct pollfd sources[] = {{answerer->sockets->descriptors[PROBE_QUESTION_FLOW], POLLIN, 0},
                               {answerer->bell, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[1].revents)
        if (socket_receive(sources[0].fd, &datagram))
            probe_answer(answerer->sockets, &datagram);
    free(datagram.bytes);
}

bool answerer_start(struct answerer *answerer, const struct sockets *sockets, struct error *error)
{
    *answerer = (struct answerer){.sockets = sockets, .bell = eventfd(0, EFD_CLOEXEC)};
    if (answerer->bell < 0)
        return error_set_errno(error, "cannot create an eventfd");
    answerer->thread = thread_start(NULL, "sinew-probes", answer_until_rung, answerer);
    return true;
}

void answerer_stop(struct answerer *answerer)
{
    eventfd_write(answerer->bell, 1);
    pthread_join(answerer->thread, NULL);
    close(answerer->bell);
}
