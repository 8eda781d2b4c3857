//! Deletes the state of an extension that has been removed.

use tenon_host::internal::stored_states;
use tenon_model::project::Scope;
use tenon_model::{Diagnostic, ExtensionId};

use crate::Manager;

impl Manager {
    /// Spares the state that the same id still uses, through another project or the user's scope. Gives how many states
    /// were deleted, and how many were spared.
    pub async fn purge(&self, id: &ExtensionId) -> Result<(usize, usize), Diagnostic> {
        let home = self.runtime.home();
        let users = home.projects_with(id)?;
        let is_everywhere = users.contains(&tenon_package::Project::of_user(home).identity);
        let mut spaces = home.spaces()?;
        spaces.retain(|(workspace, _)| self.project.scope == Scope::User || workspace == self.workspace());
        let spaces = spaces.into_iter().map(|(workspace, space)| (is_everywhere || users.contains(&workspace), space));
        let (spared, unused): (Vec<_>, Vec<_>) =
            spaces.chain([(!users.is_empty(), home.user_space())]).partition(|it| it.0);
        let [spared, unused] = [spared, unused].map(|spaces| stored_states(id, spaces.into_iter().map(|it| it.1)));
        for state in &unused {
            state.purge().await?;
        }
        let data = home.program_data(self.workspace(), id, Scope::Project);
        let has_data = data.exists() && !is_everywhere && !users.iter().any(|it| it == self.workspace());
        if has_data {
            std::fs::remove_dir_all(&data).map_err(|error| Diagnostic::io("remove", &data, &error))?;
        }
        Ok((unused.len() + usize::from(has_data), spared.len()))
    }

    /// Whether it has state in this workspace, or for all of the user's.
    pub fn has_state(&self, id: &ExtensionId) -> Result<bool, Diagnostic> {
        let home = self.runtime.home();
        Ok(!stored_states(id, home.existing_space_of(self.workspace())?.into_iter().chain([home.user_space()]))
            .is_empty())
    }
}
