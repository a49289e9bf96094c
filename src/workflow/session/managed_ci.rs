//! Managed CI: a label holds a pull request's workflow back, and we start it once, on the approved head.

use anyhow::Result;
use serde_json::json;

use crate::engine::Sha;
use crate::engine::ci::MANAGED_STATUS;
use crate::error::{failure, usage};
use crate::text::{decode_file, digest, list};
use crate::workflow::targets::{Conversation, PullRequest, Target, TargetCommon};

const WORKFLOW: &str = "ci.yml";
pub const LABEL: &str = "agent-loop-managed";

/// The text of the base's workflow, if it and the settings are fit for managed CI.
pub async fn workflow(common: &TargetCommon) -> Result<String> {
    if common.settings.managed_ci_trusted_actor.is_none() {
        let hint = "pass --managed-ci-trusted-actor, as in 'github-actions[bot]'";
        return Err(usage(
            "managed CI needs to know whose status to believe",
            hint,
        ));
    }
    let path = format!(".github/workflows/{WORKFLOW}");
    let bytes = common.mirror.file(&common.base_tip, &path).await?;
    let text = decode_file(&bytes.unwrap_or_default());
    let needed = [LABEL, MANAGED_STATUS, "expected_head_sha"];
    let missing = list(needed.into_iter().filter(|word| !text.contains(word)));
    if !missing.is_empty() {
        return Err(failure(
            format!("{path} on the base is not set up for managed CI: it lacks {missing}"),
            "start from docs/samples/managed-ci.yml, or leave --managed-ci out",
        ));
    }
    Ok(text)
}

pub async fn was_dispatched(conversation: &Conversation, head: &Sha) -> Result<bool> {
    Ok(conversation
        .client
        .was_dispatched(&conversation.thread, WORKFLOW, head)
        .await?)
}

/// Does nothing in a run without managed CI, which may find this effect left by an earlier run.
pub(super) async fn add_label(target: &Target) -> Result<()> {
    let Some(pull) = managed_pull(target) else {
        return Ok(());
    };
    let Conversation { client, thread, .. } = &pull.conversation;
    Ok(client.add_label(thread, LABEL).await?)
}

/// Does nothing in a run without managed CI.
pub(super) async fn dispatch(target: &Target, head: &Sha) -> Result<()> {
    let Some(pull) = managed_pull(target) else {
        return Ok(());
    };
    let Conversation { client, thread, .. } = &pull.conversation;
    let mut inputs = json!({"pr_number": thread.number.to_string(), "expected_head_sha": head});
    if workflow(&pull.common)
        .await?
        .contains("AGENT_LOOP_MANAGED_CI_V2")
    {
        inputs["protocol_version"] = "2".into();
        inputs["managed_nonce"] = digest(&[head.as_str()]).into();
    }
    Ok(client
        .dispatch(thread, WORKFLOW, pull.branch()?, &inputs)
        .await?)
}

fn managed_pull(target: &Target) -> Option<&PullRequest> {
    target.pull().filter(|pull| pull.common.settings.managed_ci)
}
