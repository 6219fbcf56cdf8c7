//! `dunnage_render`: the objects that sources give, with no cluster.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use dunnage_manifest::Object;
use dunnage_render::{ApiVersions, ReleaseContext, Rendered};
use dunnage_syntax::{Code, Diagnostic, Fallible, has_errors};

use crate::arguments::Argument;
use crate::cty::{self, MAX_NESTING, Type, Value};
use crate::protocol::schema::{Block, computed, optional};
use crate::provider::Call;
use crate::resource::{DataSource, Task};
use crate::sources::{self, Recipe};

pub struct Render;

impl DataSource for Render {
    fn names(&self) -> &'static [&'static str] {
        &["dunnage_render"]
    }

    fn schema(&self) -> Block {
        schema()
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        Ok(Recipe::read(&config.to_node()).map(drop)?)
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        Box::pin(read(call, config))
    }
}

fn schema() -> Block {
    let attributes = [
        optional(
            "name",
            Type::String,
            "The release's name, as charts see it. `release-name` unless it is given.",
        ),
        optional(
            "namespace",
            Type::String,
            "The release's namespace, as charts see it. `default` unless it is given.",
        ),
        optional(
            "kube_version",
            Type::String,
            "The Kubernetes version that charts see, such as 1.34.",
        ),
        optional(
            "api_versions",
            Type::list(Type::String),
            "API versions that charts see, besides the built-in ones.",
        ),
        computed(
            "objects",
            Type::Dynamic,
            "All but Secrets and hooks, under keys such as Deployment.apps/web/api.",
        ),
        computed(
            "secrets",
            Type::Dynamic,
            "The Secrets, under keys such as Secret/web/login.",
        )
        .sensitive(),
        computed(
            "hooks",
            Type::Dynamic,
            "A list of the charts' hooks, but for those that are Secrets.",
        ),
    ];
    Block::new(
        "The objects that sources give, as `dunnage render` prints them.",
        sources::arguments().chain(attributes),
    )
}

async fn read(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let tree = config.to_node();
    let arguments = Argument::root(&tree);
    let name = arguments.get("name").text().unwrap_or("release-name");
    let release = || ReleaseContext {
        kube_version: arguments.get("kube_version").text().map(Into::into),
        api_versions: ApiVersions::DefaultsAnd(arguments.get("api_versions").texts()),
        ..ReleaseContext::new(name, arguments.get("namespace").text().unwrap_or("default"))
    };
    let reading = Recipe::read(&tree)?.open(call);
    let rendered = reading.render_offline(release()).await?;
    if has_errors(&rendered.diagnostics) {
        return Err(rendered.diagnostics);
    }
    if !rendered.generated.is_empty() {
        refuse_random_secrets(&rendered, &reading.render_offline(release()).await?)?;
    }
    call.report(rendered.diagnostics);
    let (mut objects, mut secrets, mut hooks) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for item in &rendered.items {
        let object = item.object();
        if !cty::nests_within(&object.root, MAX_NESTING - 1) {
            return Err(object.blame(cty::too_deep()).into());
        }
        let (value, is_hook) = (Value::from_node(&object.root), item.as_hook().is_some());
        if is_hook && !object.is_secret() {
            hooks.push(value);
            continue;
        }
        match if object.is_secret() {
            &mut secrets
        } else {
            &mut objects
        }
        .entry(key(object))
        {
            Entry::Vacant(place) => _ = place.insert(value),
            Entry::Occupied(earlier) if is_hook || *earlier.get() == value => {}
            Entry::Occupied(_) => {
                let message = format!("{} is given twice, and the two differ", object.subject());
                return Err(object
                    .blame(Diagnostic::error(Code::DuplicateObject, message))
                    .into());
            }
        }
    }
    let config = config
        .clone()
        .with("objects", Value::Object(objects))
        .with("secrets", Value::Object(secrets));
    Ok(config.with("hooks", Value::Tuple(hooks)))
}

/// A data source remembers nothing, so each apply would replace a password that the chart draws.
fn refuse_random_secrets(rendered: &Rendered, again: &Rendered) -> Result<(), Diagnostic> {
    let members = rendered
        .items
        .iter()
        .zip(&again.items)
        .filter(|(item, _)| item.as_hook().is_none());
    for (object, other) in members.map(|(item, other)| (item.object(), other.object())) {
        let differs = |field: &&str| object.root.get(field) != other.root.get(field);
        if object.is_secret() && ["data", "stringData"].iter().any(differs) {
            let message = format!(
                "{} holds a random value, which would change at every plan",
                object.subject()
            );
            let help =
                "give the chart that value in `values`, or use dunnage_release, which remembers it";
            return Err(object.blame(Diagnostic::error(Code::Unsupported, message).help(help)));
        }
    }
    Ok(())
}

/// `KIND[.GROUP]/[NAMESPACE/]NAME`. It names instances in users' states, so it can never change.
fn key(object: &Object) -> String {
    let kind = [object.kind(), object.group()].join(".");
    let parts = [
        kind.trim_end_matches('.'),
        object.namespace(),
        object.name(),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}
