//! What a render gives.

use std::sync::Arc;

use dunnage_helm::{DocumentText, Generated, Hook};
use dunnage_manifest::Object;
use dunnage_syntax::{Diagnostic, Node, Source};

use crate::sensitive::SensitiveTexts;

/// All that could be rendered, along with what went wrong with the rest.
#[derive(Default)]
pub struct Rendered {
    pub items: Vec<Item>,
    /// The text that the charts wrote, before any patch.
    pub documents: Vec<DocumentText>,
    /// Each chart's NOTES.txt.
    pub notes: Vec<String>,
    /// The release's random values: those that the charts used, and those that they may use again.
    pub generated: Generated,
    /// It is filled only for a render that has a cluster, stored random values or sensitive inputs.
    pub sensitive: SensitiveTexts,
    /// Whether a chart was rendered, as a source or inside a kustomization.
    pub has_chart: bool,
    /// If the one source is a chart, this has its `metadata` and its default `values`. It and the
    /// next two are filled only for a render that has a cluster, and it and `values` also for `only_charts`.
    pub chart: Option<Node>,
    /// These are the user's values, if a chart is a source.
    pub values: Option<Node>,
    /// These texts among them, or among a chart's defaults, reach a Secret.
    pub secret_values: Vec<String>,
    /// The user's values were read from these files and flags.
    pub value_sources: Vec<Arc<Source>>,
    /// Whether a chart used the time, or drew a new random value.
    pub is_unsteady: bool,
    /// The sources that were read with no error, and gave nothing.
    pub empty_sources: Vec<String>,
    /// A warning for each part of a source that may be missing, such as a dangling link or an empty
    /// file. They matter only to a plan that prunes, so they are not among the diagnostics.
    pub gaps: Vec<Diagnostic>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq)]
pub enum Item {
    Object(Object),
    /// From a chart's `crds/` folder, and so free to be shared between releases.
    ChartCrd(Object),
    Hook(Hook),
}

impl Item {
    pub fn object(&self) -> &Object {
        match self {
            Item::Object(object) | Item::ChartCrd(object) | Item::Hook(Hook { object, .. }) => {
                object
            }
        }
    }

    pub fn object_mut(&mut self) -> &mut Object {
        let (Item::Object(object) | Item::ChartCrd(object) | Item::Hook(Hook { object, .. })) =
            self;
        object
    }

    /// Whether this is a plain manifest that Helm would create only for a delete, a rollback or a
    /// test.
    pub fn is_dormant_hook(&self) -> bool {
        matches!(self, Item::Object(object) if Hook::is_dormant(object))
    }

    pub fn as_hook(&self) -> Option<&Hook> {
        if let Item::Hook(hook) = self {
            Some(hook)
        } else {
            None
        }
    }
}
