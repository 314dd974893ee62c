/* Reaches every process below this one, however it has detached itself. */
#pragma once

/* Makes orphans below this process its own children, so that none slips away. */
void descendants_adopt(void);

/* A signalfd for SIGCHLD, which the caller has blocked. It does not block. */
int descendants_watch(void);

void descendants_signal(int number);

/* Kills and reaps them all. Gives up after a few seconds on one that cannot be killed. */
void descendants_kill(void);
