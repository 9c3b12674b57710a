"""The system calls that student code may make. All others fail with EPERM.

Missing on purpose: everything that makes a process, thread, socket, pipe or link, sends a signal,
changes a limit or a file's owner or times, or looks into another process. A filter cannot read a
path, so each sandbox has its own way to confine the calls that write to the working folder.
"""

import errno
import os
import stat
from functools import cache

from grader.sandbox.failures import Unavailable

MADV_HWPOISON = 100
ALLOWED = """
    read readv pread64 write writev lseek close dup dup2 dup3 getdents64 getcwd
    stat lstat fstat newfstatat statx readlink readlinkat access faccessat faccessat2
    pwrite64 ftruncate fsync fdatasync chdir fchdir unlink unlinkat rmdir rename renameat
    brk mmap munmap mremap mprotect membarrier
    futex rseq set_robust_list sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer getitimer
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep pause
    select pselect6 poll ppoll
    getpid gettid getppid getuid geteuid getgid getegid getrlimit getrusage getrandom uname sysinfo
    exit exit_group
"""


@cache
def syscall_filter() -> tuple[str, int, bytes]:
    """Return the filter for this machine, in the form of `Setup.seccomp`."""
    try:
        import fcntl

        import pyseccomp as seccomp
    except (ImportError, RuntimeError):
        raise Unavailable("it needs libseccomp (install the package libseccomp2)") from None

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)

    def allow(name: str, *conditions: object, action: int = seccomp.ALLOW) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # not every machine has each
            rules.add_rule(action, name, *conditions)

    for name in ALLOWED.split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
        allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY))
        for access in (os.O_WRONLY, os.O_RDWR):
            allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_ACCMODE, access))
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):  # the warden must be able to list it
        allow(name, seccomp.Arg(mode, seccomp.MASKED_EQ, stat.S_IRWXU, stat.S_IRWXU))
    allow("renameat2", seccomp.Arg(4, seccomp.EQ, 0))
    for name in ("chmod", "fchmod", "fchmodat"):  # they succeed and do nothing, for shutil.copy
        allow(name, action=seccomp.ERRNO(0))
    allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))  # to read
    allow("madvise", seccomp.Arg(2, seccomp.LT, MADV_HWPOISON))  # the rest would harm, from root
    # Not F_SETOWN, which has the kernel signal any process, nor locks and leases.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    rules.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl")  # the answer that Python can live with

    reading_end, writing_end = os.pipe()  # far larger than the program, and it needs no disk
    with os.fdopen(reading_end, "rb", 0) as source, os.fdopen(writing_end, "wb") as sink:
        rules.export_bpf(sink)
        program = source.read(1 << 16)
    return os.uname().machine, seccomp.resolve_syscall(seccomp.Arch.NATIVE, "seccomp"), program
