//! `replacements`: a value is copied from one object's field into fields of others.

mod embedded;
pub mod path;
mod value;

use std::sync::Arc;

use dunnage_syntax::{Code, Diagnostic, Node, Related, Span, Trace};

use self::path::{Path, PathPart};
use self::value::{Replacing, retyped};
use crate::collection::Collection;
use crate::context::Context;
use crate::error::Result;
use crate::field_spec::Kinds;
use crate::fields::{Fields, Quoted, Strictness, Text, invalid};
use crate::folder::Folder;
use crate::resource::{History, Resource, scope_of};
use crate::selector::Selector;
use crate::{documents, embedded_text, scalar, secrecy};

pub enum Entry {
    File(Text),
    Inline(Box<Replacement>),
}

pub struct Replacement {
    source: Source,
    targets: Vec<Target>,
}

enum Source {
    Value(Text),
    Field {
        kinds: Kinds,
        name: Text,
        namespace: Text,
        path: Path,
        options: Options,
        span: Span,
    },
}

struct Target {
    select: Selector,
    reject: Vec<Selector>,
    paths: Vec<Path>,
    options: Options,
}

struct Options {
    delimiter: Text,
    index: i64,
    create: bool,
}

impl Entry {
    pub fn read(fields: Fields) -> Result<Entry> {
        let fields = fields.only("a replacement", "path source sourceValue targets")?;
        let path = fields.text("path")?;
        if path.is_empty() {
            Ok(Entry::Inline(Box::new(Replacement::read(fields)?)))
        } else if fields.get("source").or(fields.get("targets")).is_some() {
            Err(invalid(
                "a replacement with a `path` has its `source` and `targets` in that file",
                path.span,
            ))
        } else {
            Ok(Entry::File(path))
        }
    }
}

pub fn apply(folder: &Folder, entries: &[Entry], collection: &mut Collection) -> Result<()> {
    for entry in entries {
        match entry {
            Entry::Inline(replacement) => replacement.apply(folder.context, collection)?,
            Entry::File(path) => {
                let settings = documents::settings(folder.context, &*folder.text(path)?)?;
                for item in settings
                    .as_list()
                    .unwrap_or(std::slice::from_ref(&settings))
                {
                    Replacement::read(Fields::new(item, "a replacement", Strictness::Lenient)?)?
                        .apply(folder.context, collection)?;
                }
            }
        }
    }
    Ok(())
}

impl Options {
    fn read(fields: Fields) -> Result<Options> {
        let fields = fields.child("options")?.only(
            "a replacement's `options`",
            "delimiter index create encoding",
        )?;
        Ok(Options {
            delimiter: fields.text("delimiter")?,
            index: fields.int("index")?,
            create: fields.flag("create")?,
        })
    }
}

impl Replacement {
    fn read(fields: Fields) -> Result<Replacement> {
        let or_name = |path: Text, span| Path::new(path.or(Text::new("metadata.name", span)));
        let field = fields.optional("source", |source| {
            let source = source.only(
                "a replacement's `source`",
                "group version kind name namespace fieldPath options",
            )?;
            let (name, namespace, span) = (
                source.text("name")?,
                source.text("namespace")?,
                source.span(),
            );
            let (path, options) = (
                or_name(source.text("fieldPath")?, span)?,
                Options::read(source)?,
            );
            Ok(Source::Field {
                kinds: Kinds::read(source)?,
                name,
                namespace,
                path,
                options,
                span,
            })
        })?;
        let targets = fields.each("targets", |target| {
            let target =
                target.only("a replacement's target", "select reject fieldPaths options")?;
            let mut paths = target.texts("fieldPaths")?;
            paths.resize(paths.len().max(1), Text::default());
            Ok(Target {
                select: (target.optional("select", Selector::read)?).ok_or_else(|| {
                    invalid("a replacement's target needs `select`", target.span())
                })?,
                reject: target.each("reject", Selector::read)?,
                paths: paths
                    .into_iter()
                    .map(|path| or_name(path, target.span()))
                    .collect::<Result<_>>()?,
                options: Options::read(target)?,
            })
        })?;
        match (field, fields.get("sourceValue")) {
            _ if targets.is_empty() => Err(invalid("a replacement needs `targets`", fields.span())),
            (Some(source), None) => Ok(Replacement { source, targets }),
            (None, Some(_)) => Ok(Replacement {
                source: Source::Value(fields.text("sourceValue")?),
                targets,
            }),
            _ => Err(invalid(
                "a replacement needs one of `source` and `sourceValue`",
                fields.span(),
            )),
        }
    }

    fn apply(&self, context: &Context, collection: &mut Collection) -> Result<()> {
        let value = self.source.value(context, collection)?;
        for target in &self.targets {
            let slots = target
                .select
                .filter(collection, |resource| target.admits(context, resource));
            if slots
                .iter()
                .filter_map(|&slot| collection.get(slot))
                .any(Resource::is_secret)
            {
                secrecy::conceal_values(context.host.sources, &value.node);
            }
            for path in target.paths.iter().filter(|_| !slots.is_empty()) {
                let related = vec![Related {
                    message: "copied by this replacement".into(),
                    span: path.written.span,
                }];
                let span = embedded_text::add_traced(
                    context.host.sources,
                    &value.text,
                    Trace {
                        span: value.node.span,
                        related,
                    },
                )?;
                for &slot in &slots {
                    collection.edit(context, slot, |resource| {
                        target.copy(context, resource, path, &value, span)
                    })?;
                }
            }
        }
        Ok(())
    }
}

impl Source {
    fn value(&self, context: &Context, collection: &Collection) -> Result<Replacing> {
        let (kinds, name, namespace, path, options, span) = match self {
            Source::Value(text) => {
                return Ok(Replacing {
                    node: Node::new(scalar::resolve(text), text.span),
                    text: text.value.clone(),
                });
            }
            Source::Field {
                kinds,
                name,
                namespace,
                path,
                options,
                span,
            } => (kinds, name, namespace, path, options, *span),
        };
        let fits = |(_, resource): &(usize, &Resource)| {
            resource.ids().any(|id| {
                kinds.matches(&id)
                    && (name.is_empty() || id.name == &**name)
                    && (namespace.is_empty() || scope_of(id.namespace) == &**namespace)
            })
        };
        let found: Vec<_> = match name.is_empty() {
            true => collection.iter().filter(fits).take(2).collect(),
            false => collection
                .candidates(name, None)
                .filter(fits)
                .take(2)
                .collect(),
        };
        let resource = match found[..] {
            [] => {
                return Err(Diagnostic::error(
                    Code::UnmatchedTarget,
                    "the replacement's source matches no object",
                )
                .at(span));
            }
            [(_, resource)] => resource,
            [(_, first), (_, second), ..] => {
                let error = Diagnostic::error(
                    Code::AmbiguousTarget,
                    "the replacement's source matches several objects",
                )
                .at(span);
                let related = |error: Diagnostic, it: &Resource| {
                    error.related(format!("it matches {}", it.subject()), it.span())
                };
                return Err([first, second].into_iter().fold(error, related));
            }
        };
        let fail = |message: String, span| {
            resource
                .blame(refusal(message, span))
                .related("the source", resource.span())
        };
        let node = path
            .find(&resource.node)
            .filter(|node| !scalar::is_blank(node));
        let node = node.ok_or_else(|| {
            fail(
                format!("there is no {} to copy", Quoted(&path.written)),
                path.written.span,
            )
        })?;
        let text = resource.spelling(context).text(node);
        if options.delimiter.is_empty() {
            return Ok(Replacing {
                node: node.clone(),
                text,
            });
        }
        let part = usize::try_from(options.index)
            .ok()
            .and_then(|index| text.split(&*options.delimiter).nth(index));
        let Some(part) = part.filter(|_| scalar::is_scalar(node)) else {
            let message = format!(
                "{} has no part {} between delimiters",
                Quoted(&path.written),
                options.index
            );
            return Err(fail(message, options.delimiter.span));
        };
        Ok(Replacing {
            node: Node::new(part, node.span),
            text: part.into(),
        })
    }
}

impl Target {
    /// A `reject` works by identity alone, and by labels and annotations alone.
    fn admits(&self, context: &Context, resource: &Resource) -> bool {
        let rejects = |reject: &Selector| {
            (reject.tests_identity() && reject.matches_any_id(resource))
                || (reject.tests_metadata() && reject.matches_metadata(context, resource))
        };
        self.select.matches_any_id(resource)
            && self.select.matches_metadata(context, resource)
            && !self.reject.iter().any(rejects)
    }

    /// `copied` is where a scalar that takes the value points.
    fn copy(
        &self,
        context: &Context,
        resource: &mut Resource,
        path: &Path,
        value: &Replacing,
        copied: Span,
    ) -> Result<()> {
        let (blamed, field_name) = (path.written.span, Quoted(&path.written));
        let is_annotation = matches!(&path.steps[..], [PathPart::Field(a), PathPart::Field(b), _] if a == "metadata" && b == "annotations");
        resource.expose_annotations();
        let (spelling, enters_text) =
            (resource.spelling(context), path.enters_text(&resource.node));
        let mut takes_any_type = resource.has_untyped_fields;
        let create = self.options.create.then_some(blamed);
        let found = path::visit(
            &mut resource.node,
            &path.steps,
            create,
            &mut |field, rest, is_new| {
                context
                    .budget
                    .admit(&value.node, path.steps.len(), blamed)?;
                context
                    .budget
                    .spend(field.as_str().map_or(0, str::len), blamed)?;
                takes_any_type |= is_new;
                if !rest.is_empty() {
                    let pay = || context.budget.admit(&value.node, 0, blamed);
                    let edited = embedded::replace(
                        &scalar::text(field),
                        rest,
                        value,
                        self.options.create,
                        &pay,
                    )?;
                    let edited = edited.ok_or_else(|| {
                        refusal(
                            format!("the text on the way to {field_name} has no such field"),
                            blamed,
                        )
                    })?;
                    // Aliases may have made it grow.
                    context.budget.spend(
                        edited.len().saturating_sub(scalar::text(field).len()),
                        blamed,
                    )?;
                    if enters_text {
                        field.value = edited.into();
                    } else {
                        let message =
                            "kustomize changes nothing inside a text that it reaches by a pattern";
                        context.report(
                            Diagnostic::warning(Code::IneffectivePatch, message).at(blamed),
                        );
                    }
                } else if !scalar::is_scalar(field) || (is_new && !scalar::is_scalar(&value.node)) {
                    if !self.options.delimiter.is_empty() {
                        return Err(refusal(
                            format!("{field_name} is no scalar, so a delimiter cannot split it"),
                            blamed,
                        ));
                    }
                    *field = value.node.clone();
                } else {
                    let text = self.options.spliced(
                        &if is_new {
                            Arc::default()
                        } else {
                            spelling.text(field)
                        },
                        &value.text,
                    );
                    let typed = match retyped(field, &text).filter(|_| !is_new) {
                        _ if is_annotation => text.into(),
                        Some(typed) => typed,
                        None if takes_any_type => scalar::resolve(&text),
                        None => {
                            let message = format!(
                                "{field_name} is {}, and the value to copy is not",
                                field.value.type_name()
                            );
                            let error = refusal(message, blamed)
                                .help("kustomize keeps the type of the field that it copies into");
                            return Err(error
                                .related("the field", field.span)
                                .related("the value", value.node.span));
                        }
                    };
                    *field = Node::new(typed, copied);
                }
                Ok(())
            },
        )?;
        resource.has_untyped_fields = takes_any_type;
        resource.align_twins();
        if matches!(&*path.written, "metadata" | "metadata.annotations") {
            resource.history = History::default();
        }
        if found.unwrap_or(0) > 0 {
            return Ok(());
        }
        let error = refusal(format!("there is no {field_name} to copy into"), blamed)
            .related("the target", resource.span());
        Err(match (found, create) {
            (None, _) => error.help(
                "a value on the way is null, or is not the map or list that the path takes it for",
            ),
            (Some(_), None) => error.help("`options: {create: true}` makes the field"),
            (Some(_), Some(_)) => error,
        })
    }
}

impl Options {
    /// Puts a text in place of one part of another, or before or after all parts.
    fn spliced(&self, old: &str, new: &Arc<str>) -> Arc<str> {
        if self.delimiter.is_empty() {
            return new.clone();
        }
        let mut parts: Vec<&str> = old.split(&*self.delimiter).collect();
        match usize::try_from(self.index) {
            Ok(index) if index < parts.len() => parts[index] = new,
            Ok(_) => parts.push(new),
            Err(_) => parts.insert(0, new),
        }
        parts.join(&self.delimiter).into()
    }
}

fn refusal(message: String, span: Span) -> Diagnostic {
    Diagnostic::error(Code::InvalidReplacement, message).at(span)
}
