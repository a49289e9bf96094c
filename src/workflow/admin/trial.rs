//! Tries a gate that was just set up, in the kind of checkout that a run would give it.

use anyhow::Result;

use crate::config::{CheckSpec, FILE_NAME, Layer};
use crate::gate::{GateOutcome, Revision, Runner};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::session::Session;
use crate::workflow::targets::{LocalRange, TargetName};
use crate::workflow::turn::gate_env::GateEnv;

/// Runs the gate of the settings in `text` on a copy of the working tree. The set-up's result comes first.
pub async fn try_gate(
    env: &CommandEnv,
    text: &str,
    watch: &dyn Fn(&CheckSpec, &[u8]),
) -> Result<GateOutcome> {
    let mut env = env.clone();
    let gate = Layer::from_file(FILE_NAME, text.as_bytes())?.whole_gate();
    env.stronger.insert(0, gate);
    let working_tree = TargetName::Local(LocalRange::typed(None, true));
    let mut session = Session::open(env, &working_tree, Intent::Read).await?;
    let gate_env = GateEnv::prepare(&mut session).await?;
    let logs = tempfile::tempdir()?;
    let runner = Runner {
        settings: session.settings(),
        secrets: &gate_env.secrets,
        logs: logs.path(),
        runtimes: Some(&gate_env.runtimes),
        isolation: None,
        note: &|text| session.env().note(text),
        watch,
    };
    let revision = Revision {
        commit: session.head(),
        base_tip: &session.common().base_tip,
    };
    gate_env.checkouts.try_gate(runner, revision).await
}
