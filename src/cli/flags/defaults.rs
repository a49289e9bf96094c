//! Puts a setting's default into its flag's help, so that the default is written only in `config/settings.rs`.

use clap::ValueEnum;

use crate::config::{FollowUpMode, Seconds, Settings};
use crate::engine::containment::ContainmentMode;

/// A value as one would type it after a flag.
pub trait AsTyped {
    fn as_typed(&self) -> String;
}

pub fn with_default<T: AsTyped>(help: &str, setting: fn(Settings) -> T) -> String {
    let default = setting(Settings::default()).as_typed();
    format!("{help} [default: {default}]")
}

impl AsTyped for usize {
    fn as_typed(&self) -> String {
        self.to_string()
    }
}

impl AsTyped for u32 {
    fn as_typed(&self) -> String {
        self.to_string()
    }
}

impl AsTyped for Seconds {
    /// A bare number means seconds.
    fn as_typed(&self) -> String {
        self.to_string().trim_end_matches('s').to_owned()
    }
}

impl<T: AsTyped> AsTyped for Vec<T> {
    fn as_typed(&self) -> String {
        let values: Vec<String> = self.iter().map(T::as_typed).collect();
        values.join(" ")
    }
}

impl AsTyped for FollowUpMode {
    fn as_typed(&self) -> String {
        name_of(self)
    }
}

impl AsTyped for ContainmentMode {
    fn as_typed(&self) -> String {
        name_of(self)
    }
}

fn name_of(choice: &impl ValueEnum) -> String {
    let value = choice.to_possible_value();
    value
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}
