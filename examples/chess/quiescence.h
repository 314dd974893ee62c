/* The search past the horizon, which plays captures out before it trusts the evaluation. */
#pragma once

#include "position.h"

int search_captures(const struct position *position, int ply, int alpha, int beta);
