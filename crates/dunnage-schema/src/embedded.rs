//! The built-in kinds of each release. `python3 -m dev schemas` writes the tables, which are
//! tab-separated and sorted.
//!
//! - `kinds.tsv`: a release, then a [`KindRow`].
//! - `types.tsv`: a label and a schema. `required` and `enum` are there only where a real server enforced them. A
//!   type that differs between places or releases has several labels: `core.v1.Volume`, `core.v1.Volume~2`.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::KubeVersion;
use crate::definitions::{Definitions, Type};

/// The releases whose real servers were asked. The last is the default. Later ones have the fields
/// that the k8s-openapi crate gives them, and otherwise follow the last.
pub(crate) const PROBED: RangeInclusive<KubeVersion> = KubeVersion::v1(29)..=KubeVersion::v1(34);

pub(crate) static TYPES: LazyLock<Definitions> =
    LazyLock::new(|| Definitions::new(include_str!("../data/types.tsv")));

static KINDS: LazyLock<Vec<(KubeVersion, KindRow<'static>)>> = LazyLock::new(|| {
    let rows = include_str!("../data/kinds.tsv")
        .lines()
        .filter_map(|line| line.split_once('\t'));
    rows.filter_map(|(release, row)| Some((release.parse().ok()?, KindRow::parse(row)?)))
        .collect()
});

/// A kind: its API version, name, plural, flags and the label of its type.
#[derive(Clone, Copy)]
pub(crate) struct KindRow<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    /// Any of `namespaced`, `status` (it has that subresource), `optional` (a server must be told
    /// to serve it) and `custom`, with commas between.
    flags: &'a str,
    pub label: &'a str,
}

impl<'a> KindRow<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<KindRow<'a>> {
        let mut cells = line.split('\t');
        Some(KindRow {
            api_version: cells.next()?,
            kind: cells.next()?,
            flags: cells.nth(1)?,
            label: cells.next()?,
        })
    }

    pub(crate) fn is(&self, flag: &str) -> bool {
        self.flags.split(',').any(|it| it == flag)
    }
}

pub(crate) fn releases() -> RangeInclusive<KubeVersion> {
    *PROBED.start()..=KINDS.last().map_or(*PROBED.end(), |(release, _)| *release)
}

pub(crate) fn kinds<'a>(release: KubeVersion) -> impl Iterator<Item = KindRow<'a>> {
    let first = KINDS.partition_point(|(it, _)| *it < release);
    KINDS[first..]
        .iter()
        .take_while(move |(it, _)| *it == release)
        .map(|(_, row)| *row)
}

pub(crate) fn all_kinds() -> impl Iterator<Item = KindRow<'static>> {
    KINDS.iter().map(|(_, row)| *row)
}

pub(crate) fn kind(
    release: KubeVersion,
    api_version: &str,
    kind: &str,
) -> Option<KindRow<'static>> {
    let found = KINDS.binary_search_by(|(it, row)| {
        (*it, row.api_version, row.kind).cmp(&(release, api_version, kind))
    });
    found.ok().map(|index| KINDS[index].1)
}

/// Each release that has a kind, oldest first, with the kind's type there.
pub(crate) fn history(
    api_version: &str,
    kind: &str,
) -> impl Iterator<Item = (KubeVersion, Type<'static>)> {
    let rows = KINDS
        .iter()
        .filter(move |(_, row)| row.api_version == api_version && row.kind == kind);
    rows.filter_map(|(release, row)| Some((*release, TYPES.get(row.label)?)))
}

pub(crate) fn object_meta() -> Option<Type<'static>> {
    TYPES.get("meta.v1.ObjectMeta")
}
