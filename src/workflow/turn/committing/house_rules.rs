//! What a project expects of each commit: its kind of message, a sign-off, and its hooks.

use anyhow::Result;

use super::hooks::Hooks;
use crate::engine::Call;
use crate::engine::commit_message::{CommitMessage, are_signed_off};
use crate::git::Identity;
use crate::text::{clip, one_line};
use crate::workflow::session::Session;
use crate::workflow::session::scope::base_of;

/// How many commits show a project's habits.
const RECENT: usize = 10;

#[derive(Default)]
pub struct HouseRules {
    /// The subjects of the latest commits, one on each line.
    pub recent_subjects: String,
    /// The user's name and address, if commits are signed off.
    signer: Option<String>,
    names_the_agent: bool,
    pub(super) hooks: Hooks,
}

impl HouseRules {
    pub async fn read(session: &mut Session, identity: &Identity) -> Result<Self> {
        let mirror = &session.common().mirror;
        let head = session.head();
        let read = async |base| {
            let texts = mirror.messages(head, base, RECENT).await?;
            anyhow::Ok(
                texts
                    .iter()
                    .map(|text| CommitMessage::read(text))
                    .collect::<Vec<_>>(),
            )
        };
        let (recent, on_branch) =
            tokio::try_join!(read(None), read(Some(base_of(session.subject()))))?;
        // A branch that has no commit yet follows the branch that it starts from.
        let examples = if on_branch.is_empty() {
            &recent
        } else {
            &on_branch
        };
        let mut signer = None;
        if identity.signs_off() || are_signed_off(examples) {
            signer = Some(identity.committer().await?);
        }
        let subjects: Vec<String> = recent
            .iter()
            .map(|message| clip(message.subject(), 120))
            .collect();
        Ok(Self {
            recent_subjects: session.secrets().scrub(&subjects.join("\n")),
            signer,
            names_the_agent: session.settings().agent_trailer,
            hooks: Hooks::find(session).await?,
        })
    }

    pub(super) fn add_trailers(&self, message: &mut CommitMessage, call: &Call) {
        if self.names_the_agent {
            let model = call
                .model
                .as_ref()
                .map(|model| format!(" ({})", one_line(model)));
            message.add_trailers([format!(
                "Assisted-by: {}{}",
                call.seat,
                model.unwrap_or_default()
            )]);
        }
        message.add_trailers(
            self.signer
                .iter()
                .map(|signer| format!("Signed-off-by: {signer}")),
        );
    }
}
