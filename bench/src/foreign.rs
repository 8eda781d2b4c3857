//! Adding a package of many skills, beside one a tenth its size.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::report::{Row, Target, count, warm_median};
use crate::{Options, Result, Subject, expect};

const NONE: &[&str] = &[];

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let sizes = [options.size(50, 3), options.size(500, 30)];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..options.size(15, 3) {
        for (size, times) in sizes.into_iter().zip(&mut times) {
            times.push(add(options, size)?);
        }
    }
    let ([few, many], [small, large]) = (times.map(|times| warm_median(&times)), sizes.map(count));
    Ok(vec![Row::time(format!("`add --copy` of {large} skills, beside {small}"), many, few, Target::Within(12.0))])
}

/// Into a new home each time, so that the package is read, hashed and copied.
fn add(options: &Options, size: usize) -> Result<Duration> {
    let (subject, body) = (Subject::new(options)?, "One step of many, in a line of a usual length.\n".repeat(100));
    for number in 0..size {
        let folder = subject.path(&format!("skills/skill-{number}"));
        std::fs::create_dir_all(&folder)?;
        let text = format!("---\nname: skill-{number}\ndescription: Does task {number}.\n---\n\n{body}");
        std::fs::write(folder.join("SKILL.md"), text)?;
    }
    // Without one, the project would be made at the root of whatever repository the scratch folder is in.
    std::fs::write(subject.path("workspace/tenon.toml"), "")?;
    let start = Instant::now();
    subject.start(&mut subject.command(&["add", "../skills", "--copy"], NONE))?.drain()?;
    let taken = start.elapsed();
    let listed: Value = serde_json::from_slice(&subject.command(&["list", "--json"], NONE).output()?.stdout)?;
    expect("the number of skills", listed["extensions"][0]["skills"].as_array().map(Vec::len), Some(size))?;
    Ok(taken)
}
