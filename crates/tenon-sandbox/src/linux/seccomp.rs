//! The system call filters: the few calls that a worker may make, and those that a program may not.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM as u32);

/// No call here makes a descriptor, so those that take one can only reach the worker's socket.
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
pub(super) fn worker_filter() -> Result<BpfProgram, BackendError> {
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

/// The index of an argument, and how its low 32 bits must compare with a value. The kernel ignores the high bits of an
/// `int`, so a filter that looked at them could be dodged.
type Test = (u8, SeccompCmpOp, i32);

/// A set of calls, some of them only with certain arguments.
#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<SeccompRule>>);

impl Calls {
    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    /// Adds `call` where all the tests hold. Several additions of one call are alternatives.
    fn when(&mut self, call: c_long, tests: impl IntoIterator<Item = Test>) -> Result<(), BackendError> {
        let conditions = tests.into_iter().map(|(index, comparison, value)| {
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
        });
        self.0.entry(call).or_default().push(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?);
        Ok(())
    }

    fn compile(self, listed: SeccompAction, otherwise: SeccompAction) -> Result<BpfProgram, BackendError> {
        SeccompFilter::new(self.0, otherwise, listed, std::env::consts::ARCH.try_into()?)?.try_into()
    }
}
