//! Holds values to JSON Schemas. Agents drop keywords on the way to a model, so the host applies them all.

mod cost;
mod defaults;
mod outline;
mod patterns;

use std::sync::OnceLock;

use jsonschema::{PatternCache, ValidationError, Validator};
use serde_json::Value;
use tenon_model::limits::NESTING;
use tenon_model::protocol::Checked;
use tenon_model::{Code, Diagnostic};

use self::outline::Outline;
use self::patterns::Patterns;

/// Compiled on first use, so that listing tools costs nothing.
pub(crate) struct Schema {
    json: Value,
    compiled: OnceLock<Result<Compiled, String>>,
}

struct Compiled {
    validator: Validator,
    outline: Outline,
    patterns: Patterns,
}

const TYPES: &str = "string, number, integer, boolean, array, object and null";
const MOST_ISSUES: usize = 10;
const LONGEST_QUOTE: usize = 80;
/// The validator gathers every fault before it gives the first, and each takes memory.
const MOST_STEPS_TO_EXPLAIN: usize = 250_000;

impl Schema {
    pub(crate) fn new(json: Value) -> Self {
        Self { json, compiled: OnceLock::new() }
    }

    /// Why this is no JSON Schema that values can be held to, if it is not.
    pub(crate) fn flaw(&self) -> Option<&str> {
        self.compiled().err()
    }

    /// Fills in defaults, and checks the result.
    pub(crate) fn admit(&self, what: Checked, mut value: Value) -> Result<Value, Diagnostic> {
        check_nesting(&value)?;
        let compiled = self.usable()?;
        let mut steps = compiled.estimate(&value)?;
        if defaults::fill(&self.json, &mut value)? {
            steps = compiled.estimate(&value)?;
        }
        compiled.judge(what, &value, steps).map(|()| value)
    }

    pub(crate) fn check(&self, what: Checked, value: &Value) -> Result<(), Diagnostic> {
        let compiled = self.usable()?;
        compiled.judge(what, value, compiled.estimate(value)?)
    }

    fn usable(&self) -> Result<&Compiled, Diagnostic> {
        self.compiled().map_err(|flaw| Diagnostic::error(Code::Schema, flaw).help("run `tenon check`"))
    }

    fn compiled(&self) -> Result<&Compiled, &str> {
        self.compiled.get_or_init(|| Compiled::new(&self.json)).as_ref().map_err(String::as_str)
    }
}

impl Compiled {
    fn new(json: &Value) -> Result<Self, String> {
        check_nesting(json).map_err(|problem| problem.message)?;
        let (outline, cache) = (Outline::of(json)?, PatternCache::new());
        let patterns = Patterns::compile(&outline, &cache)?;
        let validator = jsonschema::options()
            .with_pattern_cache(cache)
            .should_validate_formats(true)
            // The RFC's grammar refuses much that every browser, and `URL` in a worker, takes.
            .with_format("uri", |text: &str| url::Url::parse(text).is_ok())
            .build(json)
            .map_err(|error| match error.instance_path().as_str().ends_with("/type") {
                true => format!("{} is no type: there are {TYPES}", error.instance()),
                false => issue(&error),
            })?;
        Ok(Self { validator, outline, patterns })
    }

    fn estimate(&self, value: &Value) -> Result<usize, Diagnostic> {
        cost::estimate(&self.outline, &self.patterns, value)
    }

    fn judge(&self, what: Checked, value: &Value, steps: usize) -> Result<(), Diagnostic> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let issues = match steps {
            ..=MOST_STEPS_TO_EXPLAIN => {
                self.validator.iter_errors(value).take(MOST_ISSUES + 1).map(|it| issue(&it)).collect()
            }
            _ => vec!["it does not fit the schema, and finding where would take too long".to_owned()],
        };
        Err(misfit(what, &issues))
    }
}

/// The refusal of a value that does not fit. Each issue reads `path: message`.
pub(crate) fn misfit(what: Checked, issues: &[String]) -> Diagnostic {
    let (code, subject, help) = match what {
        Checked::Input => (Code::InvalidInput, "input", "mend the input, and call again"),
        Checked::Output => (Code::InvalidOutput, "output", "mend the handler, or its `output` schema"),
        Checked::Row => (Code::InvalidRow, "row", "mend the row, or its collection's schema"),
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
