//! `helmCharts` and `helmGlobals`: where a chart is, and what values it gets.

use dunnage_manifest::EntryKind;
use dunnage_syntax::{Code, Diagnostic, Node};

use crate::error::{Result, placed};
use crate::fields::{Fields, Quoted, Text, invalid};
use crate::folder::Folder;
use crate::host::{ChartLocation, ChartRequest};
use crate::merge::Merger;
use crate::resource::Resource;
use crate::scalar::Spelling;
use crate::{documents, reread};

#[derive(Default)]
pub struct Chart {
    name: Text,
    version: Text,
    repository: Text,
    home: Text,
    release_name: Text,
    namespace: Text,
    values_file: Text,
    values_inline: Node,
    values_merge: Text,
    more_values_files: Vec<Text>,
    api_versions: Vec<Text>,
    kube_version: Text,
    include_crds: bool,
    skip_hooks: bool,
    skip_tests: bool,
    prereleases: bool,
}

impl Chart {
    /// `home` is the `chartHome`, or empty.
    pub fn read(fields: Fields, home: &Text) -> Result<Chart> {
        let known = "name version repo releaseName namespace additionalValuesFiles valuesFile valuesInline valuesMerge \
                     includeCRDs skipHooks skipTests apiVersions kubeVersion nameTemplate debug devel";
        let fields = fields.only("an entry of `helmCharts`", known)?;
        let (name, template) = (fields.text("releaseName")?, fields.text("nameTemplate")?);
        if !name.is_empty() && !template.is_empty() {
            return Err(invalid(
                "a chart takes a `releaseName` or a `nameTemplate`, not both",
                template.span,
            ));
        }
        if template.contains("{{") {
            let error =
                Diagnostic::error(Code::Unsupported, "a `nameTemplate` must be a plain name")
                    .at(template.span);
            return Err(
                error.help("give a `releaseName`, so that each build names the objects alike")
            );
        }
        Ok(Chart {
            release_name: name.or(template),
            namespace: fields.text("namespace")?,
            more_values_files: fields.texts("additionalValuesFiles")?,
            api_versions: fields.texts("apiVersions")?,
            kube_version: fields.text("kubeVersion")?,
            include_crds: fields.flag("includeCRDs")?,
            skip_hooks: fields.flag("skipHooks")?,
            skip_tests: fields.flag("skipTests")?,
            prereleases: fields.flag("devel")?,
            ..Chart::read_basics(
                fields,
                home,
                ["name", "version", "repo", "valuesFile", "valuesInline"],
            )?
        })
    }

    /// An entry of `helmChartInflationGenerator`, of whose fields kustomize heeds only some.
    pub fn read_old(fields: Fields, home: &Text) -> Result<Chart> {
        let known = "chartName chartVersion chartRepoUrl chartHome chartRepoName helmBin helmHome values valuesLocal \
                     valuesMerge releaseName releaseNamespace extraArgs";
        let fields = fields.only("an entry of `helmChartInflationGenerator`", known)?;
        Chart::read_basics(
            fields,
            home,
            [
                "chartName",
                "chartVersion",
                "chartRepoUrl",
                "values",
                "valuesLocal",
            ],
        )
    }

    fn read_basics(
        fields: Fields,
        home: &Text,
        [name, version, repository, file, inline]: [&str; 5],
    ) -> Result<Chart> {
        let chart = Chart {
            name: fields.text(name)?,
            version: fields.text(version)?,
            repository: fields.text(repository)?,
            home: home.clone().or(Text::new("charts", fields.span())),
            release_name: fields.text("releaseName")?,
            values_file: fields.text(file)?,
            values_inline: fields
                .child(inline)
                .map(|_| fields.get(inline).cloned().unwrap_or_default())?,
            values_merge: fields.text("valuesMerge")?,
            ..Chart::default()
        };
        if chart.name.is_empty() {
            return Err(invalid(format!("a chart needs a `{name}`"), fields.span()));
        }
        if !matches!(&*chart.values_merge, "" | "merge" | "override" | "replace") {
            return Err(invalid(
                "`valuesMerge` must be `merge`, `override` or `replace`",
                chart.values_merge.span,
            ));
        }
        Ok(chart)
    }

    pub fn generate(&self, folder: &Folder, namespace: &Text) -> Result<Vec<Resource>> {
        let context = folder.context;
        let location = self.locate(folder)?;
        let mut values = vec![self.main_values(folder, &location)?];
        for path in &self.more_values_files {
            values.push(read_given_values(folder, path)?);
        }
        let namespace = self.namespace.clone().or(namespace.clone());
        let request = ChartRequest {
            location,
            release_name: self.release_name.non_empty(),
            namespace: namespace.non_empty(),
            values,
            api_versions: self
                .api_versions
                .iter()
                .map(|version| version.to_string())
                .collect(),
            kube_version: self.kube_version.non_empty(),
            include_crds: self.include_crds,
            skip_hooks: self.skip_hooks,
            skip_tests: self.skip_tests,
        };
        let mut rendered = context
            .host
            .charts
            .render(&request)
            .map_err(|errors| self.failure(folder, errors))?;
        rendered
            .iter()
            .try_for_each(|document| context.budget.admit(document, 0, self.name.span))?;
        rendered
            .iter_mut()
            .for_each(|document| reread::in_own_dialect(context.host.sources, document));
        let mut resources = documents::resources_of(context, rendered)?;
        for resource in &mut resources {
            resource.history.from_chart = true;
            resource.history.chart_namespace = namespace
                .non_empty()
                .map(|name| Node::new(name, namespace.span));
            resource.entry = self.name.span;
        }
        Ok(resources)
    }

    fn local_path(&self) -> Text {
        let (home, name) = (&*self.home, &*self.name);
        let is_pinned = !self.version.is_empty() && !self.repository.is_empty();
        let path = if is_pinned {
            format!("{home}/{name}-{}/{name}", &*self.version)
        } else {
            format!("{home}/{name}")
        };
        Text::new(path, self.name.span)
    }

    /// A copy under the chart home comes before the repository.
    fn locate(&self, folder: &Folder) -> Result<ChartLocation> {
        let path = self.local_path();
        if folder.kind(&path) == Some(EntryKind::Folder) {
            return folder.readable_path(&path).map(ChartLocation::Folder);
        }
        let Some(url) = self.repository.non_empty() else {
            let message = format!(
                "there is no chart at {}, and no `repo` to fetch it from",
                Quoted(&path)
            );
            return Err(Diagnostic::error(Code::MissingFile, message).at(path.span));
        };
        let (name, version) = (self.name.to_string(), self.version.non_empty());
        Ok(ChartLocation::Repository {
            url,
            name,
            version,
            prereleases: self.prereleases,
        })
    }

    /// The values file, or else the chart's own, joined with the inline values.
    fn main_values(&self, folder: &Folder, location: &ChartLocation) -> Result<Node> {
        let has_inline = !self.values_inline.entries().is_empty();
        if has_inline && &*self.values_merge == "replace" {
            return Ok(self.values_inline.clone());
        }
        let mut file = if !self.values_file.is_empty() {
            read_given_values(folder, &self.values_file)?
        } else if let ChartLocation::Folder(_) = location {
            read_values(
                folder,
                &Text::new(
                    format!("{}/values.yaml", &*self.local_path()),
                    self.name.span,
                ),
            )?
        } else {
            folder
                .context
                .host
                .charts
                .default_values(location)
                .map_err(|errors| self.failure(folder, errors))?
        };
        if !has_inline {
            return Ok(file);
        }
        reread::in_own_dialect(folder.context.host.sources, &mut file);
        let inline = self.values_inline.clone();
        let (mut base, over) = if &*self.values_merge == "merge" {
            (inline, file)
        } else {
            (file, inline)
        };
        if !over.is_null() {
            let spelling = Spelling::AsWritten(folder.context.host.sources);
            Merger {
                context: folder.context,
                spelling,
            }
            .merge(&mut base, &over)?;
        }
        Ok(base)
    }

    /// Reports all that is wrong with the chart, and gives the error that ends the build.
    fn failure(&self, folder: &Folder, diagnostics: Vec<Diagnostic>) -> Diagnostic {
        let outcome = folder.context.report_all(
            diagnostics
                .into_iter()
                .map(|diagnostic| placed(diagnostic, self.name.span)),
        );
        outcome
            .err()
            .unwrap_or_else(|| invalid("the chart could not be rendered", self.name.span))
    }
}

/// A chart's own values file is often empty, but one that an entry names should not be.
fn read_given_values(folder: &Folder, path: &Text) -> Result<Node> {
    folder.note_if_empty(&*folder.text(path)?, path);
    read_values(folder, path)
}

fn read_values(folder: &Folder, path: &Text) -> Result<Node> {
    let values = documents::settings(folder.context, &*folder.text(path)?)?;
    Fields::new(&values, "a values file", crate::fields::Strictness::Lenient)?;
    Ok(values)
}
