//! Shows drift in the manifest's own shape.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_manifest::Object;
use dunnage_schema::Quantity;
use dunnage_syntax::{Fallible, Map, Node, Value};
use tokio::time::Instant;

use super::manifest::Manifest;
use crate::cluster::Cluster;
use crate::object::diff::comparable;
use crate::object::fields;
use crate::object::write::{Failure, Writer, body_for};

/// Gives the manifest, with the live value in each place that applying it would change. Where
/// nothing has drifted it comes back as it was written, whatever the server has defaulted or
/// normalised.
pub async fn drift(cluster: &Cluster, manifest: &Manifest, live: &Object) -> Fallible<Node> {
    let written = &manifest.object.root;
    // At a version that is no longer served, there is nothing to compare with.
    let Ok(desired) = manifest.resolve(cluster, Instant::now()).await? else {
        return Ok(written.clone());
    };
    let existing = manifest.existing(cluster, &desired, live).await?;
    let (body, owner) = (
        body_for(&desired, Some(&existing)),
        existing.owner(&desired),
    );
    if fields::is_settled(&body, live, owner) {
        return Ok(written.clone());
    }
    let writer = Writer {
        client: cluster.client(),
        force_conflicts: true,
    };
    let (after, is_exact) = match writer.dry_run(&desired, Some(&existing)).await {
        Ok(reply) => (Object::new(reply.body), true),
        Err(Failure::Request(error)) if error.refusal().is_none() => return Err(error.into()),
        Err(_) => (existing.predict(&desired), false),
    };
    let [live, after] = [live, &after]
        .map(|object| with_string_data(comparable(object, desired.resource.has_status), written));
    Ok(rewrite(written, Some(&live), Some(&after), is_exact).unwrap_or_default())
}

/// Moves the keys that the manifest has in `stringData` back there.
fn with_string_data(mut secret: Node, written: &Node) -> Node {
    let is_secret = written.str_at(&["kind"]) == Some("Secret")
        && written.str_at(&["apiVersion"]) == Some("v1");
    for (key, _) in written
        .get("stringData")
        .filter(|_| is_secret)
        .map_or(&[][..], Node::entries)
    {
        let encoded = secret.remove_at(&["data", &key.name]);
        if let Some(bytes) = encoded.and_then(|text| BASE64_STANDARD.decode(text.as_str()?).ok()) {
            secret.set_at(
                &["stringData", &key.name],
                String::from_utf8_lossy(&bytes).into_owned(),
            );
        }
    }
    if is_secret && secret.get("data").is_some_and(fields::is_empty) {
        secret.remove_at(&["data"]);
    }
    secret
}

/// `after` is what an apply would leave. If that is not exact, it has not been normalised.
fn rewrite(
    written: &Node,
    live: Option<&Node>,
    after: Option<&Node>,
    is_exact: bool,
) -> Option<Node> {
    if live == after || (!is_exact && is_respelt(live, after)) {
        return Some(written.clone());
    }
    let empty = Map::new();
    match (
        &written.value,
        live.map(|node| &node.value),
        after.map(|node| &node.value),
    ) {
        (Value::Map(written), Some(Value::Map(_)) | None, Some(Value::Map(after))) => {
            let (is_absent, live) = (
                live.is_none(),
                live.and_then(Node::as_map).unwrap_or(&empty),
            );
            let (in_written, in_live, in_after) = (written.lookup(), live.lookup(), after.lookup());
            let set = written.entries().iter().filter_map(|(key, value)| {
                Some((
                    key.clone(),
                    rewrite(value, in_live(&key.name), in_after(&key.name), is_exact)?,
                ))
            });
            let is_doomed =
                |name: &str| is_exact && in_written(name).is_none() && in_after(name).is_none();
            let doomed = live
                .entries()
                .iter()
                .filter(|(key, _)| is_doomed(&key.name))
                .cloned();
            Some(Map::from_distinct(set.chain(doomed).collect()))
                .filter(|map| !(is_absent && map.is_empty()))
                .map(Into::into)
        }
        (Value::List(written), Some(Value::List(live_items)), Some(Value::List(after)))
            if live_items.len() == after.len() =>
        {
            // Others may have added items, and then ours are found by name.
            let position = |index: usize, item: &Node| match item.get("name") {
                _ if written.len() == after.len() => Some(index),
                Some(name) => after
                    .iter()
                    .position(|other| other.get("name") == Some(name)),
                None => None,
            };
            let items = written.iter().enumerate().map(|(index, item)| {
                position(index, item)
                    .and_then(|at| rewrite(item, live_items.get(at), after.get(at), is_exact))
            });
            items
                .collect::<Option<Vec<_>>>()
                .map(Into::into)
                .or_else(|| live.cloned())
        }
        _ => live.cloned(),
    }
}

/// Whether the server may have stored `sent` as `live`.
fn is_respelt(live: Option<&Node>, sent: Option<&Node>) -> bool {
    match (live, sent) {
        (None, Some(sent)) => {
            fields::is_empty(sent) || matches!(sent.value, Value::Bool(false) | Value::Int(0))
        }
        (Some(live), Some(sent)) => {
            live.as_str().is_some()
                && Quantity::of(live).is_some_and(|amount| Some(amount) == Quantity::of(sent))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, json, yaml};

    use super::*;

    fn drifted(texts: [&str; 3], is_exact: bool) -> String {
        let [written, live, after] = texts.map(|text| {
            yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
                .documents
                .remove(0)
        });
        json::to_string(&rewrite(&written, Some(&live), Some(&after), is_exact).unwrap())
    }

    #[test]
    fn only_what_an_apply_would_change_is_rewritten() {
        let written = "{cpu: 0.5, gone: x, env: [{name: a, value: '1'}]}";
        let live = "{cpu: 500m, default: 1, env: [{name: theirs}, {name: a, value: '2'}]}";
        let after =
            "{cpu: 500m, default: 1, gone: x, env: [{name: theirs}, {name: a, value: '1'}]}";
        assert_eq!(
            drifted([written, live, after], true),
            r#"{"cpu":0.5,"env":[{"name":"a","value":"2"}]}"#
        );
    }

    #[test]
    fn an_empty_map_that_has_gone_is_drift() {
        let written = "{a: {emptyDir: {}}, b: 1}";
        assert_eq!(drifted([written, "{b: 1}", written], true), r#"{"b":1}"#);
    }

    #[test]
    fn a_prediction_is_compared_by_meaning() {
        let written = "{cpu: 0.5, args: [], mode: a}";
        assert_eq!(
            drifted([written, "{cpu: 500m, mode: z}", written], false),
            r#"{"cpu":0.5,"args":[],"mode":"z"}"#
        );
    }
}
