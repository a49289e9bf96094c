//! A set that counts its members.

use std::collections::HashMap;
use std::hash::Hash;

pub struct Tally<T>(HashMap<T, usize>);

impl<T: Hash + Eq> Tally<T> {
    pub fn of(members: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        for member in members {
            *counts.entry(member).or_default() += 1;
        }
        Self(counts)
    }

    /// Takes one such member out. False if none is left.
    pub fn take(&mut self, member: T) -> bool {
        match self.0.get_mut(&member) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
    }
}
