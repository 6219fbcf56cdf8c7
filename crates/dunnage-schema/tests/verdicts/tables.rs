//! Runs the tables in `cases`. In each, a valid object in YAML comes first, after any CRD that it
//! needs. Lines of these forms follow, and `===` starts again with another object.
//!
//! ```text
//! in spec.template             later paths start here
//! ok a.b: 1 & c.0: DROP        with these edits it is still valid
//! warn a.b: 1                  it is valid, with a warning
//! bad a.b: 1                   it has one error, at or under the last path edited
//! bad(c) a.b: 1                it has one error, at a path that ends in `c`
//! ```

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Map, Node, Value};

use crate::server::SERVER;
use crate::{documents, errors, objects, offline};

struct Table {
    crds: Vec<Object>,
    cases: Vec<Case>,
}

struct Case {
    line: &'static str,
    object: Object,
    /// Where the error is, with dots between all steps. Nothing if the object is valid.
    blamed: Option<String>,
}

fn parse(text: &'static str) -> Table {
    let is_case = |line: &&str| {
        ["in ", "ok ", "warn ", "bad ", "bad("]
            .iter()
            .any(|word| line.starts_with(word))
    };
    let mut crds = objects(
        &text
            .lines()
            .take_while(|line| !is_case(line))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let base = crds.pop().unwrap();
    let mut cases = vec![Case {
        line: "ok as it is",
        object: base.clone(),
        blamed: None,
    }];
    let mut start = "";
    for line in text
        .lines()
        .skip_while(|line| !is_case(line))
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (verdict, edits) = line.split_once(' ').unwrap();
        if verdict == "in" {
            start = edits;
            continue;
        }
        let (mut object, mut last) = (base.clone(), String::new());
        for (path, value) in edits
            .split(" & ")
            .map(|edit| edit.split_once(": ").expect(line))
        {
            last = path
                .strip_prefix('/')
                .map_or_else(|| format!("{start}.{path}"), String::from)
                .trim_start_matches('.')
                .into();
            let value = (value != "DROP").then(|| {
                documents(&format!("value: {value}"))[0]
                    .get("value")
                    .unwrap()
                    .clone()
            });
            edit(
                &mut object.root,
                &last.split('.').collect::<Vec<_>>(),
                value,
            );
        }
        let blamed = verdict.strip_prefix("bad").map(|end| {
            if end.is_empty() {
                last
            } else {
                end.trim_matches(['(', ')']).into()
            }
        });
        cases.push(Case {
            line,
            object,
            blamed,
        });
    }
    Table { crds, cases }
}

fn edit(node: &mut Node, path: &[&str], value: Option<Node>) {
    let Some((step, rest)) = path.split_first() else {
        return *node = value.unwrap();
    };
    let is_dropped = rest.is_empty() && value.is_none();
    if let Ok(index) = step.parse::<usize>() {
        *node = node.items().to_vec().into();
        let items = node.as_list_mut().unwrap();
        items.resize(items.len().max(index + 1), Node::NULL);
        if is_dropped {
            _ = items.remove(index)
        } else {
            edit(&mut items[index], rest, value)
        }
    } else {
        *node = node.as_map().cloned().unwrap_or_default().into();
        let map = node.as_map_mut().unwrap();
        if is_dropped {
            _ = map.remove(step).unwrap()
        } else {
            edit(map.get_or_insert(*step), rest, value)
        }
    }
}

fn run(text: &'static str, judge: fn(&Table) -> Vec<String>) {
    let failures: Vec<String> = text
        .split("\n===\n")
        .flat_map(|part| judge(&parse(part)))
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn as_written(table: &Table) -> Vec<String> {
    let catalog = offline(None, &table.crds);
    let wrong = table.cases.iter().filter_map(|case| {
        let mut found =
            dunnage_schema::check(&catalog, std::slice::from_ref(&case.object), "default");
        found.retain(|it| it.code != Code::DeprecatedApi);
        let is_right = match (&found[..], &case.blamed) {
            ([], None) => case.line.starts_with("ok"),
            ([only], None) => !only.is_error() && case.line.starts_with("warn"),
            ([only], Some(blamed)) => {
                let path = only
                    .path
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default()
                    .replace('[', ".")
                    .replace([']', '"'], "");
                only.is_error()
                    && if case.line.starts_with("bad(") {
                        path.ends_with(blamed)
                    } else {
                        path.starts_with(blamed)
                    }
            }
            _ => false,
        };
        (!is_right).then(|| {
            format!(
                "{}\n    {:?}",
                case.line,
                found.iter().map(|it| &it.message).collect::<Vec<_>>()
            )
        })
    });
    wrong.collect()
}

/// Offline the verdict is the server's. By the server's own schemas, some refusals are left to its
/// dry run.
fn as_the_server(table: &Table) -> Vec<String> {
    table.crds.iter().for_each(|crd| SERVER.install(crd));
    let embedded = offline(Some(SERVER.version()), &table.crds);
    let published = SERVER.catalog(table.cases[0].object.api_version());
    let wrong = table.cases.iter().filter_map(|Case { line, object, .. }| {
        let first = |catalog| errors(catalog, object).first().map(|it| it.message.clone());
        match (SERVER.judge(object), first(&embedded), first(&published)) {
            (Ok(()), Some(error), _) | (Ok(()), _, Some(error)) => {
                Some(format!("{line}\n    the server takes it: {error}"))
            }
            (Err(refusal), None, _) => {
                Some(format!("{line}\n    the server refuses it: {refusal}"))
            }
            _ => None,
        }
    });
    wrong.collect()
}

/// Each copy of a tree that has one value unknown.
fn blurred(node: &Node) -> Vec<Node> {
    let mut copies = vec![Node::from(Value::Unknown)];
    for (index, item) in node.items().iter().enumerate() {
        copies.extend(blurred(item).into_iter().map(|it| {
            [&node.items()[..index], &[it], &node.items()[index + 1..]]
                .concat()
                .into()
        }));
    }
    for (key, value) in node.entries() {
        let with = |it| {
            node.entries()
                .iter()
                .cloned()
                .chain([(key.clone(), it)])
                .collect::<Map>()
                .into()
        };
        copies.extend(blurred(value).into_iter().map(with));
    }
    copies
}

fn with_unknowns(table: &Table) -> Vec<String> {
    let catalog = offline(None, &table.crds);
    let wrong = table
        .cases
        .iter()
        .filter(|case| case.blamed.is_none())
        .filter_map(|case| {
            let error = blurred(&case.object.root)
                .into_iter()
                .find_map(|root| errors(&catalog, &Object::new(root)).pop())?;
            Some(format!("{}\n    {}", case.line, error.message))
        });
    wrong.collect()
}

macro_rules! tables {
    ($($name:ident)*) => {$(
        mod $name {
            const TEXT: &str = include_str!(concat!("cases/", stringify!($name), ".txt"));

            #[test]
            fn each_mistake_is_one_error_at_its_field() {
                super::run(TEXT, super::as_written);
            }

            #[test]
            fn the_server_agrees() {
                super::run(TEXT, super::as_the_server);
            }

            #[test]
            fn an_unknown_value_is_no_mistake() {
                super::run(TEXT, super::with_unknowns);
            }
        }
    )*};
}

tables!(admission cluster config crds custom network pods storage workloads);
