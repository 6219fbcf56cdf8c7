//! Reads the end of a container's log, and masks the Secrets that its Pod was given.

use std::collections::BTreeSet;
use std::time::Duration;

use dunnage_cluster::Client;
use dunnage_manifest::Object;
use dunnage_render::{SHORTEST_SECRET, secret_values};
use dunnage_syntax::{Node, Step};
use futures::future::join_all;

use super::trouble::Run;
use crate::kinds;
use crate::sensitive::Redactor;

const LINES_SHOWN: usize = 20;
/// More lines are masked than are shown, so that the cut does not hide the start of a secret.
const LINES_READ: &str = "200";
const MOST_BYTES: &str = "2000000";
const LONGEST_LINE: usize = 400;
/// A node that is down would hold up the message that says so.
const PATIENCE: Duration = Duration::from_secs(5);

/// Also hides the Secrets that a Pod uses, which need not be the release's. There is no redactor if
/// one of them cannot be read, since nothing that the Pod says is then safe to show.
pub(super) async fn redactor_for(
    client: &Client,
    redactor: &Redactor,
    pod: &Object,
) -> Option<Redactor> {
    let (mut names, resource) = (BTreeSet::new(), kinds::secrets());
    secret_names(pod.root.get("spec")?, &mut names);
    let reads = names.iter().map(async |name| {
        let id = resource.id(pod.namespace(), name);
        client.get(&resource, &id).await.ok()
    });
    let secrets: Option<Vec<_>> = join_all(reads).await.into_iter().collect();
    let secrets: Vec<Object> = secrets?.into_iter().flatten().collect();
    // A logger puts its own words between the lines of a value.
    let values: Vec<_> = secrets.iter().flat_map(secret_values).collect();
    let lines = values
        .iter()
        .filter(|(_, value)| value.contains('\n'))
        .flat_map(|(_, value)| value.lines().map(str::trim))
        .filter(|line| line.len() >= SHORTEST_SECRET);
    let whole = redactor.clone().with_secrets(secrets.iter().chain([pod]));
    Some(whole.and(Redactor::of(lines)))
}

fn secret_names<'a>(node: &'a Node, names: &mut BTreeSet<&'a str>) {
    for (step, child) in node.children() {
        let name = match &step {
            Step::Key(key) if ["secret", "secretRef", "secretKeyRef"].contains(&&**key) => {
                child.str_at(&["secretName"]).or(child.str_at(&["name"]))
            }
            _ => None,
        };
        names.extend(name.filter(|name| !name.is_empty()));
        secret_names(child, names);
    }
}

/// Gives the last lines, masked. The error says why they cannot be read.
pub(super) async fn tail(
    client: &Client,
    redactor: &Redactor,
    pod: &Object,
    container: &str,
    run: Run,
) -> Result<Vec<String>, String> {
    let request = kinds::pods()
        .log(&pod.id())
        .with("container", container)
        .with("previous", &(run == Run::Previous).to_string())
        .with("tailLines", LINES_READ)
        .with("limitBytes", MOST_BYTES)
        .urgent(PATIENCE);
    let text = match client.text(&request).await {
        Ok(text) => redactor.text(&text),
        Err(error) => return Err(redactor.text(&dunnage_syntax::Diagnostic::from(error).message)),
    };
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let shorten = |line: &&str| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => (*line).to_owned(),
    };
    let last = &lines[lines.len().saturating_sub(LINES_SHOWN)..];
    Ok(last.iter().map(shorten).collect())
}
