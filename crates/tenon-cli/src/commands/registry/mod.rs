//! The commands that publish to a registry, search one, or run one.

mod operate;
mod publish;
mod search;

use tenon_host::Workers;
use tenon_model::{Code, Diagnostic, Problems};
use tenon_package::registry::Registry;

use super::project;
use crate::arguments::{Chosen, Operating, Publishing};
use crate::output::Reply;
use crate::surroundings::Surroundings;

pub(super) async fn run(command: &Publishing, workers: Workers) -> Result<Reply, Problems> {
    match command {
        Publishing::Publish(publish) => publish::publish(publish, Surroundings::find(workers)?).await,
        Publishing::Yank(yank) => publish::yank(yank, &Surroundings::find(workers)?).await,
        Publishing::Search(search) => search::run(search, &Surroundings::find(workers)?).await,
        Publishing::Registry(Operating::Serve(serve)) => Ok(operate::serve(serve, Surroundings::find(workers)?).await?),
        Publishing::Registry(Operating::Token(token)) => Ok(operate::token(token).await?),
        Publishing::Registry(Operating::Gate { orders }) => Ok(operate::gate(orders, workers).await?),
    }
}

impl Chosen {
    fn find(&self, surroundings: &Surroundings) -> Result<Option<Registry>, Problems> {
        project::registry(surroundings, self.typed.as_deref())
    }

    fn require(&self, surroundings: &Surroundings) -> Result<Registry, Problems> {
        self.find(surroundings)?.ok_or_else(|| {
            let problem = Diagnostic::error(Code::Registry, "no registry is set");
            problem.help("name one with --registry, as `registry` in tenon.toml, or in TENON_REGISTRY").into()
        })
    }
}
