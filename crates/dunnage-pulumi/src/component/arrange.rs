//! Checks a component's objects as the program has left them, and says how to register each.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::event::event_name;
use dunnage_engine::external;
use dunnage_engine::external::Rollout;
use dunnage_engine::kinds;
use dunnage_engine::sensitive::taint::beyond_identity;
use dunnage_engine::sensitive::{Secrecy, holding};
use dunnage_engine::standalone::Checker;
use dunnage_manifest::Object;
use dunnage_render::{Hook, HookEvent, Item};
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Step, has_errors};
use serde_json::{Value, json};

use super::request::is_set;
use crate::props::Props;
use crate::provider::{GRACE, Provider};
use crate::rendered::Render;

/// One of the request's `objects`.
struct Entry {
    /// Its position in the request.
    position: usize,
    /// The index of the rendered object that it was made from.
    index: usize,
    object: Object,
    secrecy: Secrecy,
    /// Whether its kind is namespaced, if that is known.
    scope: Option<bool>,
    /// Whether it got the component's namespace.
    is_placed: bool,
    hook: Option<Hook>,
}

/// Each of the request's `objects` has the `index` of a rendered one, and its `manifest` if that
/// was transformed. Those that name no namespace get `namespace`, if there is one. With
/// `defersErrors`, transforms may yet mend them.
pub async fn arrange(provider: &Provider, request: &Node) -> Result<Value, String> {
    let id = request
        .get("render")
        .and_then(Node::as_int)
        .and_then(|id| usize::try_from(id).ok());
    let render = id
        .and_then(|id| provider.seen.borrow().renders.get(id).cloned())
        .ok_or("there is no such render")?;
    let cluster = if provider.is_configured() {
        provider.cluster_if_reachable().await
    } else {
        None
    };
    let default_namespace = request.str_at(&["defaultNamespace"]).unwrap_or("default");
    let mut entries = entries(&render, request)?;
    entries
        .iter()
        .for_each(|entry| provider.catalogs.declare(&entry.object, false));
    let namespace = request
        .get("namespace")
        .filter(|namespace| !namespace.is_null())
        .map(Props::unwrap)
        .transpose()?;
    place(
        provider,
        cluster.as_deref(),
        &mut entries,
        namespace.map(|namespace| namespace.root),
    )
    .await;
    let (hooks, members): (Vec<Entry>, Vec<Entry>) =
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
    let deferred = defer(&mut diagnostics, &members, is_set(request, "defersErrors"));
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
    let reporter = provider
        .reporter("", secrets)
        .at(request.str_at(&["place"]).map(Into::into));
    let warnings = reporter.warnings(&diagnostics);
    if has_errors(&diagnostics) {
        diagnostics.retain(Diagnostic::is_error);
        return Ok(json!({"errors": reporter.describe(&diagnostics), "warnings": warnings}));
    }
    let passed = members
        .iter()
        .filter(|entry| cluster.is_some() && !deferred.contains(&entry.position));
    render
        .passed
        .borrow_mut()
        .extend(passed.map(|entry| (entry.index, entry.object.clone())));

    let member = |place: &external::Place| {
        let after: Vec<usize> = place.after.iter().map(|&at| members[at].position).collect();
        members[place.index].describe(&after, &render)
    };
    // A hook that shares its name with a member or an earlier hook has no resource of its own.
    let mut taken: HashSet<_> = located.iter().map(Object::id).collect();
    let named = hooks.iter().filter(|entry| {
        !entry.object.name().is_empty() && taken.insert(entry.located(default_namespace).id())
    });
    let described: Vec<Value> = places
        .iter()
        .map(member)
        .chain(named.map(|entry| entry.describe(&[], &render)))
        .collect();
    let release = release(provider, &render, located, &hooks, default_namespace);
    Ok(json!({"objects": described, "release": release, "warnings": warnings}))
}

fn entries(render: &Render, request: &Node) -> Result<Vec<Entry>, String> {
    let mut known_secrets: Vec<String> = render
        .objects
        .iter()
        .flat_map(|piece| piece.secrecy.texts(&piece.object.root))
        .collect();
    known_secrets.extend(render.secrets.iter().cloned());
    let mut entries = Vec::new();
    for (position, given) in request.items_at(&["objects"]).iter().enumerate() {
        let index = given
            .get("index")
            .and_then(Node::as_int)
            .and_then(|index| usize::try_from(index).ok());
        let (index, piece) = index
            .and_then(|at| Some((at, render.objects.get(at)?)))
            .ok_or("there is no such object")?;
        let (mut object, mut secrecy) = (piece.object.clone(), piece.secrecy.clone());
        if let Some(manifest) = given.get("manifest").map(Props::unwrap).transpose()? {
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
        let mut hook = Hook::of(&object).filter(|_| render.is_chart);
        if hook
            .as_ref()
            .is_some_and(|hook| hook.events.contains(&HookEvent::Test))
            && is_set(request, "appliesTests")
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

/// Drops the errors that each resource's own check can judge better, and gives the positions that
/// are left to it. A custom object's CRD may be about to change in another component.
fn defer(diagnostics: &mut Vec<Diagnostic>, members: &[Entry], defers_all: bool) -> HashSet<usize> {
    let crds: Vec<&Object> = members
        .iter()
        .map(|entry| &entry.object)
        .filter(|object| kinds::is_crd(&object.id()))
        .collect();
    let is_undefined = |object: &Object| {
        kinds::is_custom(object.api_version())
            && kinds::scope_of(object, crds.iter().copied()).is_none()
    };
    let mut deferred: HashSet<usize> = members
        .iter()
        .filter(|entry| is_undefined(&entry.object))
        .map(|entry| entry.position)
        .collect();
    let doubtful = members
        .iter()
        .filter(|entry| defers_all || deferred.contains(&entry.position));
    let doubtful: Vec<_> = doubtful
        .map(|entry| (Some(entry.object.subject()), entry.position))
        .collect();
    diagnostics.retain(|diagnostic| {
        let blamed: Vec<usize> = doubtful
            .iter()
            .filter(|doubt| doubt.0 == diagnostic.object)
            .map(|doubt| doubt.1)
            .collect();
        let is_kept = blamed.is_empty() || diagnostic.code == Code::DuplicateObject;
        deferred.extend(blamed);
        is_kept
    });
    deferred
}

/// The check has refused copies that differ.
fn distinct(mut members: Vec<Entry>, default_namespace: &str) -> Vec<Entry> {
    let mut seen = HashSet::new();
    members.retain(|entry| {
        !entry.is_identified() || seen.insert(entry.located(default_namespace).id())
    });
    members
}

/// Remembers a chart's rollout for its steps, and gives their inputs.
fn release(
    provider: &Provider,
    render: &Render,
    members: Vec<Object>,
    hooks: &[Entry],
    namespace: &str,
) -> Value {
    let Some(release) = render.release.clone() else {
        return Value::Null;
    };
    let hooks: Vec<Hook> = hooks.iter().filter_map(Entry::as_hook).collect();
    let is_known = !members
        .iter()
        .chain(hooks.iter().map(|hook| &hook.object))
        .any(|object| object.root.has_unknown());
    let name = |hook: &Hook| {
        let events: Vec<String> = hook.events.iter().map(|&event| event_name(event)).collect();
        format!(
            "{} {}: {}",
            hook.object.kind(),
            hook.object.name(),
            events.join(", ")
        )
    };
    let names: Vec<String> = hooks.iter().map(name).collect();
    let rollout = Rollout {
        release: release.clone(),
        members,
        hooks,
        takes_over: provider.config().upserts,
        default_namespace: namespace.into(),
        grace: GRACE,
    };
    let digest = is_known.then(|| rollout.digest());
    provider.seen.borrow_mut().rollouts.insert(
        (release.namespace.clone(), release.name.clone()),
        Rc::new(rollout),
    );
    let (name, namespace, revision) = (&release.name, &release.namespace, release.revision());
    json!({"name": name, "namespace": namespace, "revision": revision, "digest": digest, "hooks": names})
}

impl Entry {
    fn lacks_namespace(&self) -> bool {
        let is_unknown = self.object.root.is_unknown_at(&["metadata", "namespace"]);
        self.scope != Some(false) && self.object.namespace().is_empty() && !is_unknown
    }

    fn is_identified(&self) -> bool {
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
    fn located(&self, default_namespace: &str) -> Object {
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

    fn describe(&self, after: &[usize], render: &Render) -> Value {
        let step = |step: &Step| match step {
            Step::Key(name) => json!(**name),
            Step::Index(index) => json!(index),
        };
        let secrets = self
            .secrecy
            .paths()
            .into_iter()
            .filter(|path| path.find(&self.object.root).is_some());
        let is_crd = kinds::is_crd(&self.object.id());
        json!({
            "position": self.position,
            "after": after,
            "secrets": secrets.map(|path| path.0.iter().map(step).collect()).collect::<Vec<Vec<_>>>(),
            "isHook": self.hook.is_some(),
            "isPlaced": self.is_placed,
            "isNamespaced": self.scope,
            "isKept": render.is_chart && (kinds::is_kept(&self.object) || (self.hook.is_some() && is_crd)),
            // Hooks need their namespaces and CRDs.
            "precedesHooks": self.hook.is_none() && after.is_empty() && (is_crd || self.object.is("", "Namespace")),
        })
    }
}
