//! Objects that become files, under `renderYamlToDirectory`. They are named as pulumi-kubernetes
//! names them.

use std::io::{self, Write};
use std::path::PathBuf;

use dunnage_engine::kinds;
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, yaml};

use super::address::id_of;
pub use super::check::check;
use super::declared::Declared;
use super::diff::{Change, changes, response};
use super::state;
use crate::props::Props;
use crate::provider::Provider;
use crate::wire::messages::{
    CreateRequest, DeleteRequest, DiffRequest, DiffResponse, ReadRequest, Struct, UpdateRequest,
};
use crate::wire::{Answer, Found};

fn path_of(provider: &Provider, object: &Object) -> PathBuf {
    let folder = if kinds::is_crd(&object.id()) {
        "0-crd"
    } else {
        "1-manifest"
    };
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty());
    let name = format!(
        "{}-{}-{}-{}.yaml",
        object.api_version().replace(':', "_"),
        object.kind().to_lowercase(),
        namespace.unwrap_or("default"),
        object.name()
    );
    let directory = provider.config().render_directory.clone();
    // No server has judged the names, and none may lead out of the folder.
    directory
        .unwrap_or_default()
        .join(folder)
        .join(name.replace(['/', '\\'], "_"))
}

pub async fn diff(provider: &Provider, request: DiffRequest) -> Answer<DiffResponse> {
    let (old, new) = (
        Props::decode(request.old_inputs.as_ref())?,
        Props::decode(request.news.as_ref())?,
    );
    let mut found = changes(&old, &new);
    let [before, after] =
        [&old, &new].map(|side| path_of(provider, &Object::new(side.root.clone())));
    if found.is_empty() && provider.config().always_renders {
        found.push((FieldPath::of(&["metadata"]), Change::Update));
    }
    let is_named = !FieldPath::IDENTITY
        .iter()
        .any(|keys| new.root.is_unknown_at(keys));
    Ok(response(&found, is_named && before != after))
}

pub async fn create(provider: &Provider, request: CreateRequest) -> Answer<Found> {
    let mut found = render(provider, &request.urn, &request.properties, request.preview).await?;
    if request.preview {
        found.id.clear();
    }
    Ok(found)
}

pub async fn update(provider: &Provider, request: UpdateRequest) -> Answer<Found> {
    render(provider, &request.urn, &request.news, request.preview).await
}

async fn render(
    provider: &Provider,
    urn: &str,
    inputs: &Option<Struct>,
    is_preview: bool,
) -> Answer<Found> {
    let inputs = Props::decode(inputs.as_ref())?;
    let declared = Declared::new(provider, urn, inputs, &Props::default());
    let path = path_of(provider, &declared.object);
    if !declared.inputs.secrecy.is_public() {
        let warning = format!("{} holds a secret in plain text", path.display());
        declared.reporter.say(warning).await;
    }
    if !is_preview {
        write(&path, &yaml::to_string(&declared.object.root))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        provider.seen.borrow_mut().files.insert(path);
    }
    let mut state = declared.inputs.clone();
    state::stamp(&mut state.root, None).await;
    Ok(Found {
        id: id_of(&declared.object),
        state: state.encode(),
        inputs: None,
    })
}

/// Only its owner may read a temporary file, and a rename leaves no half of one.
fn write(path: &std::path::Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    Ok(draft.into_temp_path().persist(path)?)
}

pub async fn read(_: &Provider, request: ReadRequest) -> Answer<Found> {
    Ok(Found {
        id: request.id,
        state: request.properties,
        inputs: request.inputs,
    })
}

pub async fn delete(provider: &Provider, request: DeleteRequest) -> Answer<()> {
    let state = state::decode(request.properties.as_ref())?;
    let path = path_of(provider, &Object::new(state.root));
    // A renamed resource has just written it again.
    if provider.seen.borrow().files.contains(&path) {
        return Ok(());
    }
    match std::fs::remove_file(&path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(format!("cannot delete {}: {error}", path.display()).into())
        }
        _ => Ok(()),
    }
}
