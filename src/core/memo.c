/* Puts memos into packets of the message layer, and hands them to their readers. */
#include "core/memo.h"

#include "core/message/path.h"
#include "core/message/transfer.h"

struct packet_memo {
    int32_t kind;
    uint32_t topic;
};

static _Atomic(memo_reader *) readers[MEMO_TOPICS];

void memo_listen(enum memo_topic topic, memo_reader *reader)
{
    readers[topic] = reader;
}

void memo_send(int rank, enum memo_topic topic, const void *body, size_t bytes, bool prompt)
{
    struct packet_memo head = {PACKET_MEMO, topic};
    path_send(rank, &head, sizeof head, body, bytes, prompt);
}

void memo_deliver(int rank, const void *packet, size_t bytes)
{
    const struct packet_memo *head = packet;
    memo_reader *reader = head->topic < MEMO_TOPICS ? readers[head->topic] : NULL;
    if (!reader || !reader(rank, head + 1, bytes - sizeof *head))
        packet_reject(rank);
}
