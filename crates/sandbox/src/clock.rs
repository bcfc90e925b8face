//! The sandbox's time, in seconds since the epoch: real time plus every leap so far.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;

use crate::lock;

/// Nine minutes, the longest of AWS's waits, become a second.
const DEFAULT_SCALE: f64 = 0.002;
/// A scaled timeout must still leave real processes time to act.
const SHORTEST_PATIENCE: f64 = 15.0;

pub const MINUTE: f64 = 60.0;

pub struct Clock {
    scale: Mutex<f64>,
    /// When each leap was made, in real time, and how far it went.
    leaps: Mutex<Vec<(f64, f64)>>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { scale: Mutex::new(DEFAULT_SCALE), leaps: Mutex::default() }
    }
}

pub fn real_now() -> f64 {
    Timestamp::now().as_duration().as_secs_f64()
}

pub fn timestamp(moment: f64) -> Timestamp {
    Timestamp::from_millisecond((moment * 1000.0) as i64).unwrap_or(Timestamp::MAX)
}

impl Clock {
    pub fn now(&self) -> f64 {
        self.reading_at(real_now())
    }

    fn reading_at(&self, real: f64) -> f64 {
        real + lock(&self.leaps).iter().filter(|(at, _)| *at <= real).map(|(_, by)| by).sum::<f64>()
    }

    /// Leaps at the next whole second, so that a signature's date tells on which side it was made.
    pub async fn advance(&self, by: Duration) {
        let boundary = real_now().floor() + 1.0;
        lock(&self.leaps).push((boundary, by.as_secs_f64()));
        while real_now() < boundary {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// The age of a signature. Most clients sign with the real clock; some follow the `Date` header.
    pub fn age_of(&self, signed_at: f64) -> f64 {
        let follows_this_clock = signed_at > real_now() + 1.0;
        self.now() - if follows_this_clock { signed_at } else { self.reading_at(signed_at) }
    }

    pub fn scale(&self) -> f64 {
        *lock(&self.scale)
    }

    pub fn set_scale(&self, scale: f64) {
        *lock(&self.scale) = scale;
    }

    /// When work that takes AWS this long would end.
    pub fn after(&self, aws_seconds: f64) -> f64 {
        self.now() + aws_seconds * self.scale()
    }

    /// When AWS would give up waiting.
    pub fn timeout(&self, aws_seconds: f64) -> f64 {
        self.now() + (aws_seconds * self.scale()).max(SHORTEST_PATIENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leap_ages_only_earlier_signatures() {
        let (clock, leap) = (Clock::default(), real_now().floor() - 10.0);
        lock(&clock.leaps).push((leap, 1200.0));
        assert!(clock.age_of(leap - 1.0) > 1200.0);
        assert!(clock.age_of(leap) < 60.0);
        assert!(clock.age_of(clock.now()).abs() < 60.0);
    }
}
