/* What the tests of the helper's guards share. helper.sh runs them as root on host0, with a
 * helper of their own, and they act as two ordinary users in turn. */
#pragma once

#include "reflex/client.h"
#include "unit.h"

#include <netinet/in.h>

/* As helper.sh enables the helper. */
enum {
    LIMIT_MIB = 24,
    LIMIT_PROGRAMS = 2,
};

enum {
    PATIENCE_SECONDS = 30
};

#define JOB_KEY UINT64_C(0x1234567800000000)

extern const char *helper;
extern uid_t user, other_user;

/* A job of two ranks, of which the first is here. */
struct trial {
    struct reflex_plan plan;
    struct reflex_peer peers[2];
    struct reflex_member member;
    struct reflex reflex;
    struct error error;
};

void become(uid_t who);

/* Bound to that port of all addresses; 0 for any. */
int open_udp(uint16_t port);
uint16_t port_of(int socket);

/* Root's, on host1. */
int open_udp_on_peer(void);

/* Plans it on eth0, with sockets of the present user. */
void trial_plan(struct trial *trial);
bool trial_load(struct trial *trial);
void trial_end(struct trial *trial);

/* Waits until the present user's usage, as the helper describes it, holds the text. */
void await_usage(const char *text);

/* Before each test: becomes the user, once the kernel has freed all that earlier tests made. */
int start_afresh(void **state);

int run_request_tests(void);
int run_packet_tests(void);
int run_limit_tests(void);
