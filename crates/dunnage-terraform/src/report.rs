//! Turns the engine's diagnostics into Terraform's.

use dunnage_engine::sensitive::Redactor;
use dunnage_engine::standalone::Catalogs;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Palette, Sources, Step, printable};

use crate::cty::Value;
use crate::protocol::messages::{self, AttributePath, PathStep};
use crate::provider::Call;
use crate::resource::Wording;
use crate::sources::is_inline;

const LONGEST_QUOTED: usize = 80;
/// Terraform takes long to print each, and nobody reads so many.
const MOST_DIAGNOSTICS: usize = 100;

/// Gives a call's result, and all that there is to say. Places are found in `config`.
pub fn finish<T>(
    call: Call,
    outcome: Fallible<T>,
    wording: &Wording,
    config: &Value,
) -> (Option<T>, Vec<messages::Diagnostic>) {
    let result = outcome.map_err(|errors| call.report(errors)).ok();
    let sources = call.sources.clone();
    let (mut diagnostics, secrets) = call.into_findings();
    diagnostics.sort_by_key(|diagnostic| (!diagnostic.is_error(), diagnostic.code != Code::Plan));
    let unsaid = diagnostics.len().saturating_sub(MOST_DIAGNOSTICS);
    diagnostics.truncate(MOST_DIAGNOSTICS);
    if unsaid > 0 {
        diagnostics.push(Diagnostic::warning(
            Code::Limit,
            format!("{unsaid} more problems are not shown"),
        ));
    }
    for source in sources
        .all()
        .iter()
        .filter(|source| is_inline(source.name()))
    {
        sources.conceal(source.span());
    }
    let reporter = Reporter {
        sources: &sources,
        secrets,
        wording,
        config,
    };
    let translated = diagnostics
        .iter()
        .map(|diagnostic| reporter.translate(diagnostic));
    (result, translated.collect())
}

struct Reporter<'a> {
    sources: &'a Sources,
    secrets: Vec<String>,
    wording: &'a Wording,
    config: &'a Value,
}

impl Reporter<'_> {
    fn translate(&self, diagnostic: &Diagnostic) -> messages::Diagnostic {
        let (wording, config) = (self.wording, self.config);
        let redactor = self.redactor(diagnostic);
        let mut shown = diagnostic.clone();
        if diagnostic.code != Code::Plan {
            let help = diagnostic
                .remedy
                .as_ref()
                .map(wording.spell)
                .or(shown.help.take());
            shown.help = help.map(|help| redactor.text(&help));
            shown.message = redactor.text(&diagnostic.message);
        }
        // OpenTofu shows no line inside an argument, so the message must name the value.
        if let Some(quoted) = refused_text(diagnostic, wording, config)
            .filter(|quoted| !diagnostic.message.contains(quoted))
        {
            shown.message = redactor.text(&format!("{} (it is {quoted})", diagnostic.message));
        }
        if let Some(words) = (wording.preface)(diagnostic).filter(|_| diagnostic.is_error()) {
            shown.message = format!("{words}: {}", shown.message);
        }
        let mut summary = printable(&std::mem::take(&mut shown.message));
        let report = shown.report(self.sources);
        let mut detail = match report.place() {
            // Terraform wraps every line that does not start with a space.
            Some(_) => report
                .human(Palette::Plain)
                .lines()
                .skip(1)
                .map(|line| format!(" {line}\n"))
                .collect(),
            None => printable(shown.help.as_deref().unwrap_or_default()),
        };
        // Terraform folds warnings with one summary into one, and a first plan has many of these.
        if diagnostic.code == Code::Untried {
            detail = format!("{summary}\n\n{detail}");
            summary = "The server cannot try an object yet".into();
        }
        let path = match (&diagnostic.object, wording.object_argument) {
            (None, _) => diagnostic.path.clone(),
            (Some(_), argument) => argument.map(|argument| {
                let steps = diagnostic
                    .path
                    .iter()
                    .flat_map(|path| path.0.iter().cloned());
                FieldPath(
                    [Step::Key(argument.into())]
                        .into_iter()
                        .chain(steps)
                        .collect(),
                )
            }),
        };
        messages::Diagnostic {
            severity: if diagnostic.is_error() {
                messages::ERROR
            } else {
                messages::WARNING
            },
            summary,
            detail,
            attribute: path
                .map(|path| nearest_attribute(&path, config, diagnostic.object.is_some())),
        }
    }

    fn redactor(&self, diagnostic: &Diagnostic) -> Redactor {
        let names = diagnostic.object.iter().flat_map(|subject| {
            [
                Some(&subject.name),
                Some(&subject.kind),
                subject.namespace.as_ref(),
            ]
        });
        let public: Vec<&String> = names.flatten().collect();
        Redactor::of(
            self.secrets
                .iter()
                .filter(|secret| !public.contains(secret)),
        )
    }
}

/// The short string that an error is about, in quotes, as the server's own refusal would give it.
fn refused_text(diagnostic: &Diagnostic, wording: &Wording, config: &Value) -> Option<String> {
    let is_about_value =
        diagnostic.is_error() && ![Code::UnknownField, Code::Conflict].contains(&diagnostic.code);
    diagnostic
        .object
        .as_ref()
        .filter(|subject| is_about_value && !subject.kind.eq_ignore_ascii_case("Secret"))?;
    let object =
        Catalogs::built_in().coerced(&Object::new(config.get(wording.object_argument?).to_node()));
    let text = diagnostic
        .path
        .as_ref()?
        .find(&object.root)?
        .as_str()
        .filter(|text| text.len() <= LONGEST_QUOTED)?;
    Some(format!("{text:?}"))
}

/// Gives as much of the path as the configuration has. An object's lists were checked without their
/// nulls.
fn nearest_attribute(path: &FieldPath, config: &Value, skips_nulls: bool) -> AttributePath {
    let (mut value, mut steps) = (config, Vec::new());
    for step in &path.0 {
        let found = match (step, value) {
            (Step::Key(name), Value::Object(entries)) => {
                entries.get(&**name).map(|child| (attribute(name), child))
            }
            (Step::Key(name), Value::Map(_, entries)) => entries.get(&**name).map(|child| {
                (
                    PathStep {
                        key: Some(name.to_string()),
                        ..PathStep::default()
                    },
                    child,
                )
            }),
            (Step::Index(wanted), Value::List(_, items) | Value::Tuple(items)) => {
                let mut counted = (0..)
                    .zip(items)
                    .filter(|(_, item)| !(skips_nulls && item.is_null()));
                counted.nth(*wanted).map(|(index, child)| {
                    (
                        PathStep {
                            index: Some(index),
                            ..PathStep::default()
                        },
                        child,
                    )
                })
            }
            _ => None,
        };
        let Some((step, child)) = found else { break };
        steps.push(step);
        value = child;
    }
    AttributePath { steps }
}

pub fn attribute(name: &str) -> PathStep {
    PathStep {
        attribute: Some(name.into()),
        ..PathStep::default()
    }
}
