//! Settings: what they are, and how their sources combine.

#[cfg(test)]
mod bot_samples;
mod bot_settings;
mod bots;
mod check_spec;
mod checks;
mod duration;
mod endpoints;
mod file;
mod follow_ups;
mod judge_mode;
mod layers;
mod merge_method;
mod on_quota;
pub mod preferences;
mod profile_file;
mod seat_spec;
mod settings;

pub use bot_settings::BotSettings;
pub use check_spec::CheckSpec;
pub use checks::{FORMAT_COMMAND, SETUP_COMMAND, TEST_COMMAND};
pub use duration::Seconds;
pub use follow_ups::FollowUpMode;
pub use judge_mode::JudgeMode;
pub use layers::{Layer, Layers};
pub use merge_method::MergeMethod;
pub use on_quota::OnQuota;
pub use profile_file::{CommandSetting, NamedAgents, ProfileFile, Suggestions};
pub use seat_spec::{ModelChoice, SeatSpec};
pub use settings::{
    AgentSettings, FILE_NAME, OPENAI, Settings, SettingsPatch, TEST_CEILING, key_variable,
};
