#include "terminal.h"

#include <signal.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

static struct {
    pid_t relay; /* 0 if there is none */
    pid_t group;
} terminal;

static void relay_signal(int number, pid_t job_group)
{
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);

    if (number != SIGTTIN && number != SIGTTOU) {
        kill(-job_group, number);
    } else if (foreground == job_group || foreground == getpgrp()) {
        tcsetpgrp(STDIN_FILENO, getpgrp());
        kill(0, SIGCONT);
    } else {
        kill(-job_group, SIGTTIN);
    }
}

_Noreturn static void run_relay(pid_t launcher, pid_t job_group, const sigset_t *signals)
{
    siginfo_t info;

    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    prctl(PR_SET_NAME, "commrun-tty");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == launcher) {
        const int number = sigwaitinfo(signals, &info);
        /* A shell asks for the terminal by sending SIGTTIN itself. */
        const bool from_terminal = number > 0 && (info.si_code == SI_KERNEL || number == SIGTTIN);

        if (from_terminal && number != SIGWINCH && number != SIGCONT && getpgrp() != job_group)
            relay_signal(number, job_group);
    }
    _exit(0);
}

void terminal_open(void)
{
    const pid_t launcher = getpid(), job_group = getpgrp();
    sigset_t all, before;

    if (tcgetpgrp(STDIN_FILENO) < 0 || tcgetsid(STDIN_FILENO) != getsid(0))
        return;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0)
        run_relay(launcher, job_group, &all);
    sigprocmask(SIG_SETMASK, &before, NULL);
    terminal.relay = pid > 0 ? pid : 0;
}

void terminal_share(pid_t group)
{
    if (!terminal.relay || setpgid(terminal.relay, group) != 0)
        return;
    terminal.group = group;
    kill(-group, SIGCONT); /* in case it has asked before the relay could hear */
}

bool terminal_relayed(pid_t sender)
{
    return terminal.relay && sender == terminal.relay;
}

void terminal_close(void)
{
    if (terminal.group && tcgetpgrp(STDIN_FILENO) == terminal.group)
        tcsetpgrp(STDIN_FILENO, getpgrp());
}
