//! Chart.yaml, and the `.Chart` object that it becomes.

use dunnage_syntax::semver::{Constraint, Version};
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Code, Diagnostic, Key, Map, Node, Source, Span, Value as Plain, url};
use dunnage_template::types::{NIL_STRING_DICT, STRING_DICT};
use dunnage_template::{Budget, Dict, Entry, List, Numbers, Value, is_printable};

use crate::Result;

/// A field's name in `.Chart`. In the file it has the same name, in any letter case.
type Names = &'static [&'static str];

#[rustfmt::skip]
const CHART_TEXTS: Names = &[
    "APIVersion", "AppVersion", "Condition", "Description", "Home", "Icon", "KubeVersion", "Name", "Tags", "Type",
    "Version",
];

pub(crate) struct Metadata {
    /// All of `.Chart` that does not depend on how the chart is used.
    pub fields: Dict,
    /// `None` where the file has no such list, which to Helm differs from an empty one.
    pub dependencies: Option<Vec<Dependency>>,
}

#[derive(Clone)]
pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub alias: String,
    pub tags: Vec<String>,
    /// Each table of the subchart's values, and where it goes among its parent's.
    pub imports: Vec<(String, String)>,
    pub span: Span,
}

impl Metadata {
    /// Charts of `apiVersion: v1` list their dependencies in a file of their own.
    pub(super) fn read(description: &Source, requirements: Option<&Source>) -> Result<Metadata> {
        let root = document(description)?;
        let fields = texts(&root, CHART_TEXTS)?;
        for name in ["Keywords", "Sources"] {
            fields.set(
                name,
                items(&root, name)?
                    .iter()
                    .map(|item| text(item, name))
                    .collect::<Result<List>>()?,
            );
        }
        let maintainer = |item| {
            texts(expect_map(item, "a maintainer")?, &["Name", "Email", "URL"]).map(Value::from)
        };
        fields.set(
            "Maintainers",
            items(&root, "Maintainers")?
                .iter()
                .map(maintainer)
                .collect::<Result<List>>()?,
        );
        fields.set(
            "Deprecated",
            field(&root, "Deprecated").map_or(false.into(), |node| {
                Value::from_node(node, Numbers::AllFloat)
            }),
        );
        fields.set("Annotations", annotations(&root)?);
        let required = requirements.map(Dependency::all_in).transpose()?.flatten();
        let metadata = Metadata {
            fields,
            dependencies: required.or(Dependency::list(&root)?),
        };
        metadata.validate(description.span().slice(0..0))?;
        Ok(metadata)
    }

    pub fn text(&self, name: &str) -> String {
        self.fields
            .get(name)
            .as_ref()
            .and_then(Value::as_text)
            .map(|text| text.lossy().into())
            .unwrap_or_default()
    }

    pub fn span(&self, name: &str) -> Span {
        self.fields
            .get(name)
            .map_or(Span::NONE, |value| value.origin)
    }

    pub fn is_library(&self) -> bool {
        self.text("Type") == "library"
    }

    /// Gives the fields that are set, under the names that Chart.yaml has for them.
    pub fn to_stored(&self) -> Map {
        fn respelt(map: &Node) -> Map {
            let entries = map
                .entries()
                .iter()
                .filter(|(_, value)| match &value.value {
                    Plain::Str(text) => !text.is_empty(),
                    Plain::Bool(flag) => *flag,
                    _ => value.children().next().is_some(),
                });
            let entry = |(key, value): &(Key, Node)| match &*key.name {
                "APIVersion" => ("apiVersion".into(), value.clone()),
                "URL" => ("url".into(), value.clone()),
                "Maintainers" => {
                    let people = value.items().iter().map(|person| respelt(person).into());
                    ("maintainers".into(), people.collect::<Vec<Node>>().into())
                }
                name => (name[..1].to_lowercase() + &name[1..], value.clone()),
            };
            entries.map(entry).collect()
        }
        // Reading the file held it to the limits already.
        let fields = Value::from(self.fields.clone()).to_node(&Budget::default());
        let mut stored = respelt(&fields.map_or(Node::NULL, |(node, _)| node));
        if let Some(dependencies) = &self.dependencies {
            let stored_form = |dependency: &Dependency| {
                let fields = [
                    ("Name", &dependency.name),
                    ("Version", &dependency.version),
                    (
                        "Repository",
                        &url::redacted(&dependency.repository).to_string(),
                    ),
                    ("Condition", &dependency.condition),
                    ("Alias", &dependency.alias),
                ];
                let fields = Map::from_iter(fields.map(|(name, text)| (name, text.as_str())));
                respelt(&fields.into()).into()
            };
            let listed: Vec<Node> = dependencies.iter().map(stored_form).collect();
            stored.insert("dependencies", listed);
        }
        stored
    }

    fn validate(&self, file: Span) -> Result<()> {
        let refuse = |name: &str, message: &str| {
            Err(Diagnostic::error(Code::Chart, message).at(self.span(name).or(file)))
        };
        match self.text("APIVersion").as_str() {
            "" => self.fields.set("APIVersion", "v1"),
            "v1" | "v2" => {}
            _ => return refuse("APIVersion", "a chart's `apiVersion` is v1 or v2"),
        }
        match (
            self.text("Name").as_str(),
            self.text("Version").as_str(),
            self.text("Type").as_str(),
        ) {
            ("", ..) => return refuse("Name", "the chart has no `name`"),
            (name, ..) if name.contains('/') || matches!(name, "." | "..") => {
                return refuse("Name", "a chart's `name` cannot be a path");
            }
            (_, "", _) => return refuse("Version", "the chart has no `version`"),
            (_, version, _) if version.parse::<Version>().is_err() => {
                return refuse(
                    "Version",
                    "the chart's `version` is not a semantic version such as 1.2.3",
                );
            }
            (.., "" | "application" | "library") => {}
            _ => return refuse("Type", "a chart's `type` is application or library"),
        }
        let mut seen = std::collections::HashSet::new();
        for dependency in self.dependencies.iter().flatten() {
            let refuse =
                |message: String| Err(Diagnostic::error(Code::Chart, message).at(dependency.span));
            if !dependency
                .alias
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            {
                return refuse("an alias may hold only letters, digits, `-` and `_`".into());
            }
            if !seen.insert(dependency.used_as()) {
                return refuse(format!(
                    "two dependencies have the name or alias {:?}",
                    dependency.used_as()
                ));
            }
        }
        Ok(())
    }
}

impl Dependency {
    /// Those of a Chart.lock or a requirements file.
    pub(super) fn all_in(file: &Source) -> Result<Option<Vec<Dependency>>> {
        Dependency::list(&document(file)?)
    }

    fn list(root: &Node) -> Result<Option<Vec<Dependency>>> {
        let all = items(root, "Dependencies")?
            .iter()
            .map(Dependency::read)
            .collect::<Result<_>>()?;
        Ok(field(root, "Dependencies").map(|_| all))
    }

    fn read(node: &Node) -> Result<Dependency> {
        expect_map(node, "a dependency")?;
        let named = |node: &Node, name| {
            field(node, name).map_or(Ok(String::new()), |node| string(node, name))
        };
        let import = |item: &Node| match item.as_str() {
            Some(export) => Ok((format!("exports.{export}"), ".".into())),
            None => Ok((named(item, "child")?, named(item, "parent")?)),
        };
        Ok(Dependency {
            name: named(node, "name")?,
            version: named(node, "version")?,
            repository: named(node, "repository")?,
            condition: named(node, "condition")?,
            alias: named(node, "alias")?,
            tags: items(node, "tags")?
                .iter()
                .map(|tag| string(tag, "tags"))
                .collect::<Result<_>>()?,
            imports: items(node, "import-values")?
                .iter()
                .map(import)
                .collect::<Result<_>>()?,
            span: field(node, "name").unwrap_or(node).span,
        })
    }

    pub fn used_as(&self) -> &str {
        if self.alias.is_empty() {
            &self.name
        } else {
            &self.alias
        }
    }

    pub fn allows(&self, version: &str) -> bool {
        let parsed = self
            .version
            .parse::<Constraint>()
            .ok()
            .zip(version.parse().ok());
        parsed.is_some_and(|(constraint, version)| constraint.matches(&version))
    }

    pub fn is_met_by(&self, chart: &Metadata) -> bool {
        chart.text("Name") == self.name && self.allows(&chart.text("Version"))
    }
}

fn document(file: &Source) -> Result<Node> {
    let parsed = yaml::parse(file.text(), file.span(), Dialect::Kubectl);
    if let Some(error) = parsed.diagnostics.into_iter().find(Diagnostic::is_error) {
        return Err(error);
    }
    parsed.documents.first().map_or(Ok(Node::NULL), |root| {
        expect_map(root, "this file").cloned()
    })
}

fn mistyped(node: &Node, what: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(
        Code::Chart,
        format!("{what} is {}, not {wanted}", node.value.type_name()),
    )
    .at(node.span)
}

fn expect_map<'a>(node: &'a Node, what: &str) -> Result<&'a Node> {
    node.as_map()
        .map(|_| node)
        .ok_or_else(|| mistyped(node, what, "a map"))
}

fn field<'a>(map: &'a Node, name: &str) -> Option<&'a Node> {
    let entry = map
        .entries()
        .iter()
        .rfind(|(key, _)| key.name.eq_ignore_ascii_case(name));
    entry.map(|(_, node)| node).filter(|node| !node.is_null())
}

fn items<'a>(map: &'a Node, name: &str) -> Result<&'a [Node]> {
    let refuse = |node| mistyped(node, &format!("`{}`", name.to_lowercase()), "a list");
    field(map, name).map_or(Ok(&[]), |node| node.as_list().ok_or_else(|| refuse(node)))
}

/// Helm takes any scalar for a string, so `appVersion: 1.10` is "1.1".
fn scalar(node: &Node) -> Option<String> {
    Some(match &node.value {
        Plain::Null => String::new(),
        Plain::Bool(flag) => flag.to_string(),
        Plain::Int(number) => number.to_string(),
        Plain::Float(number) => (*number as f32).to_string(),
        Plain::Str(text) => text.to_string(),
        _ => return None,
    })
}

/// On one line, with nothing unprintable.
fn string(node: &Node, name: &str) -> Result<String> {
    let text = scalar(node)
        .ok_or_else(|| mistyped(node, &format!("this value of `{name}`"), "a string"))?;
    Ok(text
        .chars()
        .map(|letter| if letter.is_whitespace() { ' ' } else { letter })
        .filter(|&it| is_printable(it))
        .collect())
}

fn text(node: &Node, name: &str) -> Result<Value> {
    Ok(Value::from(string(node, name)?).with_origin(node.span))
}

fn texts(map: &Node, names: Names) -> Result<Dict> {
    names
        .iter()
        .map(|&name| Ok((name, text(field(map, name).unwrap_or(&Node::NULL), name)?)))
        .collect()
}

fn annotations(root: &Node) -> Result<Dict> {
    let Some(map) = field(root, "Annotations") else {
        return Ok(Dict::typed(&NIL_STRING_DICT));
    };
    let dict = Dict::typed(&STRING_DICT);
    for (key, node) in expect_map(map, "`annotations`")?.entries() {
        let value = scalar(node).ok_or_else(|| mistyped(node, "this annotation", "a string"))?;
        dict.insert(
            (*key.name).into(),
            Entry {
                key_origin: key.span,
                value: Value::from(value).with_origin(node.span),
            },
        );
    }
    Ok(dict)
}
