//! The verdicts of `check`, beside those of a real API server.

mod cel;
mod messages;
mod server;
mod tables;

use dunnage_manifest::Object;
use dunnage_schema::{Catalog, KubeVersion};
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Diagnostic, Node, Span};

#[track_caller]
fn documents(text: &str) -> Vec<Node> {
    let parsed = yaml::parse(
        text,
        Span {
            lo: 1,
            hi: 1 + text.len() as u32,
        },
        Dialect::Kubectl,
    );
    assert_eq!(parsed.diagnostics, [], "{text}");
    parsed.documents
}

#[track_caller]
fn objects(text: &str) -> Vec<Object> {
    documents(text).into_iter().map(Object::new).collect()
}

fn offline(version: Option<KubeVersion>, crds: &[Object]) -> Catalog {
    let (mut catalog, _) = Catalog::embedded(version);
    crds.iter().for_each(|crd| catalog.add_crd(crd));
    catalog
}

fn errors(catalog: &Catalog, object: &Object) -> Vec<Diagnostic> {
    let found = dunnage_schema::check(catalog, std::slice::from_ref(object), "default");
    found.into_iter().filter(Diagnostic::is_error).collect()
}
