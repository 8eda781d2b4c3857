//! A command's input, a field for each property of its schema.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use serde_json::Value;
use tenon_model::{Diagnostic, InputShape};

use super::{Editor, Intent, Invocation};
use crate::chat::text::look::{self, ACCENT, BAD, BOLD, PLAIN, muted};
use crate::chat::text::{Sheet, call, columns, start_of};
use crate::input;

pub(crate) struct Form {
    invocation: Invocation,
    schema: Value,
    fields: Vec<Field>,
    selected: usize,
    /// Why it was refused the last time.
    pub(crate) problem: Option<Diagnostic>,
}

struct Field {
    name: String,
    is_required: bool,
    about: String,
    choices: Vec<String>,
    editor: Editor,
}

impl Form {
    /// It starts with the input that the invocation has, at the first field that is lacking.
    pub(crate) fn new(invocation: Invocation, schema: Value) -> Self {
        let field = |(name, property): (&String, &Value)| {
            let (shape, mut editor) = (InputShape::new(&schema).field(name), Editor::default());
            invocation.input.iter().filter_map(|input| input.get(name)).for_each(|it| editor.set(&call::plain(it)));
            let choices = shape.choices();
            let about = [
                property["description"].as_str().map(|text| start_of(text, 400).to_owned()),
                (!choices.is_empty()).then(|| format!("← → choose: {}.", choices.join(", "))),
                (shape.takes("array") || shape.takes("object")).then(|| "Write it as JSON.".to_owned()),
                property.get("default").map(|value| format!("Left empty, it is {value}.")),
            ];
            let about = about.into_iter().flatten().collect::<Vec<_>>().join(" ");
            Field {
                name: name.clone(),
                is_required: Self::required(&schema).any(|it| it == name),
                about,
                choices,
                editor,
            }
        };
        let fields: Vec<Field> = schema["properties"].as_object().into_iter().flatten().map(field).collect();
        let selected = fields.iter().position(Field::is_lacking).unwrap_or(0);
        Self { invocation, schema, fields, selected, problem: None }
    }

    /// The properties that a user has to give.
    pub(crate) fn required(schema: &Value) -> impl Iterator<Item = &str> {
        let listed = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        listed.filter(|name| schema["properties"].get(name).is_some_and(|it| it.get("default").is_none()))
    }

    pub(crate) fn target(&self) -> &Invocation {
        &self.invocation
    }

    pub(super) fn is_lacking(&self) -> bool {
        self.fields.iter().any(Field::is_lacking)
    }

    /// An empty field is left out.
    pub(crate) fn filled_in(&self) -> Result<Invocation, Diagnostic> {
        let given = self.fields.iter().filter(|field| !field.editor.text().is_empty());
        let input = input::from_pairs(given.map(|field| (field.name.as_str(), field.editor.text())), &self.schema)?;
        Ok(Invocation { input: Some(input), ..self.invocation.clone() })
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.fields.get_mut(self.selected).into_iter().for_each(|field| field.editor.insert(text));
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Intent> {
        let count = self.fields.len();
        let Some(Field { editor, choices, .. }) = self.fields.get_mut(self.selected) else {
            return (key.code == KeyCode::Enter).then_some(Intent::Submit);
        };
        match key.code {
            KeyCode::Enter if !key.modifiers.is_empty() => editor.insert("\n"),
            KeyCode::Char('j') if key.modifiers == KeyModifiers::CONTROL => editor.insert("\n"),
            KeyCode::Enter => match self.fields.iter().position(Field::is_lacking) {
                Some(place) => self.selected = place,
                None => return Some(Intent::Submit),
            },
            KeyCode::Tab | KeyCode::Down => self.selected = (self.selected + 1) % count,
            KeyCode::BackTab | KeyCode::Up => self.selected = (self.selected + count - 1) % count,
            KeyCode::Left | KeyCode::Right if !choices.is_empty() => {
                // The place after the last choice is the empty field.
                let (place, ring) = (choices.iter().position(|it| it == editor.text()), choices.len() + 1);
                let step = if key.code == KeyCode::Right { 1 } else { ring - 1 };
                editor.set(choices.get((place.unwrap_or(choices.len()) + step) % ring).map_or("", String::as_str));
            }
            _ => editor.key(key),
        }
        None
    }

    pub(super) fn lay_out(&mut self, width: usize, height: usize) -> Sheet {
        let (mut sheet, mut refusal) = (Sheet::new(width), Sheet::new(width));
        let widest = self.fields.iter().map(|field| columns(&field.name)).max().unwrap_or(0).min(width / 3);
        for (place, Field { name, is_required, about, editor, .. }) in self.fields.iter_mut().enumerate() {
            let (is_selected, star) = (place == self.selected, if *is_required { "*" } else { " " });
            let label = format!("{}{:widest$.widest$} {star} ", look::pointer(is_selected).content, name);
            editor.write(
                &mut sheet,
                Span::styled(label, if is_selected { ACCENT.patch(BOLD) } else { PLAIN }),
                is_selected,
            );
            if !about.is_empty() {
                sheet.text(" ".repeat(widest + 5).into(), &[muted(about.as_str())]);
            }
        }
        if let Some(problem) = &self.problem {
            let text =
                [Some(&problem.message), problem.detail.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>();
            refusal.text(Span::styled("✗ ", BAD), &[Span::styled(start_of(&text.join("\n"), 1024), BAD)]);
        }
        let refusal = refusal.window(height / 2);
        let mut sheet = sheet.window(height - refusal.height());
        sheet.append(refusal);
        sheet
    }
}

impl Field {
    fn is_lacking(&self) -> bool {
        self.is_required && self.editor.text().is_empty()
    }
}
