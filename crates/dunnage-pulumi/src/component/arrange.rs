//! Checks a component's objects as the program has left them, and puts them in order.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::event::event_name;
use dunnage_engine::external;
use dunnage_engine::external::Rollout;
use dunnage_engine::kinds;
use dunnage_engine::release::Leniency;
use dunnage_engine::sensitive::taint::beyond_identity;
use dunnage_engine::sensitive::{Secrecy, holding};
use dunnage_engine::standalone::Checker;
use dunnage_manifest::Object;
use dunnage_render::{Hook, HookEvent, Item};
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Map, Node, Value, has_errors};

use super::memory::Memory;
use super::options::Options;
use crate::package::Package;
use crate::props::Props;
use crate::provider::{GRACE, Provider};
use crate::rendered::{Doubts, Render};

/// A rendered object, on its way to its resource.
pub struct Draft {
    pub index: usize,
    /// What the program's transformations have made of it, if they have changed it.
    pub manifest: Option<Props>,
}

impl Draft {
    pub fn as_rendered(index: usize) -> Draft {
        Draft {
            index,
            manifest: None,
        }
    }
}

pub struct Entry {
    /// Its position among the drafts.
    pub position: usize,
    /// The index of the rendered object that it was made from.
    pub index: usize,
    pub object: Object,
    pub secrecy: Secrecy,
    /// Whether its kind is namespaced, if that is known.
    pub scope: Option<bool>,
    /// Whether it got the component's namespace.
    pub is_placed: bool,
    pub hook: Option<Hook>,
    /// Whether it fails its check, unless a transform mends it.
    pub is_doubted: bool,
    /// The positions of those that it follows.
    pub after: Vec<usize>,
}

pub struct Arranged {
    /// Each follows only earlier ones. The hooks come last.
    pub entries: Vec<Entry>,
    /// The input of a chart's steps, if its release is known.
    pub release: Option<Node>,
    /// Whether a chart has a record, or would lose anything without one.
    pub needs_record: bool,
}

pub async fn arrange(
    provider: &Provider,
    render: &Render,
    drafts: Vec<Draft>,
    options: &Options,
    former: &Memory,
    warnings: &mut Vec<String>,
) -> Result<Arranged, String> {
    let cluster = provider.cluster_if_reachable().await;
    let default_namespace = &*render.default_namespace;
    let mut entries = entries(render, drafts, options)?;
    // No hook can run where objects become files.
    if provider.config().render_directory.is_some() {
        entries.retain_mut(|entry| entry.hook.take().is_none() || options.writes_hooks);
    }
    entries
        .iter()
        .for_each(|entry| provider.catalogs.declare(&entry.object, false));
    let namespace = options.namespace_to_fill(default_namespace);
    place(provider, cluster.as_deref(), &mut entries, namespace).await;
    let (mut hooks, mut members): (Vec<Entry>, Vec<Entry>) =
        entries.into_iter().partition(|entry| entry.hook.is_some());

    let items = members
        .iter()
        .map(|entry| Item::Object(entry.object.clone()));
    let items: Vec<Item> = items
        .chain(hooks.iter().filter_map(Entry::as_hook).map(Item::Hook))
        .collect();
    let checker = Checker {
        catalogs: &provider.catalogs,
        cluster: cluster.as_deref(),
        default_namespace,
        manager: None,
    };
    let mut diagnostics = checker.check(&items).await.unwrap_or_else(Vec::from);
    // pulumi-kubernetes drops hooks, so their slips have never stopped an update.
    if provider.package == Package::Kubernetes || provider.config().is_lenient {
        hooks
            .iter_mut()
            .for_each(|hook| hook.forgive(&mut diagnostics));
    }
    let (deferred, doubts) = defer(&mut diagnostics, &members);
    let mendable = doubt(&mut diagnostics, &mut members);
    let members = distinct(members, default_namespace);
    let located: Vec<Object> = members
        .iter()
        .map(|entry| entry.located(default_namespace))
        .collect();
    let places = external::arrange(&located, &mut diagnostics);

    let secrets = members
        .iter()
        .chain(&hooks)
        .flat_map(|entry| entry.secrecy.texts(&entry.object.root));
    let mut secrets: Vec<String> = secrets.chain(render.secrets.iter().cloned()).collect();
    let public: HashSet<&str> = located
        .iter()
        .flat_map(|object| [object.name(), object.namespace()])
        .collect();
    secrets.retain(|text| !public.contains(text.as_str()));
    let reporter = provider.reporter("", secrets.clone());
    let reporter = reporter.at(options.place.clone());
    warnings.extend(reporter.warnings(&diagnostics));
    if has_errors(&diagnostics) {
        diagnostics.retain(Diagnostic::is_error);
        return Err(reporter.describe(&[mendable, diagnostics].concat()));
    }
    let said = diagnostics.iter().map(|warning| warning.message.clone());
    render.warnings.borrow_mut().extend(said);
    render.doubts.replace(Doubts {
        errors: doubts,
        secrets,
    });
    let passed = members.iter().filter(|entry| {
        cluster.is_some() && !entry.is_doubted && !deferred.contains(&entry.position)
    });
    render
        .passed
        .borrow_mut()
        .extend(passed.map(|entry| (entry.index, entry.object.clone())));

    let mut taken: HashSet<_> = located.iter().map(Object::id).collect();
    let rollout = rollout(provider, render, located, &hooks, former);
    let positions: Vec<usize> = members.iter().map(|entry| entry.position).collect();
    let mut members: Vec<_> = members.into_iter().map(Some).collect();
    let ordered = places.iter().filter_map(|place| {
        Some(Entry {
            after: place.after.iter().map(|&at| positions[at]).collect(),
            ..members[place.index].take()?
        })
    });
    // A hook that shares its name with a member or an earlier hook has no resource of its own.
    let named = hooks.into_iter().filter(|entry| {
        !entry.object.name().is_empty() && taken.insert(entry.located(default_namespace).id())
    });
    Ok(Arranged {
        entries: ordered.chain(named).collect(),
        release: rollout.as_deref().map(release),
        needs_record: rollout
            .is_some_and(|rollout| rollout.needs_record() || rollout.release.state().is_some()),
    })
}

fn entries(render: &Render, drafts: Vec<Draft>, options: &Options) -> Result<Vec<Entry>, String> {
    let mut known_secrets: Vec<String> = render
        .objects
        .iter()
        .flat_map(|piece| piece.secrecy.texts(&piece.object.root))
        .collect();
    known_secrets.extend(render.secrets.iter().cloned());
    let mut entries = Vec::new();
    for (position, Draft { index, manifest }) in drafts.into_iter().enumerate() {
        let piece = render.objects.get(index).ok_or("there is no such object")?;
        let (mut object, mut secrecy) = (piece.object.clone(), piece.secrecy.clone());
        if let Some(manifest) = manifest {
            object = Object::new(graft_spans(&manifest.root, &piece.object.root));
            let mut paths = manifest.secrecy.paths();
            // A transformation may have moved a secret, or built a longer string around it.
            let is_new =
                |path: &FieldPath| path.find(&object.root) != path.find(&piece.object.root);
            paths.extend(
                holding(&object.root, &known_secrets)
                    .into_iter()
                    .filter(is_new),
            );
            paths.extend(secrecy.by_whole_lists().paths().into_iter().filter(is_new));
            beyond_identity(&object.root, paths, &FieldPath::IDENTITY)
                .iter()
                .for_each(|path| secrecy.mark(&path.0));
        }
        secrecy.mark_secret_data(&object.root);
        if options.skips_wait {
            let keys = ["metadata", "annotations", "pulumi.com/skipAwait"];
            object.root.set_at(&keys, "true");
        }
        let mut hook = Hook::of(&object).filter(|_| render.is_chart);
        if hook
            .as_ref()
            .is_some_and(|hook| hook.events.contains(&HookEvent::Test))
            && options.applies_tests
        {
            hook = None;
        }
        entries.push(Entry {
            position,
            index,
            object,
            secrecy,
            scope: None,
            is_placed: false,
            hook,
            is_doubted: false,
            after: Vec::new(),
        });
    }
    // Nothing ever runs these.
    entries.retain(|entry| {
        entry
            .hook
            .as_ref()
            .is_none_or(|hook| hook.events != [HookEvent::Test])
    });
    Ok(entries)
}

/// Finds each kind's scope, and gives `namespace` to the objects that need one and name none.
async fn place(
    provider: &Provider,
    cluster: Option<&Cluster>,
    entries: &mut [Entry],
    namespace: Option<Node>,
) {
    let mut scopes = HashMap::new();
    for entry in entries {
        let kind = (
            entry.object.api_version().to_owned(),
            entry.object.kind().to_owned(),
        );
        entry.scope = match scopes.get(&kind) {
            Some(&scope) => scope,
            None => provider.scope_of(&entry.object, cluster).await,
        };
        scopes.insert(kind, entry.scope);
        // The server ignores a namespace on a kind that turns out to have none.
        if let Some(namespace) = namespace.clone().filter(|_| entry.lacks_namespace()) {
            entry.is_placed = entry
                .object
                .root
                .set_at(&["metadata", "namespace"], namespace);
        }
    }
}

/// Takes out the findings about custom objects whose CRD is not among the members, since that may be
/// about to change. It gives their positions and their errors, which each resource's own check judges.
fn defer(
    diagnostics: &mut Vec<Diagnostic>,
    members: &[Entry],
) -> (HashSet<usize>, Vec<Diagnostic>) {
    let crds: Vec<&Object> = members
        .iter()
        .map(|entry| &entry.object)
        .filter(|object| kinds::is_crd(&object.id()))
        .collect();
    let is_undefined = |object: &Object| {
        kinds::is_custom(object.api_version())
            && kinds::scope_of(object, crds.iter().copied()).is_none()
    };
    let undefined = members.iter().filter(|entry| is_undefined(&entry.object));
    let findings = undefined
        .clone()
        .flat_map(|entry| entry.take_from(diagnostics, |_| true));
    let errors = findings.filter(Diagnostic::is_error).collect();
    (undefined.map(|entry| entry.position).collect(), errors)
}

/// Takes out the errors that a transform may mend, and marks their objects.
fn doubt(diagnostics: &mut Vec<Diagnostic>, members: &mut [Entry]) -> Vec<Diagnostic> {
    for entry in members.iter_mut() {
        let subject = Some(entry.object.subject());
        entry.is_doubted =
            (diagnostics.iter()).any(|found| found.is_error() && found.object == subject);
    }
    let doubted = members.iter().filter(|entry| entry.is_doubted);
    doubted
        .flat_map(|entry| entry.take_from(diagnostics, Diagnostic::is_error))
        .collect()
}

/// The check has refused copies that differ.
fn distinct(mut members: Vec<Entry>, default_namespace: &str) -> Vec<Entry> {
    let mut seen = HashSet::new();
    members.retain(|entry| {
        !entry.is_identified() || seen.insert(entry.located(default_namespace).id())
    });
    members
}

/// Remembers a chart's rollout for its steps.
fn rollout(
    provider: &Provider,
    render: &Render,
    members: Vec<Object>,
    hooks: &[Entry],
    former: &Memory,
) -> Option<Rc<Rollout>> {
    let release = render.release.clone()?;
    let key = (release.namespace.clone(), release.name.clone());
    let rollout = Rc::new(Rollout {
        release,
        members,
        hooks: hooks.iter().filter_map(Entry::as_hook).collect(),
        takes_over: provider.config().upserts,
        was_ours: former.default_namespace.is_some(),
        default_namespace: render.default_namespace.clone(),
        grace: GRACE,
    });
    let rollouts = &mut provider.seen.borrow_mut().rollouts;
    rollouts.insert(key, rollout.clone());
    Some(rollout)
}

/// The input of a chart's steps.
fn release(rollout: &Rollout) -> Node {
    let hooks = rollout.hooks.iter().map(|hook| &hook.object);
    let mut objects = rollout.members.iter().chain(hooks);
    let digest: Node = if objects.any(|object| object.root.has_unknown()) {
        Value::Unknown.into()
    } else {
        rollout.digest().into()
    };
    let name = |hook: &Hook| {
        let events: Vec<String> = hook.events.iter().map(|&event| event_name(event)).collect();
        let (kind, name) = (hook.object.kind(), hook.object.name());
        Node::from(format!("{kind} {name}: {}", events.join(", ")))
    };
    let hooks: Vec<Node> = rollout.hooks.iter().map(name).collect();
    let fields = [
        ("name", rollout.release.name.as_str().into()),
        ("namespace", rollout.release.namespace.as_str().into()),
        ("revision", (rollout.release.revision() as i64).into()),
        ("digest", digest),
        ("hooks", hooks.into()),
    ];
    Map::from_iter(fields).into()
}

impl Entry {
    /// Takes out the findings about this object alone.
    fn take_from(
        &self,
        found: &mut Vec<Diagnostic>,
        is_wanted: fn(&Diagnostic) -> bool,
    ) -> Vec<Diagnostic> {
        let subject = Some(self.object.subject());
        let is_its = |found: &mut Diagnostic| {
            found.object == subject && found.code != Code::DuplicateObject && is_wanted(found)
        };
        found.extract_if(.., is_its).collect()
    }

    fn forgive(&mut self, found: &mut Vec<Diagnostic>) {
        let mut errors = self.take_from(found, Diagnostic::is_error);
        self.object = Leniency::UnknownFields.forgive(&self.object, &mut errors);
        found.extend(errors);
    }

    fn lacks_namespace(&self) -> bool {
        let is_unknown = self.object.root.is_unknown_at(&["metadata", "namespace"]);
        self.scope != Some(false) && self.object.namespace().is_empty() && !is_unknown
    }

    pub fn is_identified(&self) -> bool {
        !FieldPath::IDENTITY
            .iter()
            .any(|keys| self.object.root.is_unknown_at(keys))
    }

    fn as_hook(&self) -> Option<Hook> {
        self.hook.clone().map(|hook| Hook {
            object: self.object.clone(),
            ..hook
        })
    }

    /// The object, in the namespace that it will be in.
    pub fn located(&self, default_namespace: &str) -> Object {
        let mut object = self.object.clone();
        if self.lacks_namespace() {
            object
                .root
                .set_at(&["metadata", "namespace"], default_namespace);
        } else if self.scope == Some(false) {
            object.root.remove_at(&["metadata", "namespace"]);
        }
        object
    }

    /// Whether the object outlives its resource.
    pub fn is_kept(&self, render: &Render) -> bool {
        let is_hooks_crd = self.hook.is_some() && kinds::is_crd(&self.object.id());
        render.is_chart && (kinds::is_kept(&self.object) || is_hooks_crd)
    }

    /// Hooks need their namespaces and CRDs.
    pub fn precedes_hooks(&self) -> bool {
        let is_definition = kinds::is_crd(&self.object.id()) || self.object.is("", "Namespace");
        is_definition && self.hook.is_none() && self.after.is_empty()
    }
}
