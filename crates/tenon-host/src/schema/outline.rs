//! A schema as a graph: which of its parts can apply to a value, and which to what is inside that value.

use std::collections::HashMap;

use serde_json::Value;
use tenon_model::limits::NESTING;

pub(super) struct Outline {
    /// The root is the first.
    pub(super) parts: Vec<Part>,
    /// How many times the validator may go over one part, for the sake of `unevaluatedProperties` and its twin.
    pub(super) repeats: usize,
}

/// One subschema. It names others by their place in the outline.
#[derive(Default)]
pub(super) struct Part {
    /// Those that can apply to the same value.
    pub(super) beside: Vec<usize>,
    pub(super) by_name: HashMap<String, usize>,
    pub(super) by_index: Vec<usize>,
    /// Those that can apply to any field, any key, or any item.
    pub(super) for_fields: Vec<usize>,
    pub(super) for_keys: Vec<usize>,
    pub(super) for_items: Vec<usize>,
    pub(super) pattern: Option<String>,
    pub(super) key_patterns: Vec<String>,
    /// The length of the lists that its own keywords go through, such as `enum`.
    pub(super) listed: usize,
    /// Whether it reads all that is inside a value, to compare its items.
    pub(super) compares_items: bool,
    /// Whether a `$ref` leads here, so that it may be reached in many ways.
    pub(super) is_shared: bool,
}

const MOST_PARTS: usize = 10_000;
const MOST_REFERENCES: usize = 1_000;

impl Outline {
    /// Refuses a schema whose references cannot be followed to an end.
    pub(super) fn of(root: &Value) -> Result<Self, String> {
        let mut survey =
            Survey { root, found: vec![root], places: HashMap::from([(address(root), 0)]), targets: Vec::new() };
        let mut parts = Vec::new();
        while let Some(schema) = survey.found.get(parts.len()) {
            parts.push(survey.describe(schema)?);
            if survey.found.len() > MOST_PARTS {
                return Err(format!("it is over the limit of {MOST_PARTS} subschemas"));
            }
        }
        survey.targets.iter().for_each(|target| parts[*target].is_shared = true);
        if parts.iter().filter(|part| part.is_shared).count() > MOST_REFERENCES {
            return Err(format!("it refers to more than the limit of {MOST_REFERENCES} definitions"));
        }
        // An inner `$id` changes what the pointers below it mean.
        let has_id = |schema: &&Value| schema["$id"].is_string() || schema["id"].is_string();
        if !survey.targets.is_empty() && survey.found[1..].iter().any(has_id) {
            return Err("a schema with a $ref can have an $id only at its root".to_owned());
        }
        let outline = Self { parts, repeats: repeats(root) };
        if outline.repeats.saturating_mul(outline.parts.len()) > MOST_PARTS {
            return Err(format!(
                "with what `unevaluated` keywords repeat, it is over the limit of {MOST_PARTS} subschemas"
            ));
        }
        let mut heights = vec![None; outline.parts.len()];
        (0..outline.parts.len()).try_for_each(|place| outline.height(place, 0, &mut heights).map(drop))?;
        Ok(outline)
    }

    /// The longest chain of parts that apply to one value.
    fn height(&self, place: usize, depth: usize, known: &mut [Option<usize>]) -> Result<usize, String> {
        if depth + known[place].unwrap_or(0) > NESTING {
            return Err(format!("its $refs lead in a circle, or on and on past the limit of {NESTING} levels"));
        }
        if known[place].is_none() {
            let mut below = self.parts[place].beside.iter().map(|next| self.height(*next, depth + 1, known));
            known[place] = Some(below.try_fold(0, |most, height| height.map(|height| most.max(height + 1)))?);
        }
        Ok(known[place].unwrap_or(0))
    }
}

struct Survey<'a> {
    root: &'a Value,
    found: Vec<&'a Value>,
    places: HashMap<usize, usize>,
    targets: Vec<usize>,
}

impl<'a> Survey<'a> {
    /// Reads the keywords of every draft, since one too many only makes an estimate higher.
    fn describe(&mut self, schema: &'a Value) -> Result<Part, String> {
        let mut part = Part::default();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let named = || value.as_object().into_iter().flatten();
            let listed = || value.as_array().into_iter().flatten();
            match keyword.as_str() {
                "$ref" => part.beside.extend(value.as_str().map(|target| self.follow(target)).transpose()?),
                "$dynamicRef" | "$recursiveRef" => return Err(format!("{keyword} is not supported")),
                "allOf" | "anyOf" | "oneOf" => part.beside.extend(listed().map(|it| self.place(it))),
                "not" | "if" | "then" | "else" => part.beside.push(self.place(value)),
                "dependentSchemas" | "dependencies" => part.beside.extend(named().map(|(_, it)| self.place(it))),
                "properties" => part.by_name.extend(named().map(|(name, it)| (name.clone(), self.place(it)))),
                "patternProperties" => {
                    part.key_patterns.extend(named().map(|(pattern, _)| pattern.clone()));
                    part.for_fields.extend(named().map(|(_, it)| self.place(it)));
                }
                "additionalProperties" | "unevaluatedProperties" => part.for_fields.push(self.place(value)),
                "propertyNames" => part.for_keys.push(self.place(value)),
                "prefixItems" => part.by_index.extend(listed().map(|it| self.place(it))),
                "items" if value.is_array() => part.for_items.extend(listed().map(|it| self.place(it))),
                "items" | "additionalItems" | "unevaluatedItems" | "contains" => part.for_items.push(self.place(value)),
                "pattern" => part.pattern = value.as_str().map(String::from),
                "uniqueItems" => part.compares_items = value == true,
                _ => {}
            }
            if matches!(keyword.as_str(), "enum" | "required" | "dependentRequired" | "dependencies" | "properties") {
                let own = |it: &Value| 1 + it.as_array().map_or(0, Vec::len);
                part.listed += listed().chain(named().map(|(_, it)| it)).map(own).sum::<usize>();
            }
        }
        Ok(part)
    }

    fn follow(&mut self, reference: &str) -> Result<usize, String> {
        let target = resolve(self.root, reference).ok_or_else(|| {
            format!("the $ref {reference:?} is not a pointer to a part of it, as \"#/$defs/name\" is")
        })?;
        let place = self.place(target);
        self.targets.push(place);
        Ok(place)
    }

    fn place(&mut self, schema: &'a Value) -> usize {
        *self.places.entry(address(schema)).or_insert_with(|| {
            self.found.push(schema);
            self.found.len() - 1
        })
    }
}

/// To learn what was evaluated, the validator compiles and applies again the subschemas that stand beside such a
/// keyword, and that doubles with each one inside another.
fn repeats(json: &Value) -> usize {
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| json.get(keyword).is_some());
    let is_repeating = has(&["unevaluatedProperties", "unevaluatedItems"])
        && has(&["allOf", "anyOf", "oneOf", "if", "dependentSchemas", "contains"]);
    inside(json).map(repeats).max().unwrap_or(1).saturating_mul(if is_repeating { 2 } else { 1 })
}

pub(super) fn inside(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

/// What a `$ref` points at.
pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}
