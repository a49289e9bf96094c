//! How a process of ours ends, as a script, a timer, `resume` or `watch` sees it.

use serde::{Serialize, Serializer};

use crate::error::FailureKind;
use crate::report::{Outcome, StopReason};
use crate::workflow::drive::attendant::Interruption;

/// The rows of the manual's table of exit codes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Done,
    Error,
    Usage,
    Quota,
    NotApproved,
    /// A person or the host must act.
    Waiting,
    /// The same command may finish later.
    Unfinished,
    Interrupted,
    Terminated,
    /// Another program's code that is not in the table.
    Foreign(u8),
}

impl Exit {
    const TABLE: [Self; 9] = [
        Self::Done,
        Self::Error,
        Self::Usage,
        Self::Quota,
        Self::NotApproved,
        Self::Waiting,
        Self::Unfinished,
        Self::Interrupted,
        Self::Terminated,
    ];

    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Error => 1,
            Self::Usage => 2,
            Self::Quota => 3,
            Self::NotApproved => 4,
            Self::Waiting => 5,
            Self::Unfinished => 6,
            Self::Interrupted => 130,
            Self::Terminated => 143,
            Self::Foreign(code) => code,
        }
    }

    pub fn from_code(code: u8) -> Self {
        let known = Self::TABLE.into_iter().find(|exit| exit.code() == code);
        known.unwrap_or(Self::Foreign(code))
    }

    /// `None` for a child that a signal killed.
    pub fn of_child(code: Option<i32>) -> Option<Self> {
        u8::try_from(code?).ok().map(Self::from_code)
    }

    /// The command broke off, rather than come to a result.
    pub fn is_failure(self) -> bool {
        match self {
            Self::Done | Self::Quota | Self::NotApproved | Self::Waiting | Self::Unfinished => {
                false
            }
            Self::Error | Self::Usage | Self::Interrupted | Self::Terminated | Self::Foreign(_) => {
                true
            }
        }
    }

    pub fn done_if(is_ok: bool) -> Self {
        if is_ok { Self::Done } else { Self::Error }
    }
}

impl From<StopReason> for Exit {
    fn from(reason: StopReason) -> Self {
        Self::from_code(reason.exit_code())
    }
}

impl From<&Outcome> for Exit {
    fn from(outcome: &Outcome) -> Self {
        Self::from_code(outcome.exit_code())
    }
}

impl From<FailureKind> for Exit {
    fn from(kind: FailureKind) -> Self {
        match StopReason::of_failure(kind) {
            Some(reason) => reason.into(),
            None if kind == FailureKind::Usage => Self::Usage,
            None => Self::Error,
        }
    }
}

impl From<Interruption> for Exit {
    fn from(interruption: Interruption) -> Self {
        match interruption {
            Interruption::CtrlC => Self::Interrupted,
            Interruption::Terminate => Self::Terminated,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}

impl Serialize for Exit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(self.code())
    }
}
