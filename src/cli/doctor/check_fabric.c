/* Checks whether jobs can use this host's RDMA devices. */
#include "cli/doctor/checkup.h"

#include "cli/quantity.h"
#include "ofi/devices.h"
#include "ofi/endpoint.h"

#include <glob.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char unused_cost[] = "Jobs do without the device, and go through the kernel by UDP.";

/* A port's state is a number and its name: "4: ACTIVE". Returns whether there is any port. */
static bool list_ports(json_t *chart)
{
    static const char devices[] = "/sys/class/infiniband/";
    struct phrase list = {""};
    glob_t ports;
    if (glob(phrase("%s*/ports/*", devices).text, 0, NULL, &ports) != 0) {
        chart_add_fact(chart, "RDMA", "no device");
        return false;
    }
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        const char *path = ports.gl_pathv[i];
        const char *device = path + strlen(devices);
        struct phrase state = first_line_of(phrase("%s/state", path).text);
        phrase_join(&list, "; ",
                    phrase("%.*s port %s, %s, %s", (int)strcspn(device, "/"), device,
                           basename(path), first_line_of(phrase("%s/link_layer", path).text).text,
                           state.text + strspn(state.text, "0123456789: "))
                        .text);
    }
    globfree(&ports);
    chart_add_fact(chart, "RDMA", list.text);
    return true;
}

static void check_provider(json_t *chart)
{
    struct error error;
    struct ofi_wish wish = {.choice = OFI_HARDWARE, .peer_count = 1};
    struct ofi_endpoint *endpoint = ofi_open(&wish, (struct ofi_events){0}, &error);
    if (endpoint) {
        const struct ofi_facts *facts = ofi_facts(endpoint);
        chart_add_fact(chart, "libfabric",
                       phrase("%s on %s", facts->traits.provider, facts->device).text);
        ofi_close(endpoint);
        return;
    }
    chart_add_fact(chart, "libfabric", "cannot use the device");
    chart_add_finding(
        chart, (struct finding){SLOWS_JOBS, "RDMA",
                                phrase("it has an RDMA device, but %s", error.text).text,
                                unused_cost, "Install libfabric, and the device's driver for it:",
                                "sudo apt install libfabric1 ibverbs-providers"});
}

static bool may_lock_without_limit(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &header, sets) == 0 && sets->effective >> CAP_IPC_LOCK & 1;
}

/* Some distributions allow an eighth of the memory, which is no trouble. */
static void check_locked_memory(json_t *chart)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return;
    bool is_unlimited = limit.rlim_cur == RLIM_INFINITY || may_lock_without_limit();
    struct shown bytes = show_bytes((double)limit.rlim_cur);
    chart_add_fact(chart, "Locked memory", is_unlimited ? "unlimited" : bytes.text);
    if (is_unlimited || limit.rlim_cur >= GIB)
        return;
    chart_add_finding(
        chart,
        (struct finding){
            MAY_STOP_JOBS, "RDMA", phrase("a process may lock only %s of memory", bytes.text).text,
            "The device cannot reach memory past that, so transfers to it are copied.",
            "Lift the limit for new logins; under Slurm, give slurmd LimitMEMLOCK=infinity "
            "instead:",
            "echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/rdma.conf"});
}

void check_fabric(json_t *chart, const struct settings *settings)
{
    if (!list_ports(chart) || settings->transport == TRANSPORT_UDP)
        return;
    if (!ofi_find_devices().has_active_port) {
        chart_add_finding(
            chart, (struct finding){
                       SLOWS_JOBS, "RDMA", "no port of its RDMA devices is active", unused_cost,
                       "Check the cable. An InfiniBand port that stays in INIT lacks a "
                       "subnet manager, which one host of the fabric must run:",
                       "sudo apt install opensm"});
        return;
    }
    check_provider(chart);
    check_locked_memory(chart);
}
