//! Translates the arguments that name a chart and its values, which both types have.

use dunnage_render::ChartOptions;
use dunnage_syntax::{Code, Diagnostic, FieldPath};

use super::syntax::Syntax;
use super::{settings, values};
use crate::arguments::Argument;
use crate::sources::{self, Recipe};

const LONGEST_NAME: usize = 53;

/// Leaves out what is unknown, and `set_wo`.
pub fn recipe(
    syntax: Syntax,
    arguments: &Argument,
    settings: &Argument,
) -> Result<Recipe, Diagnostic> {
    let name = arguments.get("name");
    if let Some(length) = name.node.as_str().map(str::len)
        && !(1..=LONGEST_NAME).contains(&length)
    {
        let message = format!(
            "expected length of name to be in the range (1 - {LONGEST_NAME}), and it is {length}"
        );
        return Err(Diagnostic::error(Code::Usage, message).field(name.path().clone()));
    }
    if arguments.get("verify").is_true() {
        let message = "`verify` is true, and dunnage cannot check a chart's signature";
        return Err(Diagnostic::error(Code::Unsupported, message)
            .field(FieldPath::of(&["verify"]))
            .help("fetch it with `helm pull --verify`, and give the archive's path in `chart`"));
    }
    let chart = arguments.get("chart");
    if chart
        .node
        .as_str()
        .is_some_and(|chart| chart.trim().is_empty())
    {
        return Err(chart.invalid("is empty"));
    }
    let (source, repo) = locate(
        chart.text().unwrap_or_default().trim(),
        arguments.get("repository").text(),
    );
    let mut access = sources::access(arguments, "repository", "password");
    access.credentials = (access.credentials).or_else(|| settings::login(settings, &source));
    access.plain_http = is_local_registry(&source) && access.tls.ca_file.is_none();

    let mut recipe = Recipe::default();
    recipe.request.sources = vec![source.into()];
    recipe.request.chart = ChartOptions {
        only_charts: true,
        helm_3: Some(match syntax {
            Syntax::Blocks => "v3.15",
            Syntax::Attributes => "v3.18",
        }),
        repo,
        version: arguments.get("version").text().map(Into::into),
        devel: arguments.get("devel").is_true(),
        skip_dependencies: !arguments.get("dependency_update").is_true(),
        subchart_notes: arguments.get("render_subchart_notes").is_true(),
        access,
        repository_config: settings::file(settings, "repository_config_path"),
        registry_config: settings::file(settings, "registry_config_path"),
        ..ChartOptions::default()
    };
    values::add(syntax, &mut recipe, arguments)?;
    Ok(recipe)
}

/// Gives the source, and the URL of the repository that has it.
fn locate(chart: &str, repository: Option<&str>) -> (String, Option<String>) {
    let below = |parent: &str| format!("{}/{chart}", parent.trim_end_matches('/'));
    match repository {
        Some(registry) if registry.starts_with("oci://") => (below(registry), None),
        Some(url) if url.contains("://") => (chart.into(), Some(url.into())),
        Some(folder_or_alias) if !chart.contains('/') => (below(folder_or_alias), None),
        _ => (chart.into(), None),
    }
}

/// hashicorp/helm has no `--plain-http`, and speaks to a registry on this machine without TLS.
fn is_local_registry(source: &str) -> bool {
    let rest = source.strip_prefix("oci://").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "0"));
    ["localhost", "127.0.0.1", "[::1]"].contains(&host) && port.parse::<u16>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_a_registry_a_url_a_folder_or_an_alias() {
        let url = "https://example.com/charts";
        for (chart, repository, source, repo) in [
            (
                "web",
                Some("oci://example.com/a/"),
                "oci://example.com/a/web",
                None,
            ),
            ("web", Some(url), "web", Some(url)),
            ("web", Some("./charts"), "./charts/web", None),
            ("web", Some("stable"), "stable/web", None),
            ("stable/web", Some("stable"), "stable/web", None),
            ("./web", None, "./web", None),
        ] {
            let expected = (source.into(), repo.map(Into::into));
            assert_eq!(locate(chart, repository), expected);
        }
    }

    #[test]
    fn only_a_registry_on_this_machine_goes_without_tls() {
        assert!(is_local_registry("oci://localhost:5000/web"));
        for other in [
            "oci://localhost.example.com/web",
            "oci://localhost:a@example.com/web",
            "localhost/web",
        ] {
            assert!(!is_local_registry(other), "{other}");
        }
    }
}
