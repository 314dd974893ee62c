/* Cache lines that ranks 0 and 1 of one host share without the library's help. */
#pragma once

/* Collective, on exactly two ranks. */
void line_open(void);

/* The ranks take turns, rank 0 first. */
void line_await_turn(void);
void line_pass_turn(void);

/* Collective. Times short batches of the library's round trips and of the line's by turns, so that
 * both meet the cores in the same state, and reports how they compare. */
void report_against_line(double seconds, void (*round_trips)(long count));
