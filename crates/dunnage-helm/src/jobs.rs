//! The template files of a tree of charts, each with the data that it runs on.

use std::cmp::Reverse;
use std::sync::Arc;

use dunnage_syntax::{Source, Span};
use dunnage_template::{Budget, Dict, Result, Value};

use crate::instance::Instance;
use crate::objects::{self, VALUES};
use crate::values::coalesce::{Nulls, completed};

/// The objects that every chart of a release sees.
pub(crate) struct Shared {
    pub release: Value,
    pub capabilities: Value,
    pub nulls: Nulls,
}

/// The text of a job and its origin, or `None` if it failed.
pub(crate) type Output = Option<(Vec<u8>, Span)>;

/// One file of a `templates/` folder.
pub(crate) struct Job {
    /// Such as `web/charts/db/templates/service.yaml`.
    pub name: String,
    folder: String,
    pub file: Arc<Source>,
    /// Shared by all templates of its chart.
    dot: Dict,
}

impl Job {
    /// Such a file only defines templates for the others.
    pub fn is_partial(&self) -> bool {
        is_partial(&self.name)
    }

    /// Gives the chart's dot, with this file as its `.Template`.
    pub fn enter(&self) -> Value {
        let template = [
            ("Name", self.name.as_str().into()),
            ("BasePath", self.folder.as_str().into()),
        ];
        self.dot
            .set("Template", Dict::from_iter(template).seen_as(&VALUES));
        self.dot.clone().into()
    }
}

/// Gives the complete values, and the jobs in Helm's order. Templates may change their values and
/// their `.Release`, so the jobs have copies of their own.
pub(crate) fn gather(
    root: &Instance,
    given: &Dict,
    shared: &Shared,
    budget: &Budget,
) -> Result<(Dict, Vec<Job>)> {
    let values = completed(root, given, shared.nulls, budget)?;
    let shared = Shared {
        release: shared.release.deep_copy(budget)?,
        capabilities: shared.capabilities.clone(),
        nulls: shared.nulls,
    };
    let mut jobs = Vec::new();
    add_chart(root, &root.name, &values, &shared, budget, &mut jobs)?;
    // Later definitions win, so a chart's override those of its subcharts.
    jobs.sort_by_cached_key(|job| Reverse((job.name.matches('/').count(), job.name.clone())));
    Ok((values, jobs))
}

/// Gives the chart's top-level object.
fn add_chart(
    instance: &Instance,
    path: &str,
    values: &Dict,
    shared: &Shared,
    budget: &Budget,
    jobs: &mut Vec<Job>,
) -> Result<Dict> {
    let dot = objects::of_chart(instance, values, !path.contains('/'), budget)?;
    dot.set("Release", shared.release.clone());
    dot.set("Capabilities", shared.capabilities.clone());
    let subcharts = Dict::new();
    for child in &instance.children {
        let own = values.get(&child.name);
        let own = own.as_ref().and_then(Value::as_dict).cloned();
        let path = format!("{path}/charts/{}", child.name);
        let dot = add_chart(child, &path, &own.unwrap_or_default(), shared, budget, jobs)?;
        subcharts.set(child.name.as_str(), dot);
    }
    dot.set("Subcharts", subcharts);
    let is_library = instance.chart.metadata.is_library();
    for (name, file) in &instance.chart.templates {
        if !is_library || is_partial(name) {
            jobs.push(Job {
                name: format!("{path}/{name}"),
                folder: format!("{path}/templates"),
                file: file.clone(),
                dot: dot.seen_as(&VALUES),
            });
        }
    }
    Ok(dot)
}

fn is_partial(path: &str) -> bool {
    path.rsplit('/')
        .next()
        .is_some_and(|name| name.starts_with('_'))
}
