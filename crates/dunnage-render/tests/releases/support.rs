//! A release that is rendered again and again, with its record and the objects that it last gave.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dunnage_manifest::Object;
use dunnage_render::{Generated, Local, Lookup, ReleaseContext, Rendered, Request, secret_values};
use dunnage_syntax::{Map, Node, Sources, has_errors};
use dunnage_testkit::{TempDir, folder};

pub const CHART: &str = "{apiVersion: v2, name: app, version: 1.0.0}";

pub struct Story {
    folder: TempDir,
    pub request: Request,
    pub revision: u64,
    pub generated: Generated,
    pub live: Objects,
    /// The warnings of the last apply.
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Objects(pub Vec<Object>);

impl Lookup for Objects {
    fn lookup(&self, _: &str, kind: &str, _: &str, name: &str) -> Result<Option<Node>, String> {
        let mut found = self.0.iter().filter(|object| object.kind() == kind);
        if name.is_empty() {
            let items: Vec<Node> = found.map(|object| object.root.clone()).collect();
            return Ok(Some(Map::from_iter([("items", Node::from(items))]).into()));
        }
        Ok(found
            .find(|object| object.name() == name)
            .map(|object| object.root.clone()))
    }
}

pub fn secret(name: &str, data: &str) -> String {
    format!(
        "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  {data}\n"
    )
}

pub fn config_map(name: &str, data: &str) -> String {
    format!("\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  {data}\n")
}

/// A Deployment named `web`, with one annotation named `note` on its Pods.
pub fn deployment(note: &str) -> String {
    format!(
        "\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  template:\n    \
         spec: {{containers: []}}\n    metadata:\n      annotations:\n        note: {note}\n"
    )
}

impl Story {
    /// A chart with this as `templates/a.yaml`.
    pub fn new(template: &str) -> Story {
        Story::of(&[("Chart.yaml", CHART), ("templates/a.yaml", template)])
    }

    pub fn of(files: &[(&str, &str)]) -> Story {
        let folder = folder(files);
        Story {
            request: Request {
                sources: vec![folder.path().into()],
                ..Request::default()
            },
            folder,
            revision: 1,
            generated: Generated::default(),
            live: Objects::default(),
            warnings: Vec::new(),
        }
    }

    pub fn write(&mut self, name: &str, text: &str) -> &mut Story {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn edit(&mut self, template: &str) -> &mut Story {
        self.write("templates/a.yaml", template)
    }

    pub fn values(&mut self, text: &str) -> &mut Story {
        self.write("values.yaml", text)
    }

    pub fn render_with(&self, cluster: Option<&dyn Lookup>) -> Rendered {
        let release = ReleaseContext {
            revision: self.revision,
            cluster,
            generated: self.generated.clone(),
            ..ReleaseContext::new("rel", "ns")
        };
        dunnage_render::render(&Local::default(), &Sources::new(), &self.request, &release)
    }

    #[track_caller]
    pub fn render(&self) -> Rendered {
        let rendered = self.render_with(Some(&self.live));
        assert!(
            !has_errors(&rendered.diagnostics),
            "{:?}",
            rendered.diagnostics
        );
        rendered
    }

    /// Renders the next revision, stores its values and objects, and checks that it then renders
    /// the same.
    #[track_caller]
    pub fn apply(&mut self) -> &mut Story {
        self.revision += 1;
        let rendered = self.render();
        self.generated =
            serde_json::from_value(serde_json::to_value(&rendered.generated).unwrap()).unwrap();
        self.live.0 = rendered
            .items
            .iter()
            .map(|item| as_stored(item.object()))
            .collect();
        self.warnings = rendered
            .diagnostics
            .iter()
            .map(|warning| warning.message.clone())
            .collect();
        let again = self.render();
        assert!(again.items == rendered.items, "the release does not settle");
        assert_eq!(again.diagnostics, []);
        self
    }

    /// Edits each entry of the stored values.
    pub fn edit_record(
        &mut self,
        edit: impl Fn(&mut serde_json::Map<String, serde_json::Value>),
    ) -> &mut Story {
        let mut stored = serde_json::to_value(&self.generated).unwrap();
        let entries = stored
            .as_object_mut()
            .unwrap()
            .values_mut()
            .flat_map(|list| list.as_array_mut().unwrap());
        entries.for_each(|entry| edit(entry.as_object_mut().unwrap()));
        self.generated = serde_json::from_value(stored).unwrap();
        self
    }

    #[track_caller]
    pub fn object(&self, name: &str) -> &Object {
        self.live
            .0
            .iter()
            .find(|object| object.name() == name)
            .unwrap()
    }

    /// A key of a Secret or a ConfigMap.
    #[track_caller]
    pub fn get(&self, name: &str, key: &str) -> String {
        let object = self.object(name);
        match object.is_secret() {
            true => {
                secret_values(object)
                    .find(|(own, _)| *own == key)
                    .unwrap()
                    .1
            }
            false => object.root.str_at(&["data", key]).unwrap().into(),
        }
    }

    /// The annotation of [`deployment`].
    pub fn note(&self) -> String {
        self.object("web")
            .text(&["spec", "template", "metadata", "annotations", "note"])
            .into()
    }
}

fn as_stored(object: &Object) -> Object {
    let mut stored = object.clone();
    for (key, value) in stored
        .root
        .remove_at(&["stringData"])
        .unwrap_or_default()
        .entries()
    {
        stored.root.set_at(
            &["data", &key.name],
            BASE64_STANDARD.encode(value.as_str().unwrap()),
        );
    }
    stored
}
