//! Packed charts, and dependencies that are not in `charts/`.

use std::fs;
use std::io::{self, Read, Write};

use dunnage_helm::{Chart, Draws, ReleaseContext, Values};
use dunnage_manifest::Disk;
use dunnage_syntax::Diagnostic;
use dunnage_testkit::{run, tool};
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::support::{CHART, Case, SHOW};

fn packed_by_helm(case: &Case) -> Vec<u8> {
    run(
        tool("helm")
            .arg("package")
            .arg(&case.chart)
            .arg("--destination")
            .arg(case.path("out")),
        "",
    )
    .unwrap();
    fs::read(
        fs::read_dir(case.path("out"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path(),
    )
    .unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The name is written as it is, with none of the checks of the `tar` crate.
fn header(name: &str, kind: EntryType, size: usize) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn entry(name: &str, content: &[u8]) -> Vec<u8> {
    let mut bytes = header(name, EntryType::Regular, content.len());
    content
        .chain(io::repeat(0))
        .take(content.len().next_multiple_of(512) as u64)
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

fn as_archive(bytes: &[u8]) -> Case {
    let mut case = Case::new(&[]);
    case.chart = case.path("app.tgz");
    fs::write(&case.chart, bytes).unwrap();
    case
}

#[test]
fn archives_render_as_helm_renders_them() {
    let inner = Case::new(&[
        ("Chart.yaml", "name: inner\nversion: 2.0.0"),
        ("templates/a.yaml", SHOW),
        ("values.yaml", "a: 1"),
    ]);
    let outer = Case::new(&[(
        &format!("templates/{}.yaml", "long/".repeat(30) + "a"),
        SHOW,
    )]);
    outer.write("charts/inner-2.0.0.tgz", packed_by_helm(&inner));
    assert_eq!(outer.assert_same().len(), 2);
    assert_eq!(as_archive(&packed_by_helm(&outer)).assert_same().len(), 2);
    let from_windows = [
        entry("app\\Chart.yaml", CHART.as_bytes()),
        entry("app\\templates\\a.yaml", SHOW.as_bytes()),
    ];
    assert_eq!(
        as_archive(&gzip(&from_windows.concat()))
            .assert_same()
            .len(),
        1
    );
    let broken = packed_by_helm(&Case::of("  a: {{ fail \"no\" }}", ""));
    as_archive(&broken).assert_both_refuse(&["app.tgz/templates/a.yaml:5"]);
}

#[test]
fn bad_archives_are_refused() {
    let with = |rest: Vec<u8>| gzip(&[entry("app/Chart.yaml", CHART.as_bytes()), rest].concat());
    let whole = with(entry("app/values.yaml", &[b'#'; 5000]));
    let mut altered = whole.clone();
    altered[whole.len() - 6] ^= 1;
    let megabyte = gzip(&vec![0; 1 << 20]);
    let mut nested = with(Vec::new());
    for _ in 0..40 {
        nested = with(entry("app/charts/app.tgz", &nested));
    }
    for (bytes, words) in [
        (CHART.into(), "not gzipped"),
        (gzip(b""), "no Chart.yaml"),
        (gzip(&[b'x'; 600]), "damaged"),
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (altered, "damaged"),
        (
            with(entry("app/../../evil", b"")),
            "outside the chart's folder",
        ),
        (with(entry("/etc/evil", b"")), "outside the chart's folder"),
        (with(entry("loose", b"")), "outside the chart's folder"),
        (with(header("app/link", EntryType::Symlink, 0)), "is a link"),
        (
            with(header("app/big", EntryType::Regular, 1 << 32)),
            "unpacked size limit",
        ),
        (
            [
                with(header("name", EntryType::GNULongName, 200 << 20)),
                megabyte.repeat(200),
            ]
            .concat(),
            "unpacked size limit",
        ),
        (with(entry("app/a", b"").repeat(50_000)), "50000 files"),
        (nested, "subcharts nest"),
    ] {
        as_archive(&bytes).assert_refused(&[words]);
    }
}

/// What was asked of the repository, and how many objects came of it.
fn with_dependencies(case: &Case) -> Result<(Vec<String>, usize), Diagnostic> {
    let mut asked = Vec::new();
    let mut chart = Chart::load(&Disk, &case.sources, &case.chart)?;
    chart.add_missing(&Disk, &case.sources, &mut |wanted| {
        asked.push(format!(
            "{} {} {}",
            wanted.repository, wanted.name, wanted.version
        ));
        Ok(gzip(
            &[
                entry("db/Chart.yaml", b"name: db\nversion: 1.2.3"),
                entry("db/templates/a", SHOW.as_bytes()),
            ]
            .concat(),
        ))
    })?;
    let rendered = dunnage_helm::render(
        &case.sources,
        &chart,
        &Values::default(),
        &ReleaseContext::new("rel", "ns"),
        &mut Draws::default(),
    );
    assert_eq!(rendered.diagnostics, []);
    Ok((asked, rendered.objects.len()))
}

#[test]
fn missing_dependencies_follow_the_lock() {
    let listed = |version: &str, more: &str| {
        format!("- {{name: db, version: '{version}', repository: 'https://repo.invalid'{more}}}\n")
    };
    let case = Case::new(&[(
        "Chart.yaml",
        &format!(
            "{CHART}dependencies:\n{}{}",
            listed("^1", ""),
            listed("^1", ", alias: other")
        ),
    )]);
    assert_eq!(
        with_dependencies(&case).unwrap(),
        (vec!["https://repo.invalid db ^1".into()], 2)
    );
    case.write(
        "Chart.lock",
        format!("dependencies:\n{}", listed("1.2.3", "")),
    );
    assert_eq!(
        with_dependencies(&case).unwrap(),
        (vec!["https://repo.invalid db 1.2.3".into()], 2)
    );
    case.write(
        "Chart.lock",
        format!("dependencies:\n{}", listed("0.9.0", "")),
    );
    let said = case.shown(&with_dependencies(&case).unwrap_err());
    assert!(
        said.contains("Chart.lock has no entry") && said.contains("Chart.yaml:5"),
        "{said}"
    );
    case.write("charts/db/Chart.yaml", "name: db\nversion: 1.0.0");
    assert_eq!(with_dependencies(&case).unwrap(), (vec![], 0));
}

#[test]
fn dependencies_on_the_disk() {
    let needs = |name: &str, other: &str| {
        format!(
            "name: {name}\nversion: 1.0.0\ndependencies: [{{name: {other}, version: '*', repository: 'file://../{other}'}}]"
        )
    };
    let case = Case::new(&[
        ("Chart.yaml", &needs("app", "near")),
        ("../near/Chart.yaml", &needs("near", "far")),
        ("../far/Chart.yaml", "name: far\nversion: 1.0.0"),
        ("../far/templates/a.yaml", SHOW),
    ]);
    assert_eq!(with_dependencies(&case).unwrap(), (vec![], 1));
    case.write("../far/Chart.yaml", needs("far", "near"));
    assert_eq!(with_dependencies(&case).unwrap_err().code.name(), "limit");
}
