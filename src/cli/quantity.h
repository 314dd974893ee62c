/* Times, rates, shares and prices, as people type them and as they read them. */
#pragma once

#include "base/error.h"

/* Each error completes a sentence such as `--latency is "2"; `. */
typedef bool quantity_parser(const char *text, double *value, struct error *error);

quantity_parser parse_seconds;
quantity_parser parse_bytes_per_second;
quantity_parser parse_share; /* 2 % is 0.02. It may be negative. */
quantity_parser parse_price; /* It may be negative. */

/* Text by value, so that several can be arguments of one printf. */
struct shown {
    char text[48];
};

struct shown show_seconds(double seconds);
struct shown show_bytes(double bytes);
struct shown show_bandwidth(double bytes_per_second);
struct shown show_frequency(double per_second);
struct shown show_rate(double bytes_per_second); /* Both in bits and in bytes. */
struct shown show_share(double share);
struct shown show_speedup(double ratio);
struct shown show_price(double price);
