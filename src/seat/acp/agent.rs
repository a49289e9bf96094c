//! What is known of an agent beyond the protocol.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::permissions::Access;
use crate::config::ModelChoice;
use crate::seat::vendor::{CliCall, Invocation};

/// The files that some agent takes for its settings, plugins or instructions, as gitignore patterns. Agents read each
/// other's, and the protocol has no switch for them.
pub const HIDDEN_FILES: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "CONTEXT.md",
    "GEMINI.md",
    "QWEN.md",
    "/.env",
    "/.env.local",
    ".mcp.json",
    ".agent",
    ".agents",
    ".augment",
    ".claude",
    ".cline",
    ".clinerules",
    ".codex",
    ".copilot",
    ".cursor",
    ".cursorrules",
    ".factory",
    ".gemini",
    ".goose",
    ".goosehints",
    ".junie",
    ".kilo",
    ".kilocode",
    ".kimi",
    ".kiro",
    ".opencode",
    ".pi",
    ".qwen",
    ".vibe",
    "kilo.json*",
    "opencode.json*",
    "/.github/agents",
    "/.github/copilot*",
    "/.github/extensions",
    "/.github/hooks",
    "/.github/instructions",
    "/.github/lsp.json",
    "/.github/mcp.json",
    "/.github/skills",
    "/.vscode/mcp.json",
];

/// The variables by which such agents reach the larger providers. A `*` stands for any ending.
pub const PROVIDER_VARIABLES: &[&str] = &[
    "ANTHROPIC_*",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENAI_*",
    "OPENROUTER_API_KEY",
];

/// What one session of an agent is for.
pub struct Assignment<'a> {
    pub access: Access,
    pub model: &'a ModelChoice,
    pub workdir: &'a Path,
    /// How long the agent must let one shell command run.
    pub command_limit: Duration,
}

impl<'a> Assignment<'a> {
    pub(in crate::seat) fn of(call: &CliCall<'a>) -> Self {
        let access = if call.writes() && call.unrestricted {
            Access::Unrestricted
        } else if call.writes() {
            Access::Edit
        } else if call.searches() {
            Access::ReadAndSearch
        } else {
            Access::Read
        };
        Self {
            access,
            model: call.model,
            workdir: call.workdir,
            command_limit: call.command_limit,
        }
    }
}

pub struct Agent {
    /// The name of its program, and of its seat.
    pub name: &'static str,
    /// The arguments that make it speak the protocol.
    pub args: &'static [&'static str],
    /// On npm.
    pub package: &'static str,
    /// What the user types to log in.
    pub login_command: &'static str,
    /// Keeps it to the assignment. Left alone, agents ask for permission only where their own settings say so.
    pub(in crate::seat) confine: fn(&Assignment<'_>) -> Invocation,
    /// Set if it takes its model or effort on the command line, and not as an option of the session.
    pub(super) model_flag: Option<&'static str>,
    pub(super) effort_flag: Option<&'static str>,
    /// Names its model where the session does not.
    pub(super) model_variable: Option<&'static str>,
    /// The effort to choose, where a session would begin with another than the agent has in a terminal.
    pub(super) usual_effort: Option<&'static str>,
    /// The variables that set it up. A `*` stands for any ending.
    pub(in crate::seat) setting_variables: &'static [&'static str],
    /// A GitHub token in this variable is its own login, and is not taken from it.
    pub(in crate::seat) token_variable: Option<&'static str>,
    /// Finds the model's error in a line of stderr, for an agent that retries in silence.
    pub(super) error_in_log: Option<fn(&str) -> Option<&str>>,
    /// It sends its own notices and errors as if its model had said them.
    pub(super) sends_notices_as_text: bool,
    /// The tokens that it reports are those of a turn's last request.
    pub(super) counts_last_request_only: bool,
}

impl Agent {
    /// An agent of which only the protocol is known.
    pub(super) const PLAIN: Self = Self {
        name: "",
        args: &[],
        package: "",
        login_command: "",
        confine: |_| Invocation {
            // An agent that is built on claude would inline each `@path` of a diff, from anywhere on the machine.
            variables: vec![("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1".into())],
            ..Invocation::default()
        },
        model_flag: None,
        effort_flag: None,
        model_variable: None,
        usual_effort: None,
        setting_variables: &[],
        token_variable: None,
        error_in_log: None,
        sends_notices_as_text: false,
        counts_last_request_only: false,
    };

    pub(in crate::seat) fn command(&self) -> Vec<String> {
        let words = [&[self.name], self.args].concat();
        words.into_iter().map(Into::into).collect()
    }

    /// `own_args` are the user's, and replace the arguments that confine the agent.
    pub(in crate::seat) fn invocation(
        &self,
        assignment: &Assignment<'_>,
        own_args: &[String],
    ) -> Invocation {
        let mut invocation = (self.confine)(assignment);
        if !own_args.is_empty() {
            invocation.args = own_args.iter().map(Into::into).collect();
        }
        if let Some(flag) = self.model_flag {
            invocation.option(flag, assignment.model.model.as_ref());
        }
        if let Some(flag) = self.effort_flag {
            invocation.option(flag, assignment.model.effort.as_ref());
        }
        invocation
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Agent {}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
