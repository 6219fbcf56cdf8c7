//! What a resource's outputs hold of its object, and what is secret in them.
//!
//! Other resources may set fields of the same object. A value that any resource has set is stored
//! only once it is known whether it is secret: the resource has just applied it, or it is in the
//! inputs or outputs of a resource that this run has seen.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds;
use dunnage_engine::sensitive::taint::{beyond_identity, make_unknown};
use dunnage_engine::sensitive::{Secrecy, holding};
use dunnage_engine::standalone::{Grown, Holdings};
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::secret_values;
use dunnage_syntax::{FieldPath, FieldPattern, Node, Step};

use super::declared::Declared;
use super::{manager, state};
use crate::package::Package;
use crate::props::Props;

/// It is large, and kubectl copies a Secret's values into it.
pub const LAST_APPLIED: [&str; 3] = [
    "metadata",
    "annotations",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// What a resource has learnt from the reply to its own apply. The default is for one that has
/// made none.
#[derive(Default)]
pub struct Applied {
    values: Node,
    /// Whether the object has no values but those that the resource has just declared.
    is_alone: bool,
}

impl Applied {
    /// An apply sends the `ignored` fields as it has found them, whoever has set them.
    pub fn of(declared: &Declared<'_>, reply: &Object, ignored: &[String]) -> Applied {
        let holdings = Holdings::of(reply, Some(&declared.manager));
        let mut values =
            holdings.withhold(&reply.root, &[&declared.state.root], Grown::ShowKnownPart);
        for pattern in ignored
            .iter()
            .filter_map(|path| FieldPattern::lenient(path))
        {
            pattern.remove(&mut values);
        }
        Applied {
            values,
            is_alone: ignored.is_empty() && !holdings.has_doubted(),
        }
    }
}

/// Tells the other resources on the object what these inputs make secret.
pub fn share_secrets(declared: &Declared<'_>, id: ObjectId, inputs: &Props) {
    if !inputs.secrecy.is_public() {
        let mut seen = declared.provider.seen.borrow_mut();
        let known = seen.secret_inputs.entry(id).or_default();
        if !known.contains(inputs) {
            known.push(inputs.clone());
        }
    }
}

/// Lets the other resources on the object have these values in their outputs too.
pub fn share_outputs(declared: &Declared<'_>, id: ObjectId, outputs: &Props) {
    let mut seen = declared.provider.seen.borrow_mut();
    let by_urn = seen.outputs.entry(id).or_default();
    by_urn.insert(declared.urn.clone(), outputs.clone());
}

pub async fn outputs(
    declared: &Declared<'_>,
    live: &Object,
    applied: &Applied,
    cluster: Option<&Cluster>,
) -> Props {
    let mut outputs = known_part(declared, live, applied);
    if declared.manager != manager::SHARED {
        outputs.root.set_at(&[manager::STORED], &*declared.manager);
    }
    state::stamp(&mut outputs.root, cluster).await;
    outputs
}

fn known_part(declared: &Declared<'_>, live: &Object, applied: &Applied) -> Props {
    let (seen, stored) = (declared.provider.seen.borrow(), &declared.state);
    let others = seen.outputs.get(&live.id()).into_iter().flatten();
    let others = others.filter_map(|(urn, outputs)| (*urn != declared.urn).then_some(outputs));
    let others: Vec<&Props> = others.collect();
    let mut known = vec![&applied.values, &stored.root, &declared.inputs.root];
    known.extend(others.iter().map(|outputs| &outputs.root));
    let mut root = if declared.wants_all() {
        live.root.clone()
    } else {
        Holdings::of(live, None).withhold(&live.root, &known, Grown::ShowKnownPart)
    };
    root.remove_at(&["metadata", "managedFields"]);
    root.remove_at(&LAST_APPLIED);
    // Pulumi writes the whole state at every step, and a CRD's schemas are often most of it. The
    // inputs have them, but programs on pulumi-kubernetes may read them in the outputs.
    if kinds::is_crd(&live.id()) && declared.provider.package == Package::Dunnage {
        let versions = root.at_mut(&["spec", "versions"]);
        for version in versions.and_then(Node::as_list_mut).into_iter().flatten() {
            version.remove_at(&["schema"]);
        }
    }
    let mut secrecy = secrecy_of(declared, &root, &live.id());
    for outputs in others.into_iter().chain([stored]) {
        for path in outputs.secrecy.paths() {
            if path.find(&root) == path.find(&outputs.root) {
                secrecy.mark(&path.0);
            } else if !applied.is_alone {
                // A list's items may have moved.
                let mut parts = path.0.split(|step| matches!(step, Step::Index(_)));
                secrecy.mark(parts.next().unwrap_or_default());
            }
        }
    }
    Props { root, secrecy }
}

/// Finds the secrets of all the object's resources in a tree that was made of the object.
pub fn secrecy_of(declared: &Declared<'_>, tree: &Node, id: &ObjectId) -> Secrecy {
    let seen = declared.provider.seen.borrow();
    let mut secrecy = declared_secrecy(tree, &declared.inputs);
    let others = seen.secret_inputs.get(id).into_iter().flatten();
    let others = others.filter(|inputs| **inputs != declared.inputs);
    let mut paths: Vec<_> = others
        .flat_map(|inputs| declared_secrecy(tree, inputs).paths())
        .collect();
    if declared.wants_all() {
        let of_releases = Vec::from_iter(seen.secrets_of_releases.iter().cloned());
        paths.extend(beyond_identity(
            tree,
            holding(tree, &of_releases),
            &FieldPath::IDENTITY,
        ));
    }
    paths.iter().for_each(|path| secrecy.mark(&path.0));
    secrecy
}

/// Finds the secrets in a tree that the server has made of the inputs.
fn declared_secrecy(live: &Node, inputs: &Props) -> Secrecy {
    const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
    let mut secrecy = inputs.secrecy.by_whole_lists();
    secrecy.mark_secret_data(live);
    let names = ["name", "namespace"].map(|field| live.str_at(&["metadata", field]));
    let is_no_name = |text: &String| !names.contains(&Some(text.as_str()));
    let mut texts = Vec::from_iter(inputs.secret_texts().into_iter().filter(is_no_name));
    let mut copies = Vec::new();
    // The server fills some fields from others, and controllers quote what they were given.
    if !texts.is_empty() {
        copies = holding(&make_unknown(live, &secrecy), &texts);
        copies.retain(|path| path.find(live) != path.find(&inputs.root));
    }
    // Tools keep the manifest that they have applied in an annotation.
    let object = Object::new(live.clone());
    if object.is_secret() {
        let encoded = live.get("data").map_or(&[][..], Node::entries).iter();
        let encoded = encoded.filter_map(|(_, value)| value.as_str().map(String::from));
        let plain = secret_values(&object).map(|(_, value)| value);
        texts.extend(plain.chain(encoded).filter(is_no_name));
    }
    let annotations = holding(live.at(&ANNOTATIONS).unwrap_or(&Node::NULL), &texts).into_iter();
    copies.extend(
        annotations.map(|path| FieldPath([FieldPath::of(&ANNOTATIONS).0, path.0].concat())),
    );
    for path in beyond_identity(live, copies, &FieldPath::IDENTITY) {
        secrecy.mark(&path.0);
    }
    secrecy
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn secrets_stay_secret_wherever_the_server_puts_them() {
        for (inputs, live) in [
            (
                "spec: {env: [{'!value': hunter2}], size: 1}",
                "{spec: {'!env': [{value: added}, {value: hunter2}], size: 1}, status: {'!a': bad hunter2, b: x}}",
            ),
            (
                "spec: {'!serviceAccountName': hunter2, image: hunter2}",
                "{metadata: {name: hunter2-a}, spec: {'!serviceAccountName': hunter2, '!serviceAccount': hunter2, image: hunter2}}",
            ),
            (
                "{}",
                "{apiVersion: v1, kind: Secret, data: {'!a': aHVudGVyMg==},
                  metadata: {annotations: {'!plain': 'a: hunter2', '!encoded': 'a: aHVudGVyMg==', other: a}}}",
            ),
            (
                "{}",
                "spec: {data: {a: b}, manifests: [{kind: Secret, stringData: {'!a': b}, '!data': '?'}]}",
            ),
        ] {
            let expected = sample(live);
            let found = declared_secrecy(&expected.root, &sample(inputs));
            assert_eq!(found, expected.secrecy, "{live}");
        }
    }
}
