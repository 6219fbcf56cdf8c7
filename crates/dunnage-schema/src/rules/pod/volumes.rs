use rustc_hash::FxHashSet;

use super::env;
use crate::field::Field;
use crate::hints;
use crate::rules::combinators::{conflict, distinct};
use crate::rules::{meta, storage};
use crate::text::names::{
    absolute_path, dns_label, driver_name, no_backsteps, projected_path, relative_path, subdomain,
};
use dunnage_syntax::Code;

/// The volumes that a Pod's containers may mount.
pub(super) struct Names<'a> {
    /// Nothing if some are unknown.
    all: Option<FxHashSet<&'a str>>,
    claimed: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub(super) fn of(volumes: Field<'a>, claims: &[Field<'a>]) -> Names<'a> {
        let names = volumes
            .items()
            .map(|volume| volume.get("name"))
            .chain(claims.iter().copied());
        let is_claimed = |volume: &Field| {
            ["persistentVolumeClaim", "ephemeral"]
                .iter()
                .any(|it| !volume.get(it).is_absent())
        };
        let claimed = volumes
            .items()
            .filter(is_claimed)
            .map(|volume| volume.get("name"))
            .chain(claims.iter().copied());
        let all = names
            .map(Field::text)
            .collect::<Option<_>>()
            .filter(|_| !volumes.is_unknown());
        Names {
            all,
            claimed: claimed.filter_map(Field::text).collect(),
        }
    }

    pub(super) fn check_mounts(&self, container: Field<'a>) {
        let (mounts, devices) = (
            container.get("volumeMounts"),
            container.get("volumeDevices"),
        );
        for mount in mounts.items() {
            self.check_name(mount.get("name"));
            mount.at_most_one(&["subPath", "subPathExpr"]);
            mount.get("subPath").form(relative_path);
            mount.get("subPathExpr").form(relative_path);
            let propagation = mount.get("mountPropagation").not_empty();
            let is_confined = propagation.is("Bidirectional")
                && container.get("securityContext").get("privileged").is_off();
            propagation.refuse_if(
                is_confined,
                "may be `Bidirectional` only in a privileged container",
            );
            let recursive = mount
                .get("recursiveReadOnly")
                .gated(31)
                .not_empty()
                .one_of(&["Disabled", "IfPossible", "Enabled"]);
            recursive.forbid_if(
                recursive.is_not("Disabled") && mount.get("readOnly").is_off(),
                "unless `readOnly` is true",
            );
        }
        for device in devices.distinct_in("name").items() {
            let name = device.get("name");
            self.check_name(name);
            let is_unclaimed =
                self.all.is_some() && name.word().is_some_and(|name| !self.claimed.contains(name));
            name.refuse_if(
                is_unclaimed,
                "must name a `persistentVolumeClaim` or `ephemeral` volume",
            );
            device.get("devicePath").form(no_backsteps);
        }
    }

    fn check_name(&self, field: Field) {
        if let Some((name, all)) = field
            .word()
            .zip(self.all.as_ref())
            .filter(|(name, all)| !all.contains(name))
        {
            let help = hints::did_you_mean(name, all.iter().copied().take(100));
            field
                .error(Code::UnknownVolume, "names none of the Pod's `volumes`")
                .maybe_help(help);
        }
    }
}

pub(super) fn volume(volume: Field) {
    // The server drops the whole volume with it, and its mounts.
    if volume.get("image").is_set() && volume.get("image").gated(35).is_absent() {
        return;
    }
    volume.get("name").form(dns_label);
    let sources = volume
        .entries()
        .filter(|(name, source)| *name != "name" && source.is_set());
    conflict(sources.clone().map(|(_, source)| source));
    for (kind, source) in sources {
        match kind {
            "emptyDir" => _ = source.get("sizeLimit").not_negative(),
            "secret" => files(source, "secretName"),
            "configMap" => files(source, "name"),
            "downwardAPI" => downward_files(source),
            "projected" => projected(source),
            "ephemeral" => source
                .get("volumeClaimTemplate")
                .need()
                .if_set(claim_template),
            "csi" => source
                .get("nodePublishSecretRef")
                .if_set(|it| _ = it.get("name").need().form(subdomain)),
            "gitRepo" => _ = source.get("directory").form(relative_path),
            _ => {}
        }
        shared_source(kind, source);
        mode(source.get("defaultMode"));
    }
}

/// The sources that a PersistentVolume has too.
pub(in crate::rules) fn shared_source(kind: &str, source: Field) {
    match kind {
        "hostPath" | "local" => source.get("path").form(no_backsteps),
        "nfs" => source.get("path").form(absolute_path),
        "csi" => source.get("driver").form(driver_name),
        "iscsi" => source.get("lun").within(0..=255),
        "fc" => source
            .exactly_one(&["targetWWNs", "wwids"])
            .get("lun")
            .need_if(source.get("targetWWNs").is_filled(), "beside `targetWWNs`"),
        "flocker" => source.exactly_one(&["datasetName", "datasetUUID"]),
        "scaleIO" | "storageos" => source.get("volumeName").need(),
        "awsElasticBlockStore" | "gcePersistentDisk" => source.get("partition").within(0..=255),
        _ => source,
    };
}

fn mode(mode: Field) {
    if let Some(number) = mode.int().filter(|number| !(0..=0o777).contains(number)) {
        let octal = i64::from_str_radix(&number.to_string(), 8)
            .ok()
            .filter(|it| (0..=0o777).contains(it));
        let help = octal.map(|decimal| {
            format!("without a leading zero it is decimal: write 0{number}, or {decimal} in JSON")
        });
        mode.invalid("must be a file mode from 0 to 0777")
            .maybe_help(help);
    }
}

fn files<'a>(source: Field<'a>, name: &'a str) {
    source.get(name).need();
    source.get("items").items().for_each(file);
}

fn file(item: Field) {
    item.get("path").form(projected_path);
    mode(item.get("mode"));
}

fn downward_files(source: Field) {
    for item in source.get("items").items() {
        file(item.exactly_one(&["fieldRef", "resourceFieldRef"]));
        env::field_ref(item.get("fieldRef"), env::VOLUME_FIELDS);
        item.get("resourceFieldRef").if_set(|reference| {
            reference.get("containerName").need();
            env::resource_ref(reference);
        });
    }
}

fn projected(volume: Field) {
    let mut paths = Vec::new();
    for projection in volume.get("sources").items() {
        projection.at_most_one(&["secret", "configMap", "downwardAPI", "serviceAccountToken"]);
        for (kind, source) in projection.entries().filter(|(_, source)| source.is_set()) {
            match kind {
                "secret" | "configMap" => files(source, "name"),
                "downwardAPI" => downward_files(source),
                "clusterTrustBundle" | "podCertificate" => _ = source.gated(35),
                "serviceAccountToken" => {
                    source.get("path").form(projected_path);
                    source.get("expirationSeconds").within(600..=1 << 32);
                }
                _ => {}
            }
            paths.extend(source.get("items").items().map(|item| item.get("path")));
        }
    }
    distinct(paths.into_iter());
}

fn claim_template(template: Field) {
    let metadata = template.get("metadata");
    meta::labels_and_annotations(metadata);
    for name in [
        "name",
        "generateName",
        "namespace",
        "finalizers",
        "ownerReferences",
    ] {
        metadata.get(name).forbid_if(
            true,
            "here: a claim's template has only labels and annotations",
        );
    }
    template.get("spec").if_set(storage::claim_spec);
}
