//! Holds values to JSON Schemas. Agents drop keywords on the way to a model, so the host applies them all.

mod defaults;

use std::sync::OnceLock;

use jsonschema::{ValidationError, Validator};
use serde_json::Value;
use tenon_model::limits::NESTING;
use tenon_model::protocol::Checked;
use tenon_model::{Code, Diagnostic};

/// Compiled on first use, so that listing tools costs nothing.
pub(crate) struct Schema {
    json: Value,
    validator: OnceLock<Result<Validator, String>>,
}

const MOST_ISSUES: usize = 10;
const LONGEST_QUOTE: usize = 80;

impl Schema {
    pub(crate) fn new(json: Value) -> Self {
        Self { json, validator: OnceLock::new() }
    }

    /// Why this is no JSON Schema that values can be held to, if it is not.
    pub(crate) fn flaw(&self) -> Option<&str> {
        self.validator().err()
    }

    /// Fills in defaults, and checks the result.
    pub(crate) fn admit(&self, what: Checked, mut value: Value) -> Result<Value, Diagnostic> {
        check_nesting(&value)?;
        defaults::fill(&self.json, &mut value);
        self.check(what, &value).map(|()| value)
    }

    pub(crate) fn check(&self, what: Checked, value: &Value) -> Result<(), Diagnostic> {
        let validator =
            self.validator().map_err(|flaw| Diagnostic::error(Code::Schema, flaw).help("run `tenon check`"))?;
        if validator.is_valid(value) {
            return Ok(());
        }
        let issues: Vec<String> = validator.iter_errors(value).take(MOST_ISSUES + 1).map(|it| issue(&it)).collect();
        Err(misfit(what, &issues))
    }

    fn validator(&self) -> Result<&Validator, &str> {
        let compile = || {
            check_nesting(&self.json).map_err(|problem| problem.message)?;
            jsonschema::options()
                .should_validate_formats(true)
                // The RFC's grammar refuses much that every browser, and `URL` in a worker, takes.
                .with_format("uri", |text: &str| url::Url::parse(text).is_ok())
                .build(&self.json)
                .map_err(|error| issue(&error))
        };
        self.validator.get_or_init(compile).as_ref().map_err(String::as_str)
    }
}

/// The refusal of a value that does not fit. Each issue reads `path: message`.
pub(crate) fn misfit(what: Checked, issues: &[String]) -> Diagnostic {
    let (code, subject, help) = match what {
        Checked::Input => (Code::InvalidInput, "input", "mend the input, and call again"),
        Checked::Output => (Code::InvalidOutput, "output", "mend the handler, or its `output` schema"),
        Checked::Config => (Code::Config, "config", "give the extension the configuration that its schema asks for"),
    };
    let more = if issues.len() > MOST_ISSUES { "; and more" } else { "" };
    let shown = issues[..issues.len().min(MOST_ISSUES)].join("; ");
    Diagnostic::error(code, format!("invalid {subject}: {shown}{more}")).help(help)
}

fn issue(error: &ValidationError<'_>) -> String {
    let is_short = error.instance().to_string().len() <= LONGEST_QUOTE;
    let message = if is_short { error.to_string() } else { error.masked_with("the value").to_string() };
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("{}: {message}", path.replace('/', ".")),
        None => message,
    }
}

fn check_nesting(value: &Value) -> Result<(), Diagnostic> {
    fn fits(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
            _ => true,
        }
    }
    fits(value, NESTING).then_some(()).ok_or_else(|| {
        Diagnostic::error(Code::Limit, format!("the JSON is nested over the limit of {NESTING} levels"))
            .help("flatten it")
    })
}
