//! Whether a live object is the release's to change.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic};

use crate::record::find_release;
use crate::release::PART_OF;
use crate::{Release, fields, kinds};

pub(super) const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub(super) const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";

impl Release {
    /// The label alone proves nothing, since operators copy labels. Nor does the inventory, since another release
    /// may have adopted the object.
    pub(super) fn owns(&self, live: &Object, is_in_inventory: bool) -> bool {
        let is_our_work = fields::was_applied_by_us(live);
        match live.label(PART_OF) {
            // These may outlive the record, or precede it.
            Some(_) if self.is_label_on(live) => {
                is_in_inventory
                    || (is_our_work && (kinds::holds_data(&live.id()) || kinds::is_kept(live)))
            }
            Some(_) => false,
            None => is_our_work && (is_in_inventory || live.annotation("helm.sh/hook").is_some()),
        }
    }

    pub(super) fn is_anothers(&self, live: &Object) -> bool {
        live.label(PART_OF).is_some() && !self.is_label_on(live)
    }

    pub(super) async fn needs_adoption(&self, wanted: &Object, live: &Object) -> Diagnostic {
        let other = match live.label(PART_OF).filter(|_| self.is_anothers(live)) {
            Some(apply_set) => find_release(&self.client, apply_set, self.namespace()).await,
            None => None,
        };
        let whose = match (other, live.annotation(HELM_RELEASE)) {
            (Some(release), _) => format!("belongs to release {release}"),
            (None, Some(release)) => format!("belongs to the Helm release {release:?}"),
            (None, None) => format!("is not part of release {:?}", self.name()),
        };
        let message = format!("{} already exists, and {whose}", wanted.subject());
        wanted.blame(
            Diagnostic::error(Code::NotOurs, message)
                .help("take it over with --adopt, or give it another name"),
        )
    }
}
