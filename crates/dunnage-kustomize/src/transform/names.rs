//! `namespace`, `namePrefix` and `nameSuffix`.

use dunnage_syntax::{Key, Node};

use crate::collection::Collection;
use crate::context::Context;
use crate::error::Result;
use crate::field_spec::{Create, FieldSpec, ensure_scalar};
use crate::fields::{Fields, Text, invalid};
use crate::resource::{CLUSTER, Resource};
use crate::scalar;

pub struct Namespace {
    name: Text,
    unset_only: bool,
    subjects: Subjects,
}

/// Which subjects of a role binding are moved, besides those that refer to an account in the build.
#[derive(Clone, Copy)]
enum Subjects {
    NamedDefault,
    ServiceAccounts,
    None,
}

impl Namespace {
    pub fn new(name: Text) -> Namespace {
        Namespace {
            name,
            unset_only: false,
            subjects: Subjects::NamedDefault,
        }
    }

    pub fn read_plugin(fields: Fields) -> Result<Namespace> {
        let mode = fields.text("setRoleBindingSubjects")?;
        let subjects = match &*mode {
            "" | "defaultOnly" => Subjects::NamedDefault,
            "allServiceAccounts" => Subjects::ServiceAccounts,
            "none" => Subjects::None,
            _ => {
                return Err(invalid(
                    "`setRoleBindingSubjects` must be `defaultOnly`, `allServiceAccounts` or `none`",
                    mode.span,
                ));
            }
        };
        Ok(Namespace {
            name: fields.child("metadata")?.text("namespace")?,
            unset_only: fields.flag("unsetOnly")?,
            subjects,
        })
    }

    pub fn apply(
        &self,
        context: &Context,
        specs: &[FieldSpec],
        collection: &mut Collection,
    ) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        // A chart is given the namespace as its release's, and places its objects itself.
        collection.edit_all(context, |resource| {
            if resource.history.from_chart {
                return Ok(());
            }
            resource.remember_id();
            self.move_object(context, resource, specs)
        })?;
        collection
            .ensure_all_distinct()
            .map_err(|error| error.related("both are in this namespace", self.name.span))
    }

    pub fn move_object(
        &self,
        context: &Context,
        resource: &mut Resource,
        specs: &[FieldSpec],
    ) -> Result<()> {
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        let (create, set) = (Create::Scalar(self.name.span), &mut |field: &mut Node| {
            self.set(context, field)
        });
        if resource.id().scope != CLUSTER {
            FieldSpec::any_kind("metadata/namespace").apply(resource, create, set)?;
        }
        if is_binding(resource.kind()) {
            self.move_subjects(context, &mut resource.node)?;
        }
        for spec in specs {
            let is_settled = match &*spec.path {
                "metadata/namespace" => true,
                "metadata/name" => resource.api_version() != "v1",
                "subjects/namespace" => is_binding(&spec.kinds.kind),
                _ => false,
            };
            if !is_settled {
                spec.apply(resource, create, set)?;
            }
        }
        Ok(())
    }

    fn move_subjects(&self, context: &Context, binding: &mut Node) -> Result<()> {
        let (key, wanted) = match self.subjects {
            Subjects::NamedDefault => ("name", "default"),
            Subjects::ServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(()),
        };
        let subjects = binding
            .get_mut("subjects")
            .and_then(Node::as_list_mut)
            .into_iter()
            .flatten();
        let chosen = subjects.filter(|subject| subject.str_at(&[key]) == Some(wanted));
        chosen.filter_map(Node::as_map_mut).try_for_each(|subject| {
            self.set(
                context,
                subject.get_or_insert(Key::new("namespace", self.name.span)),
            )
        })
    }

    fn set(&self, context: &Context, field: &mut Node) -> Result<()> {
        ensure_scalar(field, "a namespace")?;
        if !self.unset_only || scalar::text(field).is_empty() {
            context.budget.spend(self.name.len(), self.name.span)?;
            *field = self.name.node();
        }
        Ok(())
    }
}

pub enum Affix {
    Prefix(Text),
    Suffix(Text),
}

impl Affix {
    pub fn apply(
        &self,
        context: &Context,
        specs: &[FieldSpec],
        collection: &mut Collection,
    ) -> Result<()> {
        let (Affix::Prefix(text) | Affix::Suffix(text)) = self;
        if text.is_empty() {
            return Ok(());
        }
        // Objects are pointed at by their names, so a name keeps its place unless the affix is what
        // is wrong with it.
        let is_suspect = !text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
        collection.edit_all(context, |resource| {
            let first = resource.original_id();
            let is_service = first.kind == "APIService" && first.group == "apiregistration.k8s.io";
            if is_service || matches!(first.kind, "CustomResourceDefinition" | "Namespace") {
                return Ok(());
            }
            for spec in specs {
                if !spec.kinds.matches(&resource.original_id()) {
                    continue;
                }
                if spec.path == "metadata/name" {
                    resource.read_identity(context);
                    resource.remember_id();
                    match self {
                        Affix::Prefix(_) => resource.history.prefixes.push(text.value.clone()),
                        Affix::Suffix(_) => resource.history.suffixes.push(text.value.clone()),
                    }
                }
                let spelling = resource.spelling(context);
                spec.apply(resource, Create::Scalar(text.span), &mut |field| {
                    ensure_scalar(field, "a name")?;
                    let name = spelling.text(field);
                    context.budget.spend(name.len() + text.len(), text.span)?;
                    let name = if matches!(self, Affix::Prefix(_)) {
                        [&**text, &*name]
                    } else {
                        [&*name, &**text]
                    };
                    *field = Node::new(
                        name.concat(),
                        if is_suspect { text.span } else { field.span },
                    );
                    Ok(())
                })?;
            }
            Ok(())
        })
    }
}
