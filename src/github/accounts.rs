//! Who is logged in, and who may write to a repository.

use serde::{Deserialize, Serialize};

use super::wire::{Actor, InRepository, Permission, RepoVariables};
use super::{ApiError, Client, RepoName};

const VIEWER: &str = "query { viewer { login } }";
const VIEWER_PERMISSION: &str = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { viewerPermission } }";

#[derive(Serialize)]
struct NoVariables {}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ViewerReply {
    viewer: Actor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ViewerRights {
    viewer_permission: Option<Permission>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Collaborator {
    permission: Permission,
}

impl Client {
    pub async fn viewer(&self) -> Result<String, ApiError> {
        let data: ViewerReply = self.graphql(VIEWER, NoVariables {}).await?;
        Ok(data.viewer.login().unwrap_or_default())
    }

    /// `None` for an app, whose rights GitHub does not report.
    pub async fn viewer_can_write(&self, repo: &RepoName) -> Result<Option<bool>, ApiError> {
        let data: InRepository<ViewerRights> = self
            .graphql(VIEWER_PERMISSION, RepoVariables::new(repo))
            .await?;
        Ok(data.repository.viewer_permission.map(Permission::can_write))
    }

    /// `None` if our own token may not ask.
    pub async fn has_write_access(
        &self,
        repo: &RepoName,
        login: &str,
    ) -> Result<Option<bool>, ApiError> {
        let login: String = url::form_urlencoded::byte_serialize(login.as_bytes()).collect();
        let path = format!("repos/{repo}/collaborators/{login}/permission");
        match self.get::<Collaborator>(&path).await {
            Ok(collaborator) => Ok(Some(collaborator.permission.can_write())),
            Err(error) if error.is_not_found() => Ok(Some(false)),
            Err(ApiError::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
