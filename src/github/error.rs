//! The ways in which a request to GitHub fails.

use http::StatusCode;
use jiff::Timestamp;

use crate::error::{Failure, FailureKind};

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// A server error, a lost connection or a timeout. A write may have landed.
    #[error("GitHub did not answer: {0}")]
    Uncertain(String),
    #[error("GitHub's rate limit is reached until {0:.0}")]
    RateLimited(Timestamp),
    #[error("GitHub refused the request ({status}): {message}")]
    Refused { status: StatusCode, message: String },
    /// The server's schema lacks something that the query asks for.
    #[error("this GitHub server cannot answer the query: {0}")]
    Unsupported(String),
}

impl ApiError {
    pub fn is_not_found(&self) -> bool {
        matches!(
            self,
            Self::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            }
        )
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(
            self,
            Self::Refused {
                status: StatusCode::FORBIDDEN,
                ..
            }
        )
    }

    pub fn as_failure(&self) -> Failure {
        let (kind, hint) = match self {
            Self::Uncertain(_) => (
                FailureKind::Unavailable,
                "check the network and any proxy, then run the same command again",
            ),
            Self::RateLimited(until) => (
                FailureKind::RateLimited(*until),
                "run the same command again after that time",
            ),
            Self::Refused {
                status: StatusCode::UNAUTHORIZED,
                ..
            } => (
                FailureKind::Error,
                "the token is wrong or has expired; `agent-loop doctor` shows where it comes from",
            ),
            Self::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            } => (
                FailureKind::Error,
                "check the repository and the number, and that the token can see them",
            ),
            Self::Refused {
                status: StatusCode::UNPROCESSABLE_ENTITY,
                ..
            } => (
                FailureKind::Error,
                "the token is fine; correct what GitHub names, then run the same command again",
            ),
            Self::Refused { status, .. } if status.is_redirection() => (
                FailureKind::Error,
                "the repository may have moved to another host; name it as it is now, with --repo",
            ),
            Self::Unsupported(_) => (
                FailureKind::Error,
                "it is probably an older GitHub Enterprise Server, which must be upgraded",
            ),
            Self::Refused { .. } => (
                FailureKind::Error,
                "the token needs write access to the repository's contents and pull requests",
            ),
        };
        Failure::of(kind, self.to_string(), hint)
    }
}
