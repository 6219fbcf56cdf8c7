//! Field specs say which fields of which kinds a transformer sets: `spec/template/metadata/labels`
//! of a Deployment.

use std::borrow::Cow;

use dunnage_syntax::{Code, Diagnostic, Key, Map, Node, Span, Value};

use crate::error::Result;
use crate::fields::{Fields, Quoted, invalid};
use crate::limits;
use crate::resource::{Id, Resource};

const MAX_PATH_STEPS: usize = 64;
/// Each spec that joins a list is compared with all that are there.
const MAX_SPECS: usize = 10_000;

/// An empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kinds {
    pub group: Cow<'static, str>,
    pub version: Cow<'static, str>,
    pub kind: Cow<'static, str>,
}

#[derive(Clone, Debug)]
pub struct FieldSpec {
    pub kinds: Kinds,
    /// Keys between slashes. Lists on the way are entered; a key that ends in `[]` is a list, and
    /// is never created.
    pub path: Cow<'static, str>,
    pub create: bool,
    pub span: Span,
}

/// What a missing field is made as, where the spec allows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Create {
    Nothing,
    Map(Span),
    Scalar(Span),
}

impl Kinds {
    pub fn read(fields: Fields) -> Result<Kinds> {
        let part = |name| Ok::<_, Diagnostic>(Cow::Owned(fields.text(name)?.to_string()));
        Ok(Kinds {
            group: part("group")?,
            version: part("version")?,
            kind: part("kind")?,
        })
    }

    pub fn matches(&self, id: &Id) -> bool {
        self.matches_parts(id.group, id.version, id.kind)
    }

    fn matches_parts(&self, group: &str, version: &str, kind: &str) -> bool {
        let fits = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        fits(&self.kind, kind) && fits(&self.group, group) && fits(&self.version, version)
    }
}

impl FieldSpec {
    pub fn any_kind(path: &'static str) -> FieldSpec {
        FieldSpec {
            kinds: Kinds::default(),
            path: path.into(),
            create: true,
            span: Span::NONE,
        }
    }

    pub fn new(kinds: Kinds, path: String, create: bool, span: Span) -> Result<FieldSpec> {
        if path.matches('/').count() >= MAX_PATH_STEPS {
            return Err(limits::limit(
                format!("the field spec's path is past the limit of {MAX_PATH_STEPS} steps"),
                span,
            ));
        }
        Ok(FieldSpec {
            kinds,
            path: path.into(),
            create,
            span,
        })
    }

    pub fn read(fields: Fields) -> Result<FieldSpec> {
        let fields = fields.only("a field spec", "group version kind path create")?;
        let path = fields.text("path")?;
        FieldSpec::new(
            Kinds::read(fields)?,
            path.to_string(),
            fields.flag("create")?,
            path.span.or(fields.span()),
        )
    }

    /// Calls `set` on each field of the object that the spec names.
    pub fn apply(
        &self,
        resource: &mut Resource,
        create: Create,
        set: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        if self.kinds.matches(&resource.id()) {
            self.visit(&mut resource.node, create, set)
        } else {
            Ok(())
        }
    }

    /// Like [`FieldSpec::apply`], whatever the object's kind.
    pub fn visit(
        &self,
        root: &mut Node,
        create: Create,
        set: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        let create = if self.create { create } else { Create::Nothing };
        self.descend(
            root,
            self.path.strip_prefix('/').unwrap_or(&self.path),
            create,
            set,
        )
    }

    fn descend(
        &self,
        node: &mut Node,
        path: &str,
        create: Create,
        set: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        if let Some(items) = node.as_list_mut() {
            return items
                .iter_mut()
                .try_for_each(|item| self.descend(item, path, create, set));
        }
        if node.is_null() {
            return Ok(());
        }
        let (step, rest) = split_first(path, '/');
        let (name, is_list) = step
            .strip_suffix("[]")
            .map_or((&*step, false), |name| (name, true));
        if node.as_map().is_none() {
            let message = format!(
                "expected a map on the way to {}, not {}",
                Quoted(&self.path),
                node.value.type_name()
            );
            return Err(Diagnostic::error(Code::WrongType, message).at(node.span));
        }
        if name.is_empty() {
            return Err(invalid(
                format!(
                    "the field spec's path {} has an empty step",
                    Quoted(&self.path)
                ),
                self.span,
            ));
        }
        let field = match create {
            Create::Map(span) | Create::Scalar(span) if !is_list => node.as_map_mut().map(|map| {
                let field = if map.get(name).is_some() {
                    map.get_or_insert(name)
                } else {
                    map.get_or_insert(Key::new(name, span))
                };
                if field.is_null() {
                    let is_scalar = rest.is_none() && matches!(create, Create::Scalar(_));
                    *field = Node::new(
                        if is_scalar {
                            Value::from("")
                        } else {
                            Map::new().into()
                        },
                        span,
                    );
                }
                field
            }),
            _ => node.get_mut(name),
        };
        let Some(field) = field else { return Ok(()) };
        if is_list && field.is_null() {
            field.value = Vec::new().into();
        }
        match rest {
            Some(rest) => self.descend(field, rest, create, set),
            None => set(field),
        }
    }
}

/// The first step of a path, and the rest if there is any. A backslash takes the meaning from a
/// separator.
pub fn split_first(path: &str, separator: char) -> (Cow<'_, str>, Option<&str>) {
    let bytes = path.as_bytes();
    let end = (0..bytes.len())
        .find(|&at| bytes[at] == separator as u8 && (at == 0 || bytes[at - 1] != b'\\'));
    let (step, rest) = end.map_or((path, None), |end| (&path[..end], Some(&path[end + 1..])));
    let is_escaped = step.bytes().any(|byte| byte == b'\\');
    (
        if is_escaped {
            step.replace(&format!("\\{separator}"), &separator.to_string())
                .into()
        } else {
            step.into()
        },
        rest,
    )
}

/// Adds specs to a list. One that covers the kinds of a listed spec with the same path adds
/// nothing, even if it covers other kinds too: that is how kustomize decides.
pub fn extend(specs: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for spec in more {
        let covers =
            |Kinds {
                 group,
                 version,
                 kind,
             }: &Kinds| spec.kinds.matches_parts(group, version, kind);
        match specs
            .iter()
            .find(|listed| listed.path == spec.path && covers(&listed.kinds))
        {
            None if specs.len() >= MAX_SPECS => {
                return Err(limits::limit(
                    format!("this is past the limit of {MAX_SPECS} field specs in a list"),
                    spec.span,
                ));
            }
            None => specs.push(spec.clone()),
            Some(listed) if listed.create == spec.create => {}
            Some(listed) => {
                let message = format!(
                    "two field specs for {} disagree on `create`",
                    Quoted(&spec.path)
                );
                let error = invalid(message, spec.span.or(listed.span));
                return Err(match (listed.span.is_none(), spec.span.is_none()) {
                    (false, false) => error.related("the other one", listed.span),
                    _ => error.help("the other one is built into kustomize"),
                });
            }
        }
    }
    Ok(())
}

/// Refuses a list or a map where a transformer is to put a scalar.
pub fn ensure_scalar(node: &Node, what: &str) -> Result<()> {
    if crate::scalar::is_scalar(node) {
        return Ok(());
    }
    Err(Diagnostic::error(
        Code::WrongType,
        format!("cannot set {what} in place of {}", node.value.type_name()),
    )
    .at(node.span))
}
