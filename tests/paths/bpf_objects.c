/* Lists the kernel's BPF links, programs and maps as lines such as "link 7". It opens none of them,
 * and so keeps none alive. */
#include <err.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void list(const char *kind, enum bpf_cmd get_next_id)
{
    union bpf_attr query;
    memset(&query, 0, sizeof query);
    while (syscall(SYS_bpf, get_next_id, &query, sizeof query) == 0) {
        printf("%s %u\n", kind, query.next_id);
        query.start_id = query.next_id;
    }
    if (errno != ENOENT)
        err(1, "cannot list each %s", kind);
}

int main(void)
{
    list("link", BPF_LINK_GET_NEXT_ID);
    list("prog", BPF_PROG_GET_NEXT_ID);
    list("map", BPF_MAP_GET_NEXT_ID);
    return 0;
}
