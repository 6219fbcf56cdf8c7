//! The `pulumi.com/*` annotations.

use std::time::Duration;

use dunnage_engine::cluster::Propagation;
use dunnage_engine::object::condition::WaitCondition;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath};

pub const AUTONAMED: &str = "pulumi.com/autonamed";

#[derive(Default)]
pub struct Annotations {
    pub skips_wait: bool,
    pub conditions: Vec<WaitCondition>,
    pub timeout: Option<Duration>,
    pub forces: bool,
    pub manager: Option<String>,
    pub propagation: Option<Propagation>,
    pub replaces_unready: bool,
}

impl Annotations {
    pub fn of(object: &Object) -> Result<Annotations, Diagnostic> {
        let is_true = |name: &str| object.annotation(&format!("pulumi.com/{name}")) == Some("true");
        Ok(Annotations {
            skips_wait: is_true("skipAwait"),
            conditions: read(object, "waitFor", WaitCondition::list)?.unwrap_or_default(),
            timeout: read(object, "timeoutSeconds", seconds)?,
            forces: is_true("patchForce"),
            manager: read(object, "patchFieldManager", |name| Ok(name.to_owned()))?,
            propagation: read(object, "deletionPropagationPolicy", propagation)?,
            replaces_unready: is_true("replaceUnready"),
        })
    }
}

fn read<T>(
    object: &Object,
    name: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Diagnostic> {
    let key = format!("pulumi.com/{name}");
    object
        .annotation(&key)
        .filter(|text| !text.is_empty())
        .map(parse)
        .transpose()
        .map_err(|cause| {
            let diagnostic = Diagnostic::error(
                Code::BadAnnotation,
                format!("{}: `{key}`: {cause}", object.subject()),
            );
            object.blame_field(
                FieldPath::of(&["metadata", "annotations", &key]),
                diagnostic,
            )
        })
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds: u32 = text
        .trim()
        .parse()
        .map_err(|_| format!("{text:?} is not a whole number of seconds"))?;
    Ok(Duration::from_secs(seconds.into()))
}

fn propagation(text: &str) -> Result<Propagation, String> {
    match text.to_lowercase().as_str() {
        "foreground" => Ok(Propagation::Foreground),
        "background" => Ok(Propagation::Background),
        "orphan" => Ok(Propagation::Orphan),
        _ => Err(format!("{text:?} is not foreground, background or orphan")),
    }
}
