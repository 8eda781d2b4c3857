//! The forms that a client is asked to put to its user, and what their answers mean.

use rmcp::model::{
    ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, ElicitationSchemaBuilder, EnumSchema,
};
use serde_json::Value;
use tenon_model::ExtensionId;
use tenon_model::text::for_terminal;

const ALLOW: &str = "allow";
const ANSWER: &str = "answer";

/// It has a field, so that a client which accepts every form unseen has still allowed nothing.
pub(super) fn confirmation(question: &str) -> ElicitRequestParams {
    let fields = ElicitationSchema::builder().required_bool_with(ALLOW, |it| it.title("Allow it").with_default(false));
    form(question.trim_end(), fields)
}

pub(super) fn is_confirmed(result: &ElicitResult) -> bool {
    field(result, ALLOW) == Some(&Value::Bool(true))
}

/// Every line has the extension's id before it, so that none can pass for Tenon's own.
pub(super) fn question(asker: &ExtensionId, question: &str, choices: &[String]) -> ElicitRequestParams {
    let fields = match choices {
        [] => ElicitationSchema::builder().required_string_with(ANSWER, |it| it.title("Answer")),
        _ => {
            let shown = choices.iter().map(|choice| for_terminal(choice).into_owned()).collect();
            ElicitationSchema::builder()
                .required_enum_schema(ANSWER, EnumSchema::builder(shown).title("Answer").build())
        }
    };
    let lines: Vec<String> = question.split('\n').map(|line| format!("[{asker}] {line}")).collect();
    form(&lines.join("\n"), fields)
}

/// `None` for an answer that is empty, or is none of the choices.
pub(super) fn answer(result: &ElicitResult, choices: &[String]) -> Option<String> {
    let answer = field(result, ANSWER)?.as_str()?;
    match choices {
        [] => Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()),
        _ => choices.iter().find(|choice| for_terminal(choice) == answer).cloned(),
    }
}

fn form(message: &str, fields: ElicitationSchemaBuilder) -> ElicitRequestParams {
    let (message, requested_schema) = (for_terminal(message).into_owned(), fields.build_unchecked());
    ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }
}

fn field<'a>(result: &'a ElicitResult, name: &str) -> Option<&'a Value> {
    result.content.as_ref().filter(|_| result.action == ElicitationAction::Accept)?.get(name)
}
