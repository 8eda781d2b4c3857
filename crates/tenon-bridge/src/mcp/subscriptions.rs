//! Tells clients of changes: on their connection after `initialize`, and else on a `subscriptions/listen` request.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, SubscriptionFilter, ToolListChangedNotification,
};
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer};
use tenon_model::limits::{LISTENERS, WATCHED_RESOURCES};
use tenon_model::{Code, Diagnostic};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::changes::Seen;
use super::resources::Address;
use super::{Server, invalid};

/// Changes that come faster than they are taken count as one.
type Notifications = BoxStream<'static, ServerNotification>;

/// One connection's. They end with it.
#[derive(Default)]
pub(super) struct Subscriptions {
    lists: OnceLock<DropGuard>,
    by_uri: Mutex<HashMap<String, DropGuard>>,
}

impl Subscriptions {
    pub(super) fn follow_lists(&self, server: &Arc<Server>, peer: Peer<RoleServer>) {
        self.lists.get_or_init(|| {
            let all =
                SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed();
            forward(server, stream::select_all(server.list_changes(&all.build())).boxed(), peer)
        });
    }

    pub(super) async fn subscribe(
        &self,
        server: &Arc<Server>,
        uri: String,
        peer: Peer<RoleServer>,
    ) -> Result<(), ErrorData> {
        let host = server.live.current().await;
        let address = server.locate(&host, &uri)?;
        let updates = server.updates(&address, &uri)?;
        // Every change after the answer is to be told, so what it changes from has to be known by then.
        let _ = server.read_projection(&host, &address).await;
        let mut by_uri = self.by_uri.lock();
        // One resource has many spellings.
        if by_uri.len() >= WATCHED_RESOURCES && !by_uri.contains_key(&uri) {
            return Err(too_many("subscribed resources", WATCHED_RESOURCES));
        }
        by_uri.insert(uri, forward(server, updates, peer));
        Ok(())
    }

    pub(super) fn unsubscribe(&self, uri: &str) {
        self.by_uri.lock().remove(uri);
    }
}

impl Server {
    /// The acknowledgement tells the client which of its URIs were left out.
    pub(super) fn accept(&self, requested: &SubscriptionFilter) -> SubscriptionFilter {
        let (host, mut accepted, mut seen) = (self.live.latest(), requested.clone(), HashSet::new());
        if let Some(uris) = &mut accepted.resource_subscriptions {
            uris.retain(|uri| {
                seen.len() < WATCHED_RESOURCES && self.locate(&host, uri).is_ok() && seen.insert(uri.clone())
            });
        }
        accepted
    }

    pub(super) async fn listen(self: &Arc<Self>, context: &SubscriptionContext) -> Result<(), ErrorData> {
        let _place = self.listeners.try_acquire().map_err(|_| too_many("open subscriptions", LISTENERS))?;
        let (host, mut all) = (self.live.latest(), self.list_changes(context.accepted()));
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            all.push(self.updates(&self.locate(&host, uri)?, uri)?);
        }
        let mut notifications = stream::select_all(all).chain(stream::pending());
        let send = async {
            while let Some(notification) = notifications.next().await
                && context.sink().send(notification).await.is_ok()
            {}
        };
        tokio::select! {
            () = send => {}
            () = context.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }

    fn list_changes(self: &Arc<Self>, wanted: &SubscriptionFilter) -> Vec<Notifications> {
        let changes = &self.changes;
        let lists = [
            (wanted.tools_list_changed, told(&changes.tools, ToolListChangedNotification::default().into())),
            (wanted.prompts_list_changed, told(&changes.prompts, PromptListChangedNotification::default().into())),
            (
                wanted.resources_list_changed,
                told(&changes.resources, ResourceListChangedNotification::default().into()),
            ),
        ];
        let lists: Vec<_> = lists.into_iter().filter_map(|(is_wanted, list)| is_wanted?.then_some(list)).collect();
        if !lists.is_empty() {
            self.follow_lists();
        }
        lists
    }

    fn updates(self: &Arc<Self>, address: &Address, uri: &str) -> Result<Notifications, ErrorData> {
        let watched = self.watch(address).map_err(invalid)?;
        let updated = ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri));
        let updates = told(&watched.seen, updated.into());
        Ok(updates.inspect(move |_| _ = &watched).boxed())
    }
}

fn told<T: Clone + PartialEq + Send + Sync + 'static>(
    seen: &Seen<T>,
    notification: ServerNotification,
) -> Notifications {
    let next = |(mut seen, notification): (tokio::sync::watch::Receiver<_>, ServerNotification)| async move {
        seen.changed().await.ok().map(|()| (notification.clone(), (seen, notification)))
    };
    stream::unfold((seen.subscribe(), notification), next).boxed()
}

fn forward(server: &Server, mut notifications: Notifications, peer: Peer<RoleServer>) -> DropGuard {
    let stop = CancellationToken::new();
    server.spawn(&stop, async move {
        while let Some(notification) = notifications.next().await {
            let _ = peer.send_notification(notification).await;
        }
    });
    stop.drop_guard()
}

fn too_many(what: &str, limit: usize) -> ErrorData {
    invalid(Diagnostic::error(Code::Limit, format!("{what} are over the limit of {limit}")).help("end some of them"))
}
