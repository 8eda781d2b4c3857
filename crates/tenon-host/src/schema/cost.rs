//! Works out what it can cost to hold a value to a schema, before that is tried.
//!
//! The validator runs in the host and cannot be stopped, and an extension chooses both its schemas and its results.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tenon_model::{Code, Diagnostic};

use super::outline::{Outline, Part, address, inside};
use super::patterns::Patterns;

const MOST_STEPS: usize = 4_000_000;
/// The validator recurses, perhaps on a thread with a small stack.
const DEEPEST: usize = 384;
/// How many entries of a list are gone through in the time of one step, and how many bytes in that of one entry.
const PER_STEP: usize = 16;

/// Refuses what would take too long to judge. Otherwise gives the most steps that listing all faults can take: that
/// can be far more, since the validator remembers a definition's verdict on a value, and not its faults.
pub(super) fn estimate(outline: &Outline, patterns: &Patterns, value: &Value) -> Result<usize, Diagnostic> {
    let mut walk = Walk { outline, patterns, steps: 0, matching: Duration::ZERO, known: HashMap::new() };
    walk.visit(0, Subject::Value(value), 0).map(|cost| cost.steps)
}

struct Walk<'a> {
    outline: &'a Outline,
    patterns: &'a Patterns,
    steps: usize,
    matching: Duration,
    known: HashMap<(usize, usize), Cost>,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Value(&'a Value),
    Key(&'a str),
}

#[derive(Clone, Copy)]
struct Cost {
    steps: usize,
    height: usize,
}

impl Walk<'_> {
    fn visit(&mut self, place: usize, subject: Subject<'_>, depth: usize) -> Result<Cost, Diagnostic> {
        let part = &self.outline.parts[place];
        // Keys are not remembered: the validator makes a new value of one each time.
        let memo = match subject {
            Subject::Value(value) if part.is_shared => Some((place, address(value))),
            _ => None,
        };
        let known = memo.and_then(|memo| self.known.get(&memo).copied());
        let own = if known.is_some() { 1 } else { self.outline.repeats * subject.steps_for(part) };
        self.steps += own;
        if self.steps > MOST_STEPS {
            return Err(too_costly(format!("{MOST_STEPS} steps")));
        }
        if depth + known.map_or(0, |cost| cost.height) > DEEPEST {
            return Err(too_costly(format!("{DEEPEST} subschemas inside each other")));
        }
        if let Some(cost) = known {
            return Ok(cost);
        }

        let mut cost = Cost { steps: own, height: 0 };
        let mut descend = |walk: &mut Self, place: &usize, subject: Subject<'_>| {
            let inner = walk.visit(*place, subject, depth + 1)?;
            cost = Cost { steps: cost.steps.saturating_add(inner.steps), height: cost.height.max(inner.height + 1) };
            Ok::<(), Diagnostic>(())
        };
        part.beside.iter().try_for_each(|it| descend(self, it, subject))?;
        if let Some((pattern, text)) = part.pattern.as_ref().zip(subject.text()) {
            self.patterns.rehearse(pattern, text, &mut self.matching)?;
        }
        match subject {
            Subject::Value(Value::Object(fields)) => {
                for (key, field) in fields {
                    part.key_patterns.iter().try_for_each(|it| self.patterns.rehearse(it, key, &mut self.matching))?;
                    part.for_keys.iter().try_for_each(|it| descend(self, it, Subject::Key(key)))?;
                    let mut applying = part.by_name.get(key).into_iter().chain(&part.for_fields);
                    applying.try_for_each(|it| descend(self, it, Subject::Value(field)))?;
                }
            }
            Subject::Value(Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    let mut applying = part.by_index.get(index).into_iter().chain(&part.for_items);
                    applying.try_for_each(|it| descend(self, it, Subject::Value(item)))?;
                }
            }
            _ => {}
        }
        self.known.extend(memo.map(|memo| (memo, cost)));
        Ok(cost)
    }
}

impl<'a> Subject<'a> {
    fn text(self) -> Option<&'a str> {
        match self {
            Self::Value(value) => value.as_str(),
            Self::Key(key) => Some(key),
        }
    }

    /// What the part's own keywords cost.
    fn steps_for(self, part: &Part) -> usize {
        let entries = match self {
            Self::Value(value @ Value::Array(_)) if part.compares_items => return whole_size(value),
            Self::Value(Value::Array(items)) => items.len(),
            Self::Value(Value::Object(fields)) => fields.len(),
            _ => self.text().map_or(0, |text| text.len() / PER_STEP),
        };
        1 + (part.listed + entries) / PER_STEP
    }
}

fn whole_size(value: &Value) -> usize {
    1 + value.as_str().map_or(0, |text| text.len() / PER_STEP) + inside(value).map(whole_size).sum::<usize>()
}

pub(super) fn too_costly(limit: String) -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("checking this value against its schema is over the limit of {limit}"))
        .help("make the value smaller, or the schema simpler")
}
