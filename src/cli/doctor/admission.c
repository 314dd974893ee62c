/* Tells from a remote shell's last words why it failed. */
#include "cli/doctor/admission.h"

#include "boot/release.h"
#include "cli/commands.h"
#include "cli/doctor/agent.h"

#include <string.h>
#include <sys/wait.h>

#define PACKAGES_TREE "/usr/lib/sinew"
#define CHECK_HOST "Check that it is up, and that no firewall drops the login:"

/* OpenSSH's words, and the C library's. They name the host, so they are not repeated. */
static const struct {
    const char *words;
    const char *text;
    const char *cure;
    const char *commands;
} refusals[] = {
    {"Could not resolve hostname", "no host has that name",
     "Correct the name; or else say which address it has:",
     "echo ADDRESS " DOCTOR_NAME " | sudo tee -a /etc/hosts"},
    {"HAS CHANGED", "its ssh key is not the one that this host remembers",
     "Make sure why. If it has been installed anew, forget the old key and check the new one:",
     "ssh-keygen -R " DOCTOR_NAME "\nssh " DOCTOR_HOST " true"},
    {"has changed", "its ssh key is not the one that this host remembers",
     "Make sure why. If it has been installed anew, forget the old key and check the new one:",
     "ssh-keygen -R " DOCTOR_NAME "\nssh " DOCTOR_HOST " true"},
    {"Host key verification failed", "ssh does not know its key, and a job cannot ask about it",
     "Log in once, and check the fingerprint:", "ssh " DOCTOR_HOST " true"},
    {"Permission denied (", "it refuses a login without a password",
     "Give it your public key:", "ssh-copy-id " DOCTOR_HOST},
    {"Connection refused", "it runs no ssh server",
     "Start one there:", "sudo apt install openssh-server"},
    {"timed out", "it does not answer", CHECK_HOST, "ssh -v " DOCTOR_HOST " true"},
    {"No route to host", "it does not answer", CHECK_HOST, "ssh -v " DOCTOR_HOST " true"},
    {"Network is unreachable", "this host has no route to it",
     "Check its address, and the routes:", "getent hosts " DOCTOR_NAME "\nip route"},
};

static void advise_installing(json_t *chart, const char *topic, const char *text, const char *tree)
{
    struct finding finding = {STOPS_JOBS,
                              topic,
                              text,
                              NULL,
                              "Install the same package there:",
                              "sudo apt install ./sinew_" SINEW_VERSION "_*.deb"};
    struct phrase path = phrase_quoted(tree);
    struct phrase unpack = phrase("mkdir -p %s && tar -C %s -x", path.text, path.text);
    struct phrase copy = phrase("tar -C %s -c bin lib | ssh " DOCTOR_HOST " %s", path.text,
                                phrase_quoted(unpack.text).text);
    struct phrase install = phrase("sudo make install PREFIX=%s", path.text);
    if (strcmp(tree, "/usr/local") == 0) {
        finding.cure = "Install the same source there:";
        finding.commands = install.text;
    } else if (strcmp(tree, PACKAGES_TREE) != 0) {
        finding.cure = "Copy this tree there, unless a shared file system should hold it:";
        finding.commands = copy.text;
    }
    chart_add_finding(chart, finding);
}

void admission_refuse_release(json_t *chart, const char *release, const char *tree)
{
    struct phrase theirs = release ? phrase("Sinew %.40s", release) : phrase("an older Sinew");
    advise_installing(chart, "versions",
                      phrase("it has %s, and this host has %s", theirs.text, release_name).text,
                      tree);
}

static void add_failure(json_t *chart, const char *text, const char *cure, const char *commands)
{
    chart_add_finding(chart, (struct finding){STOPS_JOBS, "logins", text, NULL, cure, commands});
}

static struct phrase describe_ending(const struct visit *visit)
{
    struct phrase text = phrase("status %d", WEXITSTATUS(visit->how));
    if (visit->is_silent)
        text = phrase("no answer in time");
    else if (WIFSIGNALED(visit->how))
        text = phrase("signal %d", WTERMSIG(visit->how));
    if (*visit->complaint.text)
        phrase_add(&text, ", after \"%s\"", visit->complaint.text);
    return text;
}

void admission_diagnose(json_t *chart, const struct visit *visit, const char *tree,
                        bool had_started)
{
    const char *said = visit->complaint.text;
    struct phrase program = phrase_quoted(phrase("%s/bin/sinew", tree).text);
    if (had_started) {
        add_failure(
            chart, phrase("its checks ended with %s", describe_ending(visit).text).text,
            "Run them there, to see where they stop:", phrase("%s doctor", program.text).text);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (strstr(said, refusals[i].words)) {
            add_failure(chart, refusals[i].text, refusals[i].cure, refusals[i].commands);
            return;
        }
    }
    if (strstr(said, "\"" AGENT_COMMAND "\" is not a command"))
        admission_refuse_release(chart, NULL, tree);
    else if (strstr(said, "bin/sinew: ") && !strstr(said, "shared librar") &&
             (strstr(said, "No such file") || strstr(said, "not found")))
        advise_installing(chart, "versions", phrase("it lacks %s", program.text).text, tree);
    else
        add_failure(
            chart, phrase("starting Sinew there gave %s", describe_ending(visit).text).text,
            "See what a login does:",
            phrase("ssh -v " DOCTOR_HOST " %s version", phrase_quoted(program.text).text).text);
}
