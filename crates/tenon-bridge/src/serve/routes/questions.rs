//! Approvals, and extensions' questions.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answered, Done};
use crate::serve::desk::{Answer, Question};
use crate::serve::gate::Visit;
use crate::serve::wire::Sent;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only this session's.
    session: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct OfQuestion {
    question: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Questions {
    questions: Vec<Question>,
}

/// List what waits for a person's answer
#[utoipa::path(
    get, path = "/v1/questions", params(Filter),
    responses((status = 200, description = "The open questions, oldest first", body = Questions)),
)]
pub(super) async fn list_questions(
    Extension(visit): Extension<Visit>,
    Query(filter): Query<Filter>,
) -> Answered<Questions> {
    Ok(Json(Questions { questions: visit.tenant.desk.questions(filter.session.as_deref()).await? }))
}

/// Answer a question
#[utoipa::path(
    post, path = "/v1/questions/{question}/answer", params(OfQuestion), request_body = Answer,
    responses((status = 200, description = "The answer is stored", body = Done)),
)]
pub(super) async fn answer_question(
    Extension(visit): Extension<Visit>,
    Path(OfQuestion { question }): Path<OfQuestion>,
    Sent(answer): Sent<Answer>,
) -> Answered<Done> {
    visit.tenant.desk.answer(&question, answer).await?;
    Ok(Json(Done { ok: true }))
}
