//! Each line of the files in `cases/` is a template that must give what real helm gives. One that
//! starts with `!` must fail in both. A random result is compared by its shape.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dunnage_syntax::Node;

use crate::support::Case;

const VALUES: &str = include_str!("cases/values.yaml");

macro_rules! case_files {
    ($($name:ident),*) => {
        const ALL: &[&str] = &[$(include_str!(concat!("cases/", stringify!($name), ".txt"))),*];
        $(#[test]
        fn $name() {
            compare(include_str!(concat!("cases/", stringify!($name), ".txt")));
        })*
    };
}

case_files!(
    language,
    printing,
    strings,
    collections,
    numbers,
    formats,
    times,
    patterns,
    random
);

fn chart_of(lines: &[&str]) -> Case {
    let entry = |index| {
        format!("  case{index}: \"{{{{ include \"app/templates/_{index}\" . | b64enc }}}}\"\n")
    };
    let case = Case::of(&(0..lines.len()).map(entry).collect::<String>(), VALUES);
    for (index, line) in lines.iter().enumerate() {
        case.write(&format!("templates/_{index}"), line.replace('⏎', "\n"));
    }
    case
}

fn compare(file: &str) {
    let lines = file
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# "));
    let (bad, good): (Vec<&str>, Vec<&str>) = lines.partition(|line| line.starts_with('!'));
    let mut faults = Vec::new();
    let case = chart_of(&good);
    let (theirs, ours) = (
        case.helms().unwrap(),
        case.ours().unwrap_or_else(|error| panic!("{error}")),
    );
    for (index, line) in good.iter().enumerate() {
        let result = |objects: &[Node]| {
            BASE64_STANDARD
                .decode(
                    objects[0]
                        .str_at(&["data", &format!("case{index}")])
                        .unwrap(),
                )
                .unwrap()
        };
        if result(&ours) != result(&theirs) {
            let [ours, theirs] =
                [&ours, &theirs].map(|it| String::from_utf8_lossy(&result(it)).into_owned());
            faults.push(format!(
                "{line}\n  dunnage: {ours:?}\n     helm: {theirs:?}"
            ));
        }
    }
    for line in bad {
        let case = chart_of(&[line]);
        match (case.ours(), case.helms()) {
            (Err(said), Err(_)) if said.contains("templates/_0:") => {}
            (ours, theirs) => faults.push(format!(
                "{line}\n  dunnage: {:?}\n     helm: {:?}",
                ours.err(),
                theirs.err()
            )),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_function_is_compared() {
    let all = ALL.concat();
    let words: Vec<&str> = all
        .split(|letter: char| !letter.is_alphanumeric() && !"_.$\"".contains(letter))
        .collect();
    let missing: Vec<&str> = dunnage_template::function_names()
        .filter(|name| !words.contains(name))
        .collect();
    assert_eq!(missing, [""; 0]);
}
