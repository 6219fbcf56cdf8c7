//! From a chart and its values to the text of each template.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_syntax::semver::Constraint;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Remedy, Sources, Span, has_errors};
use dunnage_template::{
    Data, Dict, Draws, Engine, Error, Followed, Mark, Taint, Value, visit_scalars,
};

use crate::chart::Content;
use crate::documents::{self, Written};
use crate::instance::Instance;
use crate::jobs::{self, Job, Output, Shared};
use crate::objects::{self, KubeVersion};
use crate::trail::{self, Input};
use crate::unused::{self, Trial};
use crate::values::coalesce::Nulls;
use crate::values::schema::{self, Schemas};
use crate::{Chart, ReleaseContext, Rendered, Result, UnusedValues, Values};

/// One mistake in the values can fail every template.
const MOST_ERRORS: usize = 10;

/// What `helm template --include-crds` gives. A template that fails does not hide the others.
/// `draws` supplies the random values, and gains the calls that ran.
pub fn render(
    sources: &Sources,
    chart: &Chart,
    values: &Values,
    release: &ReleaseContext,
    draws: &mut Draws,
) -> Rendered {
    let earlier_calls = draws.calls.len();
    let mut run = Run {
        sources,
        engine: Engine::new(release.now, release.cluster, draws),
        out: Rendered::default(),
        inputs: Vec::new(),
        traced: Vec::new(),
        notes: Vec::new(),
    };
    let written = run.chart(chart, values, release).unwrap_or_else(|error| {
        run.out.diagnostics.push(error);
        Vec::new()
    });
    let Run {
        engine,
        mut out,
        inputs,
        mut traced,
        notes,
        ..
    } = run;
    let Followed {
        map,
        looked_up,
        refusals: mut said,
    } = engine.finish();
    let map = Arc::new(map);
    let outputs = documents::read(sources, &map, written, values, &mut out);
    let texts: Vec<_> = notes
        .iter()
        .map(|(text, _)| String::from_utf8_lossy(text))
        .collect();
    out.notes = (!texts.is_empty()).then(|| texts.join("\n"));
    if !draws.is_tracking() {
        return out;
    }
    let objects: Vec<&Object> = out
        .objects
        .iter()
        .chain(out.hooks.iter().map(|hook| &hook.object))
        .collect();
    let (secret, plain) = trail::partition_inputs(&map, inputs, values, &objects, &outputs);
    let mut seeds: Vec<Mark> = secret
        .iter()
        .map(|input| input.origin)
        .chain(looked_up)
        .map(|span| Mark::new(span, Taint::Secret))
        .collect();
    for (index, call) in draws.calls.iter().enumerate().skip(earlier_calls) {
        seeds.extend(
            call.origins
                .iter()
                .map(|&span| Mark::new(span, Taint::Drawn(index))),
        );
    }
    said.extend(notes);
    traced.retain(|origin| secret.iter().all(|input| input.origin != *origin));
    match trail::follow_with_given(&map, seeds, &traced, &outputs, &said) {
        Ok(trail) => out.trail = trail,
        Err(error) => out.diagnostics.push(error),
    }
    out.trail.secret_values = secret.into_iter().filter_map(|input| input.text).collect();
    out.trail.plain_values = plain.into_iter().filter_map(|input| input.text).collect();
    out
}

struct Run<'a> {
    sources: &'a Sources,
    engine: Engine<'a>,
    out: Rendered,
    /// What the templates can read, if values are being followed.
    inputs: Vec<Input>,
    /// The origins of the user's values, if those are traced.
    traced: Vec<Span>,
    /// The text of each NOTES.txt that is wanted, and its origin. The top chart's is the first.
    notes: Vec<(Vec<u8>, Span)>,
}

impl Run<'_> {
    fn chart(
        &mut self,
        chart: &Chart,
        given: &Values,
        release: &ReleaseContext,
    ) -> Result<Vec<Written>> {
        let kube_version = KubeVersion::parse(release.kube_version.as_deref())?;
        check_installable(chart, &kube_version)?;
        let own = Value::from(given.root.clone());
        let own = if self.engine.is_tracking() {
            self.engine.with_origins(&own)
        } else {
            own
        };
        if given.are_traced {
            visit_scalars(&own, &self.engine.budget, &mut |value| {
                self.traced.push(value.origin)
            });
        }
        let (own, budget) = (own.as_dict().unwrap_or(&given.root), &self.engine.budget);
        let root = Instance::resolve(chart, own, budget).map_err(|error| self.diagnose(error))?;
        if !given.skips_crds {
            documents::read_crds(self.sources, &root, &root.name, &mut self.out);
        }
        // `helm install` creates the CRDs before it asks what the cluster serves, and
        // `helm template` does neither.
        let crds = match release.cluster {
            Some(_) => &self.out.crds[..],
            None => &[],
        };
        let shared = Shared {
            release: objects::release(release),
            capabilities: objects::capabilities(
                &kube_version,
                &release.api_versions,
                crds,
                given.helm_3,
            ),
            nulls: given.helm_3.map_or(Nulls::Delete, |_| Nulls::DeleteGiven),
        };
        let (values, jobs) =
            jobs::gather(&root, own, &shared, budget).map_err(|error| self.diagnose(error))?;
        let charts: Vec<&Chart> = root.all().iter().map(|instance| instance.chart).collect();
        let mut schemas = Schemas::default();
        if !given.skips_schemas && charts.iter().any(|chart| chart.schema.is_some()) {
            let (tree, _) = Value::from(values.clone())
                .to_node(budget)
                .map_err(|error| self.diagnose(error))?;
            let (path, found) = (FieldPath::default(), &mut self.out.diagnostics);
            let earlier = found.len();
            schema::check(&mut schemas, &root, &tree, &path, self.sources, found);
            if has_errors(&found[earlier..]) {
                return Ok(Vec::new());
            }
        }
        for file in charts
            .iter()
            .flat_map(|chart| &chart.defaults_file)
            .chain(&given.files)
        {
            self.engine.add_values_file(file.clone());
        }
        if self.engine.is_tracking() {
            self.list_inputs(&values, &charts);
        }
        if !self.parse(&jobs) {
            return Ok(Vec::new());
        }
        let jobs: Vec<&Job> = jobs.iter().filter(|job| !job.is_partial()).collect();
        let outputs = self.run(&jobs);
        let is_at_limit = (self.out.diagnostics.iter()).any(|found| found.code == Code::Limit);
        if release.unused_values == UnusedValues::Find && !given.root.is_empty() && !is_at_limit {
            let is_repeatable = outputs.len() == jobs.len() && self.engine.is_repeatable();
            let trial = Trial {
                engine: &self.engine,
                root: &root,
                given: &given.root,
                shared: &shared,
                outputs: is_repeatable.then_some(&outputs),
            };
            self.out.unused_values = unused::find(self.sources, &trial, given, &mut schemas);
        }
        let top_notes = format!("{}/templates/NOTES.txt", root.name);
        let mut written = Vec::new();
        for (job, output) in jobs.into_iter().zip(outputs) {
            let Some((text, origin)) = output else {
                continue;
            };
            if !job.name.ends_with("NOTES.txt") {
                let name = job.name.clone();
                written.push(Written { name, text, origin });
            } else if given.has_subchart_notes || job.name == top_notes {
                // The deepest charts are rendered first.
                self.notes.insert(0, (text, origin));
            }
        }
        Ok(written)
    }

    fn list_inputs(&mut self, values: &Dict, charts: &[&Chart]) {
        visit_scalars(&values.clone().into(), &self.engine.budget, &mut |value| {
            let text = match &value.data {
                Data::Int(number, _) => number.to_string(),
                Data::Float(number) => number.to_string(),
                _ => value
                    .as_text()
                    .map_or_else(String::new, |text| text.lossy().into()),
            };
            self.inputs.push(Input {
                origin: value.origin,
                text: Some(text),
            });
        });
        for file in charts.iter().flat_map(|chart| &chart.files) {
            if let Content::Text(source) = &file.content {
                self.inputs.push(Input {
                    origin: source.span(),
                    text: None,
                });
            }
        }
    }

    /// Returns whether every template parses.
    fn parse(&mut self, jobs: &[Job]) -> bool {
        let mut parses = true;
        for job in jobs {
            if let Err(error) = self.engine.add_template(&job.name, &job.file) {
                parses = false;
                if !self.report(error) {
                    break;
                }
            }
        }
        parses
    }

    /// Stops early if it is not worth going on.
    fn run(&mut self, jobs: &[&Job]) -> Vec<Output> {
        let mut outputs = Vec::new();
        for job in jobs {
            match self.engine.render(&job.name, &job.enter()) {
                Ok(output) => outputs.push(Some(output)),
                Err(error) => {
                    outputs.push(None);
                    if !self.report(error) {
                        break;
                    }
                }
            }
        }
        outputs
    }

    fn diagnose(&self, error: Error) -> Diagnostic {
        self.engine.source_map().diagnose(
            error,
            self.sources,
            dunnage_manifest::text_may_hold_secret,
        )
    }

    /// Returns whether it is worth going on.
    fn report(&mut self, error: Error) -> bool {
        let diagnostic = self.diagnose(error);
        let (known, is_limit) = (&mut self.out.diagnostics, diagnostic.code == Code::Limit);
        if !known
            .iter()
            .any(|known| known.span == diagnostic.span && known.message == diagnostic.message)
        {
            known.push(diagnostic);
        }
        !is_limit && known.iter().filter(|known| known.is_error()).count() < MOST_ERRORS
    }
}

fn check_installable(chart: &Chart, kube_version: &KubeVersion) -> Result<()> {
    let metadata = &chart.metadata;
    if metadata.is_library() {
        let error = Diagnostic::error(Code::Chart, "a library chart has no objects of its own");
        return Err(error
            .at(metadata.span("Type"))
            .help("use it as a dependency of another chart"));
    }
    if let Some(missing) = chart.missing().next() {
        let error = Diagnostic::error(
            Code::Dependency,
            format!(
                "the dependency {:?} is found in Chart.yaml, but missing in charts/ directory",
                missing.name
            ),
        );
        return Err(error
            .at(missing.span)
            .help("put it there, or give it a `repository`"));
    }
    let wanted = metadata.text("KubeVersion");
    let parsed = wanted
        .parse::<Constraint>()
        .ok()
        .zip(kube_version.numbers.parse().ok());
    if wanted.is_empty() || parsed.is_some_and(|(constraint, version)| constraint.matches(&version))
    {
        return Ok(());
    }
    let message = format!(
        "the chart requires kubeVersion {wanted:?}, which Kubernetes {} does not meet",
        kube_version.full
    );
    let error = Diagnostic::error(Code::KubeVersion, message).at(metadata.span("KubeVersion"));
    Err(error.remedy(Remedy::AssumeKubeVersion))
}
