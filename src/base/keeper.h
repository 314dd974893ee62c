/* Closing a BPF link or a packet socket waits for a grace period of the kernel's: tens of
 * milliseconds, which an exiting process and its launcher would sit through. A keeper holds such
 * files too, and when it is closed leaves that wait to a kernel thread. */
#pragma once

/* Returns the keeper's descriptor; or -1 where io_uring is forbidden, and then nothing is held. */
int keeper_hold(const int *descriptors, int count);
