//! A clock for deadlines, which stands still while this process is stopped, as by Ctrl-Z.
//!
//! A stopped process reads nothing, so on the system's clock an answer that waits in a pipe would count as late.
//! SIGSTOP cannot be caught, and SIGCONT does not say when the stop began. So a thread ticks, and a long gap between
//! two ticks is taken for a stop.

use std::ops::Add;
use std::pin::pin;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::error::Elapsed;

const TICK: Duration = Duration::from_millis(200);
/// A shorter gap may be the scheduler's doing.
const SHORTEST_STOP: Duration = Duration::from_millis(500);

/// `None` if the thread could not be started. Stops then count as any other time does.
static TICKS: LazyLock<Option<Mutex<Ticks>>> = LazyLock::new(|| {
    let ticking = std::thread::Builder::new().spawn(|| {
        loop {
            std::thread::sleep(TICK);
            time_stopped();
        }
    });
    ticking.ok()?;
    Some(Mutex::new(Ticks {
        last: std::time::Instant::now(),
        stopped: Duration::ZERO,
    }))
});

struct Ticks {
    last: std::time::Instant,
    stopped: Duration,
}

/// Each call is a tick, so that a caller who wakes before the thread knows of the stop too.
fn time_stopped() -> Duration {
    let Some(ticks) = &*TICKS else {
        return Duration::ZERO;
    };
    let mut ticks = ticks.lock().unwrap_or_else(PoisonError::into_inner);
    let now = std::time::Instant::now();
    let gap = now - ticks.last;
    if gap >= SHORTEST_STOP {
        ticks.stopped += gap - TICK;
    }
    ticks.last = now;
    ticks.stopped
}

/// A moment on this clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(tokio::time::Instant);

impl Instant {
    pub fn now() -> Self {
        // In this order, a stop between the two readings cannot bring a deadline nearer.
        let now = tokio::time::Instant::now();
        Self(now - time_stopped())
    }

    pub fn elapsed(self) -> Duration {
        Self::now().0.saturating_duration_since(self.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    let started = Instant::now();
    let mut work = pin!(work);
    loop {
        let left = limit.saturating_sub(started.elapsed());
        match tokio::time::timeout(left, &mut work).await {
            Err(_) if started.elapsed() < limit => {}
            result => return result,
        }
    }
}

pub async fn sleep(duration: Duration) {
    let _ = timeout(duration, std::future::pending::<()>()).await;
}

pub async fn sleep_until(deadline: Instant) {
    sleep(deadline.0.saturating_duration_since(Instant::now().0)).await;
}
