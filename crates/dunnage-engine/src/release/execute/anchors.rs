//! Ties a shared release's record to what `helm uninstall` deletes, so that it leaves nothing of
//! ours behind.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node};

use crate::kinds;
use crate::release::handle::Release;
use crate::release::plan::Work;
use crate::release::store::{Record, Store};

/// Helm deletes old revisions, so the record outlives its Secret by way of a few members.
const MOST_MEMBERS: usize = 4;

/// Gives the record's owners among the `live` members. It has none if it may be needed after an
/// uninstall.
pub(super) fn owner_references(
    release: &Release,
    work: &Work,
    record: &Record,
    live: &[Object],
) -> Vec<Node> {
    let Some(link) = record.helm.as_ref().filter(|link| link.revision > 0) else {
        return Vec::new();
    };
    let members = work
        .members
        .iter()
        .filter(|member| !member.desired.is_shareable);
    let members = members.map(|member| &member.desired.object);
    let entries = record.inventory.iter().filter(|entry| !entry.is_chart_crd);
    let retains_objects = entries.count() > members.clone().count();
    let may_leave_data = !record.kept.is_empty() || members.clone().any(may_leave_data);
    if retains_objects || (may_leave_data && !record.generated().is_empty()) {
        return Vec::new();
    }
    let reference = |api_version: &str, kind: &str, name: &str, uid: &str| {
        let fields = [
            ("apiVersion", api_version),
            ("kind", kind),
            ("name", name),
            ("uid", uid),
        ];
        Node::from(Map::from_iter(fields))
    };
    let is_lasting = |live: &&Object| {
        live.namespace() == release.namespace()
            && !kinds::is_custom(live.api_version())
            && !kinds::runs_once(live)
            && !kinds::is_kept(live)
    };
    let lasting = live.iter().filter(is_lasting).take(MOST_MEMBERS);
    let mut references: Vec<Node> = lasting
        .map(|live| {
            reference(
                live.api_version(),
                live.kind(),
                live.name(),
                kinds::uid(live),
            )
        })
        .collect();
    if !references.is_empty() {
        let name = Store::Helm.name(release, link.revision);
        references.push(reference("v1", "Secret", &name, &link.uid));
    }
    references
}

/// Whether data that was made with the release's passwords may outlive the member.
fn may_leave_data(member: &Object) -> bool {
    fn mounts_data(node: &Node) -> bool {
        let fields = [
            "persistentVolumeClaim",
            "volumeClaimTemplates",
            "hostPath",
            "nfs",
        ];
        fields.iter().any(|field| node.get(field).is_some())
            || node.children().any(|(_, child)| mounts_data(child))
    }
    kinds::holds_data(&member.id())
        || kinds::is_kept(member)
        || kinds::is_custom(member.api_version())
        || mounts_data(&member.root)
}
