//! A call under way, and all that passes between it and its client: progress, notices, questions and cancellation.

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolResult, ClientResult, ElicitRequest, InputRequiredResult, LoggingLevel, ProgressNotificationParam,
    RequestMetaObject, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use tenon_host::Caller;
use tenon_model::protocol::Progress;
use tenon_model::{Code, Diagnostic, ExtensionId};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::paused::Request;
use super::user::{Event, OpenQuestion, User};
use super::{Server, tools};

/// Progress and notices beyond this are dropped while the client is slow to read.
const BACKLOG: usize = 256;

/// The sender of one request.
pub(super) struct Client {
    context: RequestContext<RoleServer>,
    /// It takes no requests. A question is the answer to its own, which it then sends again.
    pub(super) is_stateless: bool,
    /// The least that it wants to hear of. `None` is nothing.
    log_level: Option<LoggingLevel>,
}

pub(super) struct Exchange {
    work: BoxFuture<'static, CallToolResult>,
    /// The work is a task of its own.
    is_detached: bool,
    /// It closes when the work ends.
    events: mpsc::Receiver<Event>,
    /// One that the client was sent, and has not answered.
    pub(super) question: Option<Box<OpenQuestion>>,
    cancel: CancellationToken,
    _cancel_on_drop: DropGuard,
}

pub(super) enum Answer {
    Complete(CallToolResult),
    InputRequired(InputRequiredResult),
}

impl Exchange {
    pub(super) fn begin<Work: Future<Output = CallToolResult> + Send + 'static>(
        server: &Arc<Server>,
        session: &str,
        called: Option<ExtensionId>,
        client: &Client,
        work: impl FnOnce(Caller, Arc<User>) -> Work,
    ) -> Self {
        // Not the request's own token, which fires as soon as a question has been sent as its answer.
        let cancel = CancellationToken::new();
        let (sender, events) = mpsc::channel(BACKLOG);
        let user = Arc::new(User { server: server.clone(), called, events: sender.clone() });
        let mut caller = Caller::new(session).cancelled_by(cancel.clone()).attended_by(user.clone());
        if client.is_stateless || client.meta().get_progress_token().is_some() {
            caller = caller.on_progress(move |progress| drop(sender.try_send(Event::Progress(progress))));
        }
        let (work, _cancel_on_drop) = (work(caller, user).boxed(), cancel.clone().drop_guard());
        Self { work, is_detached: false, events, question: None, cancel, _cancel_on_drop }
    }

    /// Goes on until there is a result, or a question that has to be the answer to `request`.
    pub(super) async fn carry_on(mut self, server: &Arc<Server>, request: Option<Request>, client: &Client) -> Answer {
        let work = async {
            let done = client.context.ct.run_until_cancelled(&mut self.work).await;
            Ok(match done {
                Some(result) => result,
                None => {
                    self.cancel.cancel();
                    (&mut self.work).await
                }
            })
        };
        // Both have to end, so every event is out before the result.
        match tokio::try_join!(biased; work, client.relay(self.question.take(), &mut self.events)) {
            Ok((result, ())) => Answer::Complete(result),
            Err(question) => Answer::InputRequired(Server::pause(server, request, self.detach(), question)),
        }
    }

    /// Keeps the work going between requests. Some other part of it may hold a lock, or have a deadline.
    fn detach(self) -> Self {
        if self.is_detached {
            return self;
        }
        let failed = |error: tokio::task::JoinError| Diagnostic::error(Code::Cancelled, error.to_string());
        let work = tokio::spawn(self.work)
            .map(move |joined| joined.unwrap_or_else(|error| tools::result(Err(failed(error)), false)));
        Self { work: work.boxed(), is_detached: true, ..self }
    }
}

impl Client {
    /// `log_level` is what the connection has set. A stateless request names its own.
    pub(super) fn new(context: RequestContext<RoleServer>, log_level: LoggingLevel) -> Self {
        let is_stateless = context.protocol_version().is_some_and(|version| !version.has_initialize());
        let log_level = if is_stateless { context.meta.log_level() } else { Some(log_level) };
        Self { context, is_stateless, log_level }
    }

    pub(super) fn meta(&self) -> &RequestMetaObject {
        &self.context.meta
    }

    /// Passes events on until there are no more. It stops at a question that cannot be sent as a request.
    async fn relay(
        &self,
        mut unanswered: Option<Box<OpenQuestion>>,
        events: &mut mpsc::Receiver<Event>,
    ) -> Result<(), Box<OpenQuestion>> {
        let (peer, mut reported) = (&self.context.peer, f64::NEG_INFINITY);
        loop {
            let event = match unanswered.take() {
                Some(question) => Some(Event::Question(question)),
                None => events.recv().await,
            };
            match event {
                None => return Ok(()),
                Some(Event::Progress(Progress { done, total, message })) => {
                    // The protocol has progress rise with every notification.
                    if let Some(token) = self.meta().get_progress_token().filter(|_| done > reported) {
                        reported = done;
                        let mut notification = ProgressNotificationParam::new(token, done);
                        (notification.total, notification.message) = (total, message);
                        let _ = Box::pin(peer.notify_progress(notification)).await;
                    }
                }
                Some(Event::Notice(notice)) => {
                    if self.log_level.is_some_and(|least| notice.level as u8 >= least as u8) {
                        let _ = Box::pin(peer.notify_logging_message(notice)).await;
                    }
                }
                Some(Event::Question(question)) if question.answer.is_closed() || !self.can_be_asked() => {}
                Some(Event::Question(question)) if self.is_stateless => return Err(question),
                Some(Event::Question(question)) => Box::pin(self.elicit(*question)).await,
            }
        }
    }

    fn can_be_asked(&self) -> bool {
        let elicitation = self.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        elicitation.is_some_and(|it| it.supports_form()) && !self.context.ct.is_cancelled()
    }

    async fn elicit(&self, OpenQuestion { form, mut answer, .. }: OpenQuestion) {
        let request = ServerRequest::ElicitRequest(ElicitRequest::new(form));
        let sent = self.context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let Ok(mut sent) = sent else { return };
        let response = tokio::select! {
            response = &mut sent.rx => Some(response),
            () = answer.closed() => None,
        };
        match response {
            Some(Ok(Ok(ClientResult::ElicitResult(result)))) => drop(answer.send(result)),
            Some(_) => {}
            // The form must not stay on the screen once nothing waits for it.
            None => drop(sent.cancel(Some("the call has ended".to_owned())).await),
        }
    }
}
