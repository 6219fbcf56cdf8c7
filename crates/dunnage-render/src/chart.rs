//! Helm charts as sources: finds a chart, its dependencies and its values, on the disk or on the
//! network.

use std::path::Path;

use dunnage_fetch::ChartQuery;
use dunnage_helm::{Chart, ReleaseContext, SetKind, UnusedValue, Values};
use dunnage_manifest::{EntryKind, gap, sops, unreadable};
use dunnage_syntax::Diagnostic;
use dunnage_syntax::url::redacted;

use crate::context::Context;
use crate::rendered::{Item, Rendered};
use crate::source_name::{is_url, public_name};

/// Whether a source that is not a folder names a chart. `kind` is what the disk has under that
/// name.
pub(crate) fn is_reference(context: &Context, source: &str, kind: Option<EntryKind>) -> bool {
    let path = if is_url(source) {
        source.split(['?', '#']).next().unwrap_or(source)
    } else {
        source
    };
    let is_archive = [".tgz", ".tar.gz"]
        .iter()
        .any(|end| path.to_ascii_lowercase().ends_with(end));
    let options = &context.request.chart;
    is_archive
        || source.starts_with("oci://")
        || match kind {
            None if is_url(source) => false,
            None => options.has_repository() || options.fetcher().knows_repository_of(source),
            Some(kind) => kind == EntryKind::Folder,
        }
}

pub(crate) fn render(context: &Context, source: &Path, out: &mut Rendered) {
    out.has_chart = true;
    context.has_chart_source.set(true);
    let chart = find(context, source, &mut out.diagnostics);
    let read_before = context.sources.all().len();
    let values = values(context, out);
    (out.value_sources).extend(context.sources.all().split_off(read_before));
    let (mut chart, values) = match (chart, values) {
        (Ok(chart), Ok(values)) => (chart, values),
        (chart, values) => {
            return out
                .diagnostics
                .extend(chart.err().into_iter().chain(values.err()));
        }
    };
    out.gaps.extend(chart.gaps());
    let reused = context.request.reused.as_ref();
    if let Some(defaults) = reused.and_then(|reused| reused.defaults.as_ref()) {
        chart.replace_defaults(defaults);
    }
    let has_cluster = context.release.cluster.is_some();
    if (has_cluster || context.request.chart.only_charts) && context.request.sources == [source] {
        out.chart = Some(chart.to_stored(&values));
    }
    if has_cluster || context.request.chart.only_charts {
        match values.to_tree() {
            Ok(tree) => out.values = Some(tree),
            Err(error) => out.diagnostics.push(error),
        }
    }
    let rendered = run(context, &chart, values, context.release, String::new());
    out.secret_values.extend(rendered.trail.secret_values);
    out.documents.extend(rendered.documents);
    out.items
        .extend(rendered.crds.into_iter().map(Item::ChartCrd));
    out.items
        .extend(rendered.objects.into_iter().map(Item::Object));
    out.items.extend(rendered.hooks.into_iter().map(Item::Hook));
    out.notes
        .extend(rendered.notes.filter(|notes| !notes.trim().is_empty()));
    out.diagnostics.extend(rendered.diagnostics);
    let unused = match context.unused_values.take() {
        Some(earlier) => unused_by_both(earlier, rendered.unused_values),
        None => rendered.unused_values,
    };
    context.unused_values.replace(Some(unused));
}

/// All chart sources get the same values. Each list names only the outermost of its keys.
fn unused_by_both(mut earlier: Vec<UnusedValue>, mut later: Vec<UnusedValue>) -> Vec<UnusedValue> {
    let is_within = |inner: &UnusedValue, list: &[UnusedValue]| {
        (list.iter()).any(|outer| inner.path.0.starts_with(&outer.path.0))
    };
    let mut both: Vec<_> = earlier
        .extract_if(.., |key| is_within(key, &later))
        .collect();
    later.retain(|key| is_within(key, &earlier));
    both.append(&mut later);
    both
}

/// Renders a chart with the run's random values. `scope` tells this use of the chart from others.
pub(crate) fn run(
    context: &Context,
    chart: &Chart,
    mut values: Values,
    release: &ReleaseContext,
    scope: String,
) -> dunnage_helm::Rendered {
    for text in context.sensitive {
        values.mark_sensitive(text);
    }
    for span in context.sensitive_spans() {
        values.mark_sensitive_within(span);
    }
    context.record(|journal| journal.add_chart(chart, &values));
    let (mut draws, mut trail) = (context.draws.borrow_mut(), context.trail.borrow_mut());
    draws.scope = scope;
    let mut rendered = dunnage_helm::render(context.sources, chart, &values, release, &mut draws);
    trail.marks.append(&mut rendered.trail.marks);
    trail.said.append(&mut rendered.trail.said);
    trail.plain_values.append(&mut rendered.trail.plain_values);
    context.record(|journal| (journal.secret_values).extend(rendered.trail.secret_values.clone()));
    rendered
}

fn find(
    context: &Context,
    source: &Path,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Chart, Diagnostic> {
    let (options, name) = (&context.request.chart, source.to_string_lossy());
    let is_bare_name =
        options.has_repository() && !name.contains(['/', '\\']) && !name.starts_with('.');
    let is_remote = match context.files.kind(source) {
        Ok(kind) => kind == EntryKind::Folder && is_bare_name,
        Err(_) => {
            name.contains("://")
                || options.has_repository()
                || options.fetcher().knows_repository_of(&name)
        }
    };
    if !is_remote {
        return load(context, source, warnings);
    }
    let query = ChartQuery {
        chart: &name,
        repository: options.repo.as_deref().filter(|_| !name.contains("://")),
        version: options.version.as_deref(),
        prereleases: options.devel,
        access: options.access.clone(),
    };
    download(context, &query, warnings)
}

/// A folder or an archive on the disk, with the dependencies that it lacks.
pub(crate) fn load(
    context: &Context,
    path: &Path,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Chart, Diagnostic> {
    complete(
        context,
        Chart::load(context.files, context.sources, path)?,
        warnings,
    )
}

/// A chart from a repository, a registry or a URL, with the dependencies that it lacks.
pub(crate) fn download(
    context: &Context,
    query: &ChartQuery,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Chart, Diagnostic> {
    let archive = context.request.chart.fetcher().chart(query)?;
    warnings.extend(archive.warning);
    complete(
        context,
        Chart::unpack(context.sources, &redacted(query.chart), &archive.bytes)?,
        warnings,
    )
}

fn complete(
    context: &Context,
    mut chart: Chart,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Chart, Diagnostic> {
    let options = &context.request.chart;
    if options.skip_dependencies {
        return Ok(chart);
    }
    let fetcher = std::cell::LazyCell::new(|| options.fetcher());
    chart.add_missing(context.files, context.sources, &mut |wanted| {
        let is_own = options.repo.as_deref().map(|url| url.trim_end_matches('/'))
            == Some(wanted.repository.trim_end_matches('/'));
        let access = if is_own {
            options.access.clone()
        } else {
            options.anonymous_access()
        };
        let (repository, version) = (Some(wanted.repository), Some(wanted.version));
        let archive = fetcher.chart(&ChartQuery {
            chart: wanted.name,
            repository,
            version,
            prereleases: false,
            access,
        })?;
        warnings.extend(archive.warning);
        Ok(archive.bytes)
    })?;
    Ok(chart)
}

/// In Helm's order: the files, and then each kind of `--set`, wherever it stood on the command
/// line.
fn values(context: &Context, out: &mut Rendered) -> Result<Values, Diagnostic> {
    let (options, sources) = (&context.request.chart, context.sources);
    let mut values = Values::default();
    if options.skip_schema_validation {
        values.skip_schemas();
    }
    if options.skip_crds {
        values.skip_crds();
    }
    if let Some(version) = options.helm_3 {
        values.match_provider(version);
    }
    if options.trace_values {
        values.trace();
    }
    if options.subchart_notes {
        values.add_subchart_notes();
    }
    if let Some(reused) = &context.request.reused {
        values.restore(&reused.values);
    }
    for path in &options.values {
        let (name, bytes) = read(context, path)?;
        let file = sources.add_bytes(name, bytes)?;
        out.gaps.extend(gap::empty_file(file.name(), file.text()));
        out.diagnostics.extend(values.add_file(sources, file)?);
        context.record(|journal| journal.add_values(&values));
    }
    for tree in &options.value_trees {
        sops::check_document(sources, tree)?;
        values.add_tree(tree);
    }
    let read_file = |path: &str| read(context, path.as_ref());
    for (kind, arguments) in [
        (SetKind::Json, &options.set_json),
        (SetKind::Typed, &options.set),
        (SetKind::Text, &options.set_string),
        (SetKind::File(&read_file), &options.set_file),
        (SetKind::Literal, &options.set_literal),
    ] {
        for argument in arguments {
            values.set(sources, kind, argument)?;
            context.record(|journal| journal.add_values(&values));
        }
    }
    for assignment in &options.assignments {
        values.assign(sources, assignment)?;
    }
    Ok(values)
}

/// How messages name a file, a URL or `-`, and what it holds.
pub(crate) fn read(context: &Context, path: &Path) -> Result<(String, Vec<u8>), Diagnostic> {
    let name = public_name(path);
    let bytes = match path.to_str().filter(|text| is_url(text)) {
        Some(url) => dunnage_fetch::url(url)?,
        None if path.as_os_str() == "-" => context
            .files
            .read(name.as_ref())
            .map_err(|error| unreadable(path, &error))?,
        None => context
            .files
            .read(path)
            .map_err(|error| unreadable(path, &error))?,
    };
    Ok((name, bytes))
}
