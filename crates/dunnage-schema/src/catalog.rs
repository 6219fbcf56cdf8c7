//! The kinds that objects are judged by.

use std::sync::OnceLock;

use dunnage_manifest::{Object, split_api_version};
use dunnage_syntax::{Code, Diagnostic, Node, Value};
use rustc_hash::FxHashMap;

use crate::definitions::{Definitions, Type};
use crate::embedded::{self, KindRow, PROBED, TYPES};
use crate::schema::Schema;
use crate::{GroupSchemas, KubeVersion};

pub struct Catalog {
    pub(crate) target: Target,
    groups: Vec<GroupSchemas>,
    /// Whether a dry run follows, in which the cluster runs the CEL rules that it has.
    has_dry_run: bool,
    /// By group and kind.
    crds: FxHashMap<(String, String), Crd>,
}

/// The server whose verdict is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub version: KubeVersion,
    /// It differs where `version` stands in for a release that has no schemas here.
    pub asked: KubeVersion,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// A server of this release with default settings, which the user named.
    Named,
    /// The same, but the user named no release, or one without schemas here.
    Assumed,
    /// A real cluster, whose feature gates are unknown.
    Cluster,
}

struct Crd {
    namespaced: bool,
    versions: Vec<CrdVersion>,
}

struct CrdVersion {
    api_version: String,
    definition: Node,
    schema: OnceLock<Schema>,
    has_new_rules: OnceLock<bool>,
}

/// One kind at one API version.
pub(crate) struct Kind<'a> {
    pub root: Type<'a>,
    pub origin: Origin<'a>,
    pub namespaced: bool,
    pub has_status: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// Kubernetes' own, or an extension server's.
    Compiled { is_optional: bool },
    /// A CRD's, as a cluster publishes it.
    Published,
    /// This entry of a CRD's `versions`.
    Crd(&'a Node),
}

impl Catalog {
    /// The built-in kinds of a release. If there are none for it, the nearest release stands in,
    /// with a warning.
    pub fn embedded(wanted: Option<KubeVersion>) -> (Catalog, Option<Diagnostic>) {
        let (oldest, newest) = embedded::releases().into_inner();
        let version = wanted.map_or(*PROBED.end(), |wanted| wanted.clamp(oldest, newest));
        let notice = wanted.filter(|wanted| *wanted != version).map(|wanted| {
            let message = format!(
                "there are no schemas for Kubernetes {wanted}, so those of {version} are used"
            );
            Diagnostic::warning(Code::UnknownKubeVersion, message).help(format!(
                "{oldest} to {newest} are built in; `--cluster` uses a cluster's own"
            ))
        });
        let basis = if wanted == Some(version) {
            Basis::Named
        } else {
            Basis::Assumed
        };
        (
            Catalog::new(Target {
                version,
                asked: wanted.unwrap_or(version),
                basis,
            }),
            notice,
        )
    }

    /// No kinds until groups are added. Rules that a cluster's version or feature gates could lift
    /// are left out.
    pub fn for_cluster(version: KubeVersion) -> Catalog {
        Catalog::new(Target {
            version,
            asked: version,
            basis: Basis::Cluster,
        })
    }

    fn new(target: Target) -> Catalog {
        Catalog {
            target,
            groups: Vec::new(),
            has_dry_run: target.basis == Basis::Cluster,
            crds: FxHashMap::default(),
        }
    }

    /// Has the CEL rules that a cluster publishes evaluated too, for when no dry run follows.
    pub fn without_dry_run(self) -> Catalog {
        Catalog {
            has_dry_run: false,
            ..self
        }
    }

    pub fn add_group(&mut self, group: GroupSchemas) {
        self.groups.push(group);
    }

    /// Adds the kind that a CRD defines, in place of any earlier definition.
    pub fn add_crd(&mut self, crd: &Object) {
        // Older CRDs keep their schemas elsewhere, and no supported server takes them.
        if crd.api_version() != "apiextensions.k8s.io/v1" {
            return;
        }
        let (group, kind) = (
            crd.text(&["spec", "group"]),
            crd.text(&["spec", "names", "kind"]),
        );
        let is_served = |version: &&Node| {
            matches!(
                version.get("served").map(|it| &it.value),
                Some(Value::Bool(true) | Value::Unknown)
            )
        };
        let versions = crd
            .root
            .items_at(&["spec", "versions"])
            .iter()
            .filter(is_served)
            .map(|version| CrdVersion {
                api_version: format!("{group}/{}", version.str_at(&["name"]).unwrap_or_default()),
                definition: version.clone(),
                schema: OnceLock::new(),
                has_new_rules: OnceLock::new(),
            });
        let crd = Crd {
            namespaced: crd.text(&["spec", "scope"]) != "Cluster",
            versions: versions.collect(),
        };
        if group.contains('.') && !crd.versions.is_empty() {
            self.crds.insert((group.into(), kind.into()), crd);
        }
    }

    pub(crate) fn kind(&self, api_version: &str, kind: &str) -> Option<Kind<'_>> {
        if let Some(crd) = self.crd(api_version, kind) {
            return crd
                .versions
                .iter()
                .find(|it| it.api_version == api_version)
                .map(|it| it.kind(crd.namespaced));
        }
        if self.target.basis != Basis::Cluster {
            return Kind::listed(
                embedded::kind(self.target.version, api_version, kind)?,
                &TYPES,
            );
        }
        self.published(api_version, kind)
    }

    fn published(&self, api_version: &str, kind: &str) -> Option<Kind<'_>> {
        let groups = self.groups.iter().filter(|group| {
            group
                .kinds()
                .next()
                .is_some_and(|it| it.api_version == api_version)
        });
        groups.rev().find_map(|group| {
            Kind::listed(
                group.kinds().find(|row| row.kind == kind)?,
                &group.definitions,
            )
        })
    }

    /// Whether a custom kind's CEL rules must be evaluated here, since no dry run will do it.
    pub(crate) fn runs_rules(&self, api_version: &str, kind: &str) -> bool {
        let added = self
            .crd(api_version, kind)
            .and_then(|crd| crd.versions.iter().find(|it| it.api_version == api_version));
        let has_new_rules = |version: &CrdVersion| {
            let is_new = || {
                self.published(api_version, kind)
                    .is_none_or(|old| !version.kind(true).root.has_rules_of(&old.root))
            };
            *version.has_new_rules.get_or_init(is_new)
        };
        !self.has_dry_run || added.is_some_and(has_new_rules)
    }

    /// Whether a CRD that was added defines the kind, at whichever version.
    pub(crate) fn has_crd(&self, api_version: &str, kind: &str) -> bool {
        self.crd(api_version, kind).is_some()
    }

    fn crd(&self, api_version: &str, kind: &str) -> Option<&Crd> {
        let group = split_api_version(api_version).0;
        if group.contains('.') {
            self.crds.get(&(group.into(), kind.into()))
        } else {
            None
        }
    }

    /// The API version and name of every kind that is served by default, built-in ones among them.
    pub(crate) fn names(&self) -> Vec<(&str, &str)> {
        let release = self
            .target
            .version
            .clamp(*PROBED.start(), *embedded::releases().end());
        let rows = embedded::kinds(release).chain(self.groups.iter().flat_map(GroupSchemas::kinds));
        let mut names: Vec<_> = rows
            .filter(|row| !row.is("optional"))
            .map(|row| (row.api_version, row.kind))
            .collect();
        for ((_, kind), crd) in &self.crds {
            names.extend(
                crd.versions
                    .iter()
                    .map(|version| (version.api_version.as_str(), kind.as_str())),
            );
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The embedded type whose `required` and `enum` hold for a kind. A cluster's own are not to be
    /// trusted.
    pub(crate) fn claims(&self, api_version: &str, kind: &str) -> Option<Type<'static>> {
        TYPES
            .get(embedded::kind(self.target.version, api_version, kind)?.label)
            .filter(|_| self.target.has_rules())
    }
}

impl Target {
    /// Whether what the real servers were seen to refuse holds here. Later releases lift rules now
    /// and then.
    pub(crate) fn has_rules(self) -> bool {
        self.basis != Basis::Cluster || PROBED.contains(&self.version)
    }
}

impl CrdVersion {
    fn kind(&self, namespaced: bool) -> Kind<'_> {
        let schema = self.schema.get_or_init(|| {
            let written = self
                .definition
                .at(&["schema", "openAPIV3Schema"])
                .unwrap_or(&Node::NULL);
            Schema::decode(written, &|_| None)
        });
        let has_status = self
            .definition
            .at(&["subresources", "status"])
            .is_some_and(|status| !status.is_null());
        Kind {
            root: TYPES.resolve(schema),
            origin: Origin::Crd(&self.definition),
            namespaced,
            has_status,
        }
    }
}

impl<'a> Kind<'a> {
    fn listed(row: KindRow, definitions: &'a Definitions) -> Option<Kind<'a>> {
        let origin = if row.is("custom") {
            Origin::Published
        } else {
            Origin::Compiled {
                is_optional: row.is("optional"),
            }
        };
        Some(Kind {
            root: definitions.get(row.label)?,
            origin,
            namespaced: row.is("namespaced"),
            has_status: row.is("status"),
        })
    }

    pub(crate) fn is_custom(&self) -> bool {
        !matches!(self.origin, Origin::Compiled { .. })
    }
}
