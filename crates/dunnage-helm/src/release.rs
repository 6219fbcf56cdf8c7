use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, has_errors};
use dunnage_template::{Generated, Lookup};

use crate::Hook;
use crate::text::DocumentText;
use crate::trail::Trail;
use crate::unused::UnusedValue;

/// What `.Capabilities.APIVersions` holds: entries such as `apps/v1` and `apps/v1/Deployment`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiVersions {
    /// Those that Helm assumes without a cluster, and these as well.
    DefaultsAnd(Vec<String>),
    Exactly(Vec<String>),
}

impl Default for ApiVersions {
    fn default() -> Self {
        ApiVersions::DefaultsAnd(Vec::new())
    }
}

/// The search for values that nothing reads can cost more than a render. So of several renders of
/// the same sources and values, only the first makes it.
#[derive(Clone, PartialEq)]
pub enum UnusedValues {
    Find,
    /// An earlier render gave these warnings.
    Known(Vec<Diagnostic>),
}

impl UnusedValues {
    /// For a render whose warnings nobody reads.
    pub const IGNORED: UnusedValues = UnusedValues::Known(Vec::new());

    /// For the render that follows one with these diagnostics. An error may have cut the search
    /// short.
    pub fn after(diagnostics: &[Diagnostic]) -> UnusedValues {
        if has_errors(diagnostics) {
            return UnusedValues::Find;
        }
        let warnings = (diagnostics.iter()).filter(|found| found.code == Code::UnusedValue);
        UnusedValues::Known(warnings.cloned().collect())
    }
}

/// All that a render depends on, besides the chart and its values.
#[derive(Clone)]
pub struct ReleaseContext<'a> {
    pub name: String,
    pub namespace: String,
    pub revision: u64,
    pub is_install: bool,
    /// What the `now` function gives.
    pub now: jiff::Timestamp,
    /// Such as `1.34` or `v1.34.3-gke.1`. `None` stands for Helm's default.
    pub kube_version: Option<String>,
    pub api_versions: ApiVersions,
    /// Without a cluster, `lookup` finds nothing.
    pub cluster: Option<&'a dyn Lookup>,
    /// The random values that the release has drawn before. The draws for a render are made from
    /// these.
    pub generated: Generated,
    pub unused_values: UnusedValues,
}

impl ReleaseContext<'_> {
    /// A first install with no cluster, as `helm template` assumes.
    pub fn new(name: impl Into<String>, namespace: impl Into<String>) -> Self {
        ReleaseContext {
            name: name.into(),
            namespace: namespace.into(),
            revision: 1,
            is_install: true,
            now: jiff::Timestamp::now(),
            kube_version: None,
            api_versions: ApiVersions::default(),
            cluster: None,
            generated: Generated::default(),
            unused_values: UnusedValues::Find,
        }
    }
}

/// A rendered chart. `helm template --include-crds` prints `crds`, `objects` and `hooks`, in that
/// order.
#[derive(Default)]
pub struct Rendered {
    /// From the `crds/` folders.
    pub crds: Vec<Object>,
    pub objects: Vec<Object>,
    /// Test hooks too. They are ordered by kind, and not yet by weight.
    pub hooks: Vec<Hook>,
    /// The text of all those, in the order of `crds` and then of the kinds.
    pub documents: Vec<DocumentText>,
    /// The top chart's NOTES.txt, followed by its subcharts' if the values ask for them.
    pub notes: Option<String>,
    /// It is empty unless the draws have values followed.
    pub trail: Trail,
    /// The given values that nothing reads, if this render was to find them. Their warnings are not
    /// among the diagnostics, since another chart may share the values.
    pub unused_values: Vec<UnusedValue>,
    /// With an error among them, the objects are incomplete.
    pub diagnostics: Vec<Diagnostic>,
}
