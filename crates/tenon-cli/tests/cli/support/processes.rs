//! Looks at processes through `/proc`.

use std::fs;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub(crate) id: u32,
    pub(crate) name: String,
    pub(crate) parent: u32,
    /// Tells it from a later process with its id.
    pub(crate) started: u64,
}

impl Process {
    pub(crate) fn below(ancestor: u32) -> Vec<Self> {
        let ids = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
        let all: Vec<Self> = ids.filter_map(Self::living).collect();
        let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
        while let Some(parent) = parents.pop() {
            for child in all.iter().filter(|it| it.parent == parent) {
                parents.push(child.id);
                found.push(child.clone());
            }
        }
        found
    }

    pub(crate) fn is_worker(&self) -> bool {
        self.name == "tenon-worker"
    }

    pub(crate) fn is_alive(&self) -> bool {
        Self::living(self.id).is_some_and(|now| now.started == self.started)
    }

    pub(crate) fn command_line(&self) -> String {
        String::from_utf8_lossy(&fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default()).replace('\0', " ")
    }

    pub(crate) fn living(id: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        let (parent, started) = (fields[1].parse().ok()?, fields[19].parse().ok()?);
        (!matches!(fields[0], "Z" | "X")).then(|| Self { id, name: name.to_owned(), parent, started })
    }
}
