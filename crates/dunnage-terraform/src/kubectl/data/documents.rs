//! `kubectl_file_documents` and `kubectl_path_documents`: YAML, cut into its documents.

use std::collections::BTreeMap;
use std::path::Path;

use dunnage_manifest::{Disk, gap, load, text_may_hold_secret};
use dunnage_syntax::{Code, Diagnostic, Fallible, Source, yaml};

use super::filenames;
use super::reader::Reader;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::kubectl::{document, template};
use crate::protocol::schema::{Attribute, Block, computed, optional, required};
use crate::provider::Call;

pub const FILE_DOCUMENTS: Reader = Reader {
    names: &["kubectl_file_documents"],
    schema: content_schema,
    read: |call, config| Box::pin(async { read_content(call, config) }),
};

fn content_schema() -> Block {
    let content = required(
        "content",
        Type::String,
        "YAML, with any number of documents.",
    );
    Block::new("The documents of one text.", results().chain([content]))
}

pub const PATH_DOCUMENTS: Reader = Reader {
    names: &["kubectl_path_documents"],
    schema: files_schema,
    read: |call, config| Box::pin(async { read_files(call, config) }),
};

fn files_schema() -> Block {
    let variables = |name, description| optional(name, Type::map(Type::String), description);
    let arguments = [
        required("pattern", Type::String, "A glob, such as manifests/*.yaml."),
        variables("vars", "The variables of the templates."),
        variables("sensitive_vars", "Further variables, which win.").sensitive(),
        optional(
            "disable_template",
            Type::Bool,
            "Take the files as they are.",
        ),
    ];
    Block::new(
        "The documents of some files, which are Terraform templates.",
        results().chain(arguments),
    )
}

fn results() -> impl Iterator<Item = Attribute> {
    [
        computed("id", Type::String, "A digest of the text."),
        computed(
            "documents",
            Type::list(Type::String),
            "Each document as it is written.",
        ),
        computed(
            "manifests",
            Type::map(Type::String),
            "Each with sorted keys, under a key such as /api/v1/namespaces/web.",
        ),
    ]
    .into_iter()
}

fn read_content(call: &Call, config: &Value) -> Fallible<Value> {
    let content = config.get("content").as_str().unwrap_or_default();
    let source = call.sources.add("<content>", content)?;
    // A provider cannot see whether the text is sensitive.
    call.sources.conceal(source.span());
    let mut documents = Documents::default();
    documents.add(call, &source)?;
    Ok(documents.into_state(config, content))
}

fn read_files(call: &Call, config: &Value) -> Fallible<Value> {
    let tree = config.to_node();
    let arguments = Argument::root(&tree);
    let [plain, secret] = ["vars", "sensitive_vars"].map(|name| arguments.get(name).node);
    call.conceal(secret);
    let mut documents = Documents::default();
    for path in filenames::matches(call, &arguments.get("pattern"))? {
        let mut source = load(&Disk, &call.sources, Path::new(&path))?;
        call.report(gap::empty_file(&path, source.text()));
        if text_may_hold_secret(source.text()) {
            call.sources.conceal(source.span());
        }
        if !arguments.get("disable_template").is_true() {
            let text = template::render(&source, plain.entries().iter().chain(secret.entries()))?;
            if text != source.text() {
                source = call.sources.add(format!("{path} (rendered)"), text)?;
                call.sources.conceal(source.span());
            }
        }
        documents.add(call, &source)?;
    }
    let whole = documents.written.concat();
    Ok(documents.into_state(config, &whole))
}

#[derive(Default)]
struct Documents {
    written: Vec<String>,
    by_link: BTreeMap<String, Value>,
}

impl Documents {
    fn add(&mut self, call: &Call, source: &Source) -> Fallible<()> {
        for range in document::split(source.text()) {
            let (objects, warnings) = document::parse(&call.sources, source, range.clone())?;
            call.report(warnings);
            let object = match &objects[..] {
                [] => continue,
                [object] => object,
                [_, second, ..] => {
                    let error = Diagnostic::error(
                        Code::Syntax,
                        "this document does not follow a line of `---`",
                    );
                    return Err(error.at(second.span()).into());
                }
            };
            let (link, text) = (
                document::self_link(object),
                yaml::to_go_string(&object.root),
            );
            if self
                .by_link
                .insert(link.clone(), Value::String(text))
                .is_some()
            {
                let message = format!("duplicate manifest found with id: {link}");
                return Err(Diagnostic::error(Code::DuplicateObject, message)
                    .at(object.span())
                    .into());
            }
            self.written.push(source.text()[range].into());
        }
        Ok(())
    }

    fn into_state(self, config: &Value, whole: &str) -> Value {
        config
            .clone()
            .with("id", &*document::sha256(whole))
            .with("documents", Value::texts(self.written))
            .with("manifests", Value::Map(Type::String, self.by_link))
    }
}
