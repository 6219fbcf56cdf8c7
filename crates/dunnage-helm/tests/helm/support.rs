//! Renders one chart with dunnage and with real helm.

use std::fs;
use std::path::{Path, PathBuf};

use dunnage_helm::{Chart, Draws, ReleaseContext, Rendered, SetKind, Values};
use dunnage_manifest::Disk;
use dunnage_syntax::{Diagnostic, Node, Palette, Sources, has_errors, json};
use dunnage_testkit::{TempDir, folder, run, tool};

pub const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";
/// The start of a ConfigMap; what follows is its data, from line 5 on.
pub const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n";
/// A template that shows all that its chart was given.
pub const SHOW: &str = "apiVersion: v1\nkind: Shown\nmetadata: {name: {{ .Template.Name }}}\n\
    values: {{ printf \"%#v\" .Values | quote }}\nchart: {{ toJson .Chart }}\n";

pub struct Case {
    folder: TempDir,
    pub chart: PathBuf,
    flags: Vec<(String, String)>,
    pub sources: Sources,
}

impl Case {
    /// A chart named `app`, unless the files bring their own Chart.yaml.
    pub fn new(files: &[(&str, &str)]) -> Case {
        let folder = folder(&[("app/Chart.yaml", CHART)]);
        let case = Case {
            chart: folder.path().join("app"),
            folder,
            flags: Vec::new(),
            sources: Sources::new(),
        };
        files.iter().for_each(|(name, text)| case.write(name, text));
        case
    }

    /// One ConfigMap with this data, and these default values.
    pub fn of(data: &str, values: &str) -> Case {
        Case::new(&[
            ("templates/a.yaml", &format!("{HEAD}{data}")),
            ("values.yaml", values),
        ])
    }

    /// `name` is relative to the chart's folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path("app").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Give flags in the order in which Helm applies their kinds.
    pub fn flag(mut self, flag: &str, argument: &str) -> Case {
        self.flags.push((flag.into(), argument.into()));
        self
    }

    pub fn values(self, text: &str) -> Case {
        let path = self.path(&format!("mine{}.yaml", self.flags.len()));
        fs::write(&path, text).unwrap();
        self.flag("--values", path.to_str().unwrap())
    }

    pub fn render(&self) -> Rendered {
        self.render_as(ReleaseContext::new("rel", "ns"))
    }

    pub fn render_as(&self, release: ReleaseContext) -> Rendered {
        let failed = |error| Rendered {
            diagnostics: vec![error],
            ..Rendered::default()
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(64 << 20);
            thread
                .spawn_scoped(scope, || self.try_render(release).unwrap_or_else(failed))
                .unwrap()
                .join()
                .unwrap()
        })
    }

    fn try_render(&self, mut release: ReleaseContext) -> Result<Rendered, Diagnostic> {
        let (sources, mut values) = (&self.sources, Values::default());
        let read = |path: &str| Ok((path.to_owned(), fs::read(path).unwrap()));
        for (flag, argument) in &self.flags {
            match flag.as_str() {
                "--kube-version" => release.kube_version = Some(argument.clone()),
                "--api-versions" => {
                    release.api_versions =
                        dunnage_helm::ApiVersions::DefaultsAnd(vec![argument.clone()])
                }
                "--values" => {
                    _ = values.add_file(
                        sources,
                        dunnage_manifest::load(&Disk, sources, Path::new(argument))?,
                    )?
                }
                "--set" => values.set(sources, SetKind::Typed, argument)?,
                "--set-string" => values.set(sources, SetKind::Text, argument)?,
                "--set-json" => values.set(sources, SetKind::Json, argument)?,
                "--set-file" => values.set(sources, SetKind::File(&read), argument)?,
                "--set-literal" => values.set(sources, SetKind::Literal, argument)?,
                _ => panic!("unknown flag {flag}"),
            }
        }
        Ok(dunnage_helm::render(
            sources,
            &Chart::load(&Disk, sources, &self.chart)?,
            &values,
            &release,
            &mut Draws::default(),
        ))
    }

    /// The objects in the order of `helm template`, or the diagnostics as people see them.
    pub fn ours(&self) -> Result<Vec<Node>, String> {
        let Rendered {
            crds,
            objects,
            hooks,
            diagnostics,
            ..
        } = self.render();
        if has_errors(&diagnostics) {
            return Err(diagnostics.iter().map(|it| self.shown(it)).collect());
        }
        Ok(crds
            .into_iter()
            .chain(objects)
            .chain(hooks.into_iter().map(|it| it.object))
            .map(|it| it.root)
            .collect())
    }

    pub fn helms(&self) -> Result<Vec<Node>, String> {
        let mut helm = tool("helm");
        helm.args(["template", "rel", "--namespace", "ns", "--include-crds"])
            .arg(&self.chart);
        helm.args(
            self.flags
                .iter()
                .map(|(flag, argument)| format!("{flag}={argument}")),
        );
        let printed = self
            .sources
            .add("helm's output", run(&mut helm, "")?)
            .unwrap();
        let read = dunnage_manifest::read(&self.sources, &printed);
        assert!(
            !has_errors(&read.diagnostics),
            "{:?}\n{}",
            read.diagnostics,
            printed.text()
        );
        Ok(read.objects.into_iter().map(|object| object.root).collect())
    }

    #[track_caller]
    pub fn assert_same(&self) -> Vec<Node> {
        let theirs = self
            .helms()
            .unwrap_or_else(|error| panic!("helm fails with {:?}: {error}", self.flags));
        let ours = self
            .ours()
            .unwrap_or_else(|error| panic!("dunnage fails with {:?}: {error}", self.flags));
        let text = |objects: &[Node]| {
            objects
                .iter()
                .map(json::to_string)
                .collect::<Vec<_>>()
                .join("\n")
        };
        assert!(
            ours == theirs,
            "with {:?}\ndunnage:\n{}\nhelm:\n{}",
            self.flags,
            text(&ours),
            text(&theirs)
        );
        ours
    }

    /// Both refuse it, and what dunnage says holds these words.
    #[track_caller]
    pub fn assert_both_refuse(&self, words: &[&str]) {
        assert!(
            self.helms().is_err(),
            "helm takes it: {words:?} {:?}",
            self.flags
        );
        self.assert_refused(words);
    }

    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) -> String {
        let Err(said) = self.ours() else {
            panic!("dunnage takes it: {words:?} {:?}", self.flags)
        };
        assert!(
            words.iter().all(|word| said.contains(word)),
            "expected {words:?} in:\n{said}"
        );
        said
    }

    pub fn shown(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.report(&self.sources).human(Palette::Plain)
    }
}
