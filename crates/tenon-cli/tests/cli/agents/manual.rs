//! The manual's tables of what works in which agent, made from the code that decides it.

use tenon_model::Kind;
use tenon_model::dialect::{Contribution, Dialect, Support};

use crate::manual::assert_generated;

#[test]
fn the_tables_of_agents_say_what_the_code_does() {
    let tables = [("Contributions", contributions()), ("What is missing", shortfalls()), ("Agents' tools", tools())];
    let sections = tables.map(|(title, table)| format!("\n## {title}\n\n{table}"));
    assert_generated("docs/other-agents.md", &sections.concat());
}

fn contributions() -> String {
    let word = |support| match support {
        Support::Yes => "yes",
        Support::Partly(_) => "partly",
        Support::No(_) => "no",
    };
    let rows = Contribution::all().map(|it| row(&it.to_string(), Dialect::ALL.map(|agent| word(agent.support(it)))));
    head("Contribution", Dialect::ALL.map(Dialect::title)) + &rows.collect::<String>()
}

/// Agents that lack the same thing share a row.
fn shortfalls() -> String {
    let mut table = head("Contribution", ["In", "Why it is not \"yes\""]);
    for contribution in Contribution::all() {
        for agent in Dialect::ALL {
            let support @ (Support::Partly(why) | Support::No(why)) = agent.support(contribution) else { continue };
            let alike: Vec<_> =
                Dialect::ALL.into_iter().filter(|it| it.support(contribution) == support).map(Dialect::title).collect();
            if alike[0] == agent.title() {
                let agents = if alike.len() == Dialect::ALL.len() { "all".to_owned() } else { alike.join(", ") };
                table += &row(&contribution.to_string(), [agents.as_str(), why]);
            }
        }
    }
    table
}

fn tools() -> String {
    let kinds = [Kind::Shell, Kind::Read, Kind::Write, Kind::Fetch];
    let names = |agent: Dialect, kind| agent.tools_of(kind).map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
    let rows = Dialect::ALL.map(|agent| row(agent.title(), kinds.map(|kind| names(agent, kind))));
    head("Agent", kinds.map(|kind| serde_json::json!(kind).to_string().replace('"', "`"))) + &rows.concat()
}

fn head<const N: usize>(first: &str, others: [impl AsRef<str>; N]) -> String {
    row(first, others) + &"|---".repeat(N + 1) + "|\n"
}

fn row<const N: usize>(first: &str, others: [impl AsRef<str>; N]) -> String {
    others.iter().fold(format!("| {first} |"), |row, cell| format!("{row} {} |", cell.as_ref())) + "\n"
}
