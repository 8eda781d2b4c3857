//! Lines of source: of a byte offset, and of a place in the JavaScript that was made from TypeScript.

use serde::{Deserialize, Serialize};

/// Where each line of a text starts.
pub(crate) struct LineStarts(Vec<usize>);

/// Sorted entries of three little-endian `u32`: a line and a column of the generated code, and the line of source
/// that starts there. They all count from zero. It is searched as it lies in the image, and is empty for JavaScript.
#[derive(Clone, Copy)]
pub(crate) struct LineTable<'a>(pub(crate) &'a [u8]);

/// A call whose arguments run over several lines. The engine places it at the last name, call or operator among them,
/// and an author looks for it at its start.
#[derive(Serialize, Deserialize)]
pub(crate) struct LongCall {
    /// The last name before the bracket. It tells this call from others on the reported line.
    pub(crate) callee: String,
    pub(crate) line: u32,
    pub(crate) reported_line: u32,
}

impl LineStarts {
    pub(crate) fn of(text: &str) -> Self {
        Self(std::iter::once(0).chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect())
    }

    /// Counts from one.
    pub(crate) fn line(&self, offset: u32) -> u32 {
        self.0.partition_point(|start| *start <= offset as usize) as u32
    }
}

impl LineTable<'_> {
    /// Keeps only those mappings of a source map at which a line changes.
    pub(crate) fn encode(mappings: impl Iterator<Item = [u32; 3]>) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut last = None;
        for [line, column, source_line] in mappings {
            let column = match last.replace((line, source_line)) {
                Some(last) if last == (line, source_line) => continue,
                Some((last_line, _)) if last_line == line => column,
                _ => 0,
            };
            bytes.extend([line, column, source_line].into_iter().flat_map(u32::to_le_bytes));
        }
        bytes
    }

    /// The arguments and the result count from one, as the engine does.
    pub(crate) fn source_line(self, line: u32, column: u32) -> u32 {
        let (entries, _) = self.0.as_chunks::<4>().0.as_chunks::<3>();
        let place = [line, column].map(|number| number.saturating_sub(1));
        let after = entries.partition_point(|[line, column, _]| [*line, *column].map(u32::from_le_bytes) <= place);
        entries.get(after.saturating_sub(1)).map_or(line, |[.., source_line]| u32::from_le_bytes(*source_line) + 1)
    }
}
