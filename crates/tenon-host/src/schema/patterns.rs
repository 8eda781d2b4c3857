//! A schema's regular expressions. What one costs cannot be read off it, so each is compiled and tried on the clock.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternCache, Validator};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::Diagnostic;
use tenon_model::limits::KIB;

use super::cost::too_costly;
use super::issue;
use super::outline::Outline;

pub(super) struct Patterns(HashMap<String, Arc<Pattern>>);

struct Pattern {
    /// For this pattern alone.
    validator: Validator,
    /// Held during a long match. One that was given up on runs on, and no second thread is to be lost to it.
    turn: Mutex<()>,
}

/// For all of a schema's patterns together: to compile, and to match one value.
const MOST_TIME: Duration = Duration::from_secs(2);
const LONGEST: usize = 4 * KIB;
/// Up to here the limit on backtracking bounds a match. Beyond it, each step back can scan too much.
const SHORT_TEXT: usize = 256;

impl Patterns {
    /// Leaves them in `cache`, so that the whole schema's validator need not compile them again.
    pub(super) fn compile(outline: &Outline, cache: &PatternCache) -> Result<Self, String> {
        let (start, mut validators) = (Instant::now(), HashMap::new());
        for pattern in outline.parts.iter().flat_map(|part| part.pattern.iter().chain(&part.key_patterns)) {
            if validators.contains_key(pattern) {
                continue;
            }
            if pattern.len() > LONGEST {
                return Err(format!("a pattern is over the limit of {LONGEST} bytes"));
            }
            if start.elapsed() > MOST_TIME {
                return Err(format!("compiling its patterns is over the limit of {MOST_TIME:?}"));
            }
            let validator =
                jsonschema::options().with_pattern_cache(cache.clone()).build(&json!({ "pattern": pattern }));
            let validator = validator.map_err(|error| issue(&error))?;
            validators.insert(pattern.clone(), Arc::new(Pattern { validator, turn: Mutex::new(()) }));
        }
        Ok(Self(validators))
    }

    /// Matches for the sake of the time that it takes, which is added to `spent`.
    pub(super) fn rehearse(&self, pattern: &str, text: &str, spent: &mut Duration) -> Result<(), Diagnostic> {
        let Some(compiled) = self.0.get(pattern) else { return Ok(()) };
        let start = Instant::now();
        let ends = match text.len() {
            ..=SHORT_TEXT => Some(compiled.ends(&text.into())),
            _ => compiled.clone().ends_within(text.into(), MOST_TIME.saturating_sub(*spent)),
        };
        *spent += start.elapsed();
        match ends.filter(|_| *spent <= MOST_TIME) {
            Some(true) => Ok(()),
            // After a match that the engine gave up on, the validator would go over the whole value again, many times.
            Some(false) => Err(too_costly(format!("backtracking, in the pattern {pattern:?}"))),
            None => Err(too_costly(format!("{MOST_TIME:?} for patterns"))),
        }
    }
}

impl Pattern {
    /// Whether the engine comes to a verdict.
    fn ends(&self, text: &Value) -> bool {
        self.validator.validate(text).err().is_none_or(|it| matches!(it.kind(), ValidationErrorKind::Pattern { .. }))
    }

    /// A match cannot be stopped, but one on another thread can be left behind.
    fn ends_within(self: Arc<Self>, text: Value, limit: Duration) -> Option<bool> {
        let (sender, verdict) = mpsc::channel();
        let attempt = move || self.turn.try_lock_for(limit).map(|_turn| sender.send(self.ends(&text)));
        std::thread::Builder::new().spawn(attempt).ok()?;
        verdict.recv_timeout(limit).ok()
    }
}
