//! The few system calls that a worker may make.

use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{BackendError, BpfProgram, SeccompAction};

use super::{Calls, REFUSE};

/// Nothing allowed opens anything, so a call that takes a descriptor can only reach the worker's socket.
const WORKER_CALLS: &[c_long] = &[
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_poll,
    libc::SYS_ppoll,
    libc::SYS_shutdown,
    libc::SYS_close,
    libc::SYS_brk,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_clock_gettime,
    libc::SYS_clock_getres,
    libc::SYS_clock_nanosleep,
    libc::SYS_gettimeofday,
    libc::SYS_nanosleep,
    libc::SYS_sched_yield,
    libc::SYS_getrandom,
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

/// Allows computing and talking on the socket. Every other call fails with `EPERM`.
pub(crate) fn worker_filter() -> Result<BpfProgram, BackendError> {
    let mut allowed = Calls::default();
    allowed.always(WORKER_CALLS);
    for call in [libc::SYS_mmap, libc::SYS_mprotect] {
        // Shared memory would escape the limit on data.
        let private = (call == libc::SYS_mmap).then_some((3, MaskedEq(libc::MAP_SHARED as u64), 0));
        allowed.when(call, [(2, MaskedEq(libc::PROT_EXEC as u64), 0)].into_iter().chain(private))?;
    }
    for advice in [libc::MADV_DONTNEED, libc::MADV_FREE] {
        allowed.when(libc::SYS_madvise, [(2, Eq, advice)])?;
    }
    for operation in [libc::FUTEX_WAIT, libc::FUTEX_WAKE, libc::FUTEX_WAIT_BITSET] {
        allowed.when(libc::SYS_futex, [(1, MaskedEq(0x7f), operation)])?;
    }
    for option in [libc::SO_RCVTIMEO, libc::SO_SNDTIMEO] {
        allowed.when(libc::SYS_setsockopt, [(1, Eq, libc::SOL_SOCKET), (2, Eq, option)])?;
    }
    for command in [libc::F_GETFD, libc::F_DUPFD_CLOEXEC] {
        allowed.when(libc::SYS_fcntl, [(1, Eq, command)])?;
    }
    allowed.when(libc::SYS_ioctl, [(1, Eq, libc::FIONBIO as i32)])?;
    allowed.compile(SeccompAction::Allow, REFUSE)
}
