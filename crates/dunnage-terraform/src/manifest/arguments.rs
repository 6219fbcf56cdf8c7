//! The resource's arguments, as a configuration, a plan or a state holds them.

use std::time::Duration;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::condition::WaitCondition;
use dunnage_engine::object::replace::ReplacePolicy;
use dunnage_engine::standalone::{Catalogs, Manifest, Successor};
use dunnage_manifest::Object;
use dunnage_schema::Catalog;
use dunnage_syntax::{Code, Diagnostic, FieldPath, FieldPattern, Node};

use super::masking::{MASK, defer, has_mask, unmasked};

use super::{wait, write_only};
use crate::arguments::Argument;
use crate::lifecycle::DEFAULT_TIMEOUT;
use crate::provider::Call;

/// The field manager of hashicorp/kubernetes. Under any other, the fields that it applied would
/// never be removed.
const DEFAULT_MANAGER: &str = "Terraform";

pub struct Arguments {
    pub written: Object,
    pub write_only: Node,
    pub computed: Vec<FieldPattern>,
    sensitive: Vec<FieldPattern>,
    replace: ReplacePolicy,
    pub conditions: Vec<WaitCondition>,
    pub timeouts: Timeouts,
    pub manager: String,
    force_conflicts: bool,
}

pub struct Timeouts {
    pub create: Duration,
    pub update: Duration,
    pub delete: Duration,
}

impl Arguments {
    pub fn read(values: &Node) -> Result<Arguments, Diagnostic> {
        let arguments = Argument::root(values);
        let timeout = |name| {
            arguments
                .block("timeouts")
                .get(name)
                .duration(DEFAULT_TIMEOUT)
        };
        let hideable = |text: &str| {
            let pattern: FieldPattern = text.parse()?;
            if pattern.covers_identity() {
                return Err(format!(
                    "{text} says which object it is, and cannot be hidden"
                ));
            }
            Ok(pattern)
        };
        Ok(Arguments {
            written: Object::new(arguments.get("manifest").node.clone()),
            write_only: arguments.get("manifest_wo").node.clone(),
            computed: arguments.get("computed_fields").all_parsed(str::parse)?,
            sensitive: arguments.get("sensitive_fields").all_parsed(hideable)?,
            replace: if arguments.get("allow_replace").is_true() {
                ReplacePolicy::Allowed
            } else {
                ReplacePolicy::Disposable
            },
            conditions: wait::conditions(&arguments)?,
            timeouts: Timeouts {
                create: timeout("create")?,
                update: timeout("update")?,
                delete: timeout("delete")?,
            },
            manager: arguments
                .block("field_manager")
                .get("name")
                .text()
                .unwrap_or(DEFAULT_MANAGER)
                .into(),
            force_conflicts: arguments
                .block("field_manager")
                .get("force_conflicts")
                .is_true(),
        })
    }

    /// Refuses what is wrong on any cluster.
    pub fn validate(&self) -> Result<(), Diagnostic> {
        let mut values = Node::NULL;
        values.set_at(&["manifest"], self.named().root);
        values.set_at(&["manifest_wo"], self.write_only.clone());
        let [manifest, extra] =
            ["manifest", "manifest_wo"].map(|name| Argument::root(&values).get(name));
        for argument in [
            Some(&manifest),
            Some(&extra).filter(|extra| !extra.node.is_null()),
        ]
        .into_iter()
        .flatten()
        {
            if argument.node.as_map().is_none() && !argument.node.is_unknown() {
                let error = argument.invalid(format!(
                    "is {}, and must be an object",
                    argument.node.value.type_name()
                ));
                return Err(
                    error.help("yamldecode() reads one YAML document; `for_each` or dunnage_release takes several")
                );
            }
        }
        if manifest
            .get("kind")
            .text()
            .is_some_and(|kind| kind.ends_with("List"))
            && manifest.node.get("items").is_some()
        {
            return Err(manifest
                .invalid("is a list of objects")
                .help("use `for_each` over its items, or dunnage_release"));
        }
        for keys in FieldPath::IDENTITY {
            let field = keys.iter().fold(manifest.clone(), |parent, key| {
                if parent.node.is_unknown() {
                    parent
                } else {
                    parent.get(key)
                }
            });
            let is_absent = field.node.is_null() || field.node.as_str() == Some("");
            if is_absent && keys.last() != Some(&"namespace") {
                return Err(field.invalid("is not set"));
            } else if !is_absent && field.text().is_none() && !field.node.is_unknown() {
                return Err(field.invalid(format!(
                    "is {}, and must be a string",
                    field.node.value.type_name()
                )));
            } else if self
                .write_only
                .at(keys)
                .is_some_and(|value| !value.is_null())
            {
                return Err(extra.invalid(format!(
                    "cannot set `{}`, which says which object it is",
                    FieldPath::of(keys)
                )));
            }
        }
        match write_only::overlap(&self.written.root, &self.write_only, FieldPath::default()) {
            Some(path) => Err(extra
                .invalid(format!("sets `{path}`, which `manifest` sets too"))
                .help("set it in just one")),
            None => Ok(()),
        }
    }

    /// The manifest as far as it can be coerced with no cluster, which is enough to say which
    /// object it is.
    pub fn named(&self) -> Object {
        Catalogs::built_in().coerced(&self.written)
    }

    /// The object, as that which takes the place of an older one.
    pub fn as_successor(&self) -> Successor {
        let mut successor = Successor::of(&self.named());
        successor.deletes_data = self.replace == ReplacePolicy::Allowed;
        successor
    }

    /// The fields that `object` leaves out.
    pub fn hidden(&self, object: &Object) -> Vec<FieldPattern> {
        let secret = ["data", "stringData"]
            .into_iter()
            .filter(|_| object.is_secret())
            .map(|field| FieldPattern::of(&[field]));
        self.sensitive.iter().cloned().chain(secret).collect()
    }

    pub fn conceal_in(&self, call: &Call) {
        self.sensitive
            .iter()
            .flat_map(|pattern| pattern.find(&self.written.root))
            .for_each(|value| call.conceal(value));
        call.conceal(&write_only::secrets(&self.write_only));
    }

    /// What is sent. For an update, `existing` is the stored manifest and the live object.
    pub fn sent(
        &self,
        catalog: &Catalog,
        existing: Option<(&Object, &Object)>,
    ) -> Result<Object, Diagnostic> {
        let mut object = match existing {
            Some((old, live)) => {
                let mut written = self.written.clone();
                if !self.computed.is_empty() {
                    defer(&mut written.root, &old.root, &self.computed);
                }
                unmasked(&written, live)
            }
            None if has_mask(&self.written.root) => {
                let message = format!(
                    "{} is not on the cluster, and its manifest has {MASK:?}",
                    self.written.subject()
                );
                return Err(self.written.blame(
                    Diagnostic::error(Code::Usage, message).help("write the value itself there"),
                ));
            }
            None => self.written.clone(),
        };
        write_only::merge(&mut object.root, &self.write_only);
        Ok(catalog.coerced(&object))
    }

    /// `home` is the namespace that the object is in already.
    pub fn to_manifest(
        &self,
        object: Object,
        cluster: &Cluster,
        home: Option<&str>,
        adopts: bool,
    ) -> Manifest {
        let namespace = home
            .filter(|namespace| !namespace.is_empty())
            .unwrap_or(&cluster.client().destination().namespace);
        let (manager, force_conflicts) = (self.manager.as_str().into(), self.force_conflicts);
        Manifest {
            manager,
            force_conflicts,
            adopts,
            replace: self.replace,
            ..Manifest::new(object, namespace)
        }
    }
}
