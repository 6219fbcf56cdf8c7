//! The words that rules are written in. Each holds its peace about a value that is absent or
//! unknown, unless its name says otherwise, and the checks give the field back so that they chain.

use std::collections::hash_map::Entry;
use std::ops::RangeInclusive;

use dunnage_syntax::{Code, Value};
use rustc_hash::FxHashMap;

use crate::catalog::Basis;
use crate::field::Field;
use crate::text::listed;
use crate::text::names::{self, Form};
use crate::{KubeVersion, Quantity, claims};

impl<'a> Field<'a> {
    /// Its string, which is empty if it is absent. Nothing if it is unknown.
    pub(crate) fn text(self) -> Option<&'a str> {
        self.node.as_str().or(self.is_absent().then_some(""))
    }

    /// Its string, if that is not empty.
    pub(super) fn word(self) -> Option<&'a str> {
        self.node.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn word_or(self, default: &'a str) -> Option<&'a str> {
        self.text()
            .map(|text| if text.is_empty() { default } else { text })
    }

    pub(super) fn int(self) -> Option<i64> {
        self.node.as_int()
    }

    pub(super) fn int_or(self, default: i64) -> Option<i64> {
        self.int().or(self.is_absent().then_some(default))
    }

    pub(super) fn is(self, text: &str) -> bool {
        self.text() == Some(text)
    }

    /// Whether it is surely something else, or absent.
    pub(super) fn is_not(self, text: &str) -> bool {
        self.text().is_some_and(|own| own != text)
    }

    pub(super) fn is_true(self) -> bool {
        self.node.as_bool() == Some(true)
    }

    /// Whether it is false or absent.
    pub(super) fn is_off(self) -> bool {
        self.is_absent() || self.node.as_bool() == Some(false)
    }

    pub(super) fn is_filled(self) -> bool {
        !self.is_blank() && !self.is_unknown()
    }

    /// Whether it is absent, or a map with no entries.
    pub(super) fn is_bare(self) -> bool {
        !self.is_unknown() && self.node.entries().is_empty()
    }

    /// The field, unless it is the zero that a Go struct cannot tell from absence.
    pub(super) fn nonzero(self) -> Field<'a> {
        if self.int() == Some(0) {
            self.key()
        } else {
            self
        }
    }

    pub(super) fn if_set(self, rule: impl FnOnce(Field<'a>)) {
        if self.is_set() {
            rule(self);
        }
    }

    /// Whether the rules that came with this minor release hold.
    pub(crate) fn since(self, minor: u32) -> bool {
        self.target().version >= KubeVersion::v1(minor)
    }

    /// For a field behind a feature gate that is off by default before this minor release. Until
    /// then the server drops the field unread, so it counts as absent.
    pub(super) fn gated(self, minor: u32) -> Field<'a> {
        if self.since(minor) || !self.is_filled() {
            return self;
        }
        if self.is_offline() {
            let complaint = format!(
                "is dropped by Kubernetes {}, unless its feature gate is on",
                self.target().version
            );
            self.key().warning(Code::DroppedField, complaint);
        }
        self.key()
    }

    /// Whether a rule holds that this minor release lifts, and that a feature gate can lift sooner.
    pub(super) fn until(self, minor: u32) -> bool {
        self.is_offline() && !self.since(minor)
    }

    /// Rules that hold only for new objects, or only with default settings, are left to a cluster's
    /// dry run.
    pub(crate) fn is_offline(self) -> bool {
        self.target().basis != Basis::Cluster
    }

    /// It must be there, and not empty.
    pub(crate) fn need(self) -> Self {
        if self.is_blank() {
            self.missing();
        }
        self
    }

    pub(super) fn need_if(self, condition: bool, reason: &str) -> Self {
        if condition && self.is_blank() {
            self.error(Code::MissingField, format_args!("is required {reason}"));
        }
        self
    }

    /// It may be absent, but not empty.
    pub(super) fn not_empty(self) -> Self {
        if self.is_set() { self.need() } else { self }
    }

    pub(super) fn forbid_if(self, condition: bool, reason: &str) -> Self {
        if condition && self.is_filled() {
            self.key().error(
                Code::ForbiddenField,
                format_args!("is not allowed {reason}"),
            );
        }
        self
    }

    /// It must be there if the condition holds, and must not be if it does not.
    pub(super) fn exactly_if(self, condition: Option<bool>, when: &str) -> Self {
        match condition {
            Some(true) if self.is_blank() => self.need_if(true, &format!("when {when}")),
            Some(false) if self.is_filled() => self.forbid_if(true, &format!("unless {when}")),
            _ => self,
        }
    }

    pub(super) fn refuse_if(self, condition: bool, complaint: &str) -> Self {
        if condition && !self.is_unknown() {
            self.invalid(complaint);
        }
        self
    }

    pub(crate) fn form(self, form: Form) -> Self {
        if let Some(Err(complaint)) = self.word().map(form) {
            self.invalid(complaint);
        }
        self
    }

    /// Every item must have the form.
    pub(super) fn each(self, form: Form) -> Self {
        self.items().for_each(|item| _ = item.need().form(form));
        self
    }

    /// Every key must have the form.
    pub(super) fn keys(self, form: Form) -> Self {
        for (key, entry) in self.entries() {
            if let Err(complaint) = form(key) {
                entry
                    .key()
                    .invalid(format_args!("has a bad key, which {complaint}"));
            }
        }
        self
    }

    pub(super) fn one_of(self, choices: &[&str]) -> Self {
        if self.is_filled() {
            claims::one_of(self, choices.iter().copied());
        }
        self
    }

    pub(super) fn within(self, range: RangeInclusive<i64>) -> Self {
        if self.int().is_some_and(|number| !range.contains(&number)) {
            self.invalid(format_args!(
                "must be from {} to {}",
                range.start(),
                range.end()
            ));
        }
        self
    }

    pub(super) fn at_least(self, least: i64) -> Self {
        if self.int().is_some_and(|number| number < least) {
            self.invalid(format_args!("must be at least {least}"));
        }
        self
    }

    /// None of these fields may be below zero.
    pub(super) fn counts(self, fields: &[&'a str]) -> Self {
        fields
            .iter()
            .for_each(|name| _ = self.get(name).at_least(0));
        self
    }

    pub(super) fn at_most_items(self, limit: usize) -> Self {
        if self.node.items().len() > limit {
            self.invalid(format_args!(
                "must have at most {limit} items, not {}",
                self.node.items().len()
            ));
        }
        self
    }

    /// A port's number, or its name.
    pub(super) fn port(self) -> Self {
        self.within(1..=65535).form(names::port_name)
    }

    pub(super) fn quantity(self) -> Option<Quantity> {
        Quantity::of(self.node).filter(|_| self.is_set())
    }

    pub(super) fn not_negative(self) -> Self {
        self.refuse_if(
            self.quantity()
                .is_some_and(|amount| amount < Quantity::from(0)),
            "must not be negative",
        )
    }

    pub(super) fn positive(self) -> Self {
        self.refuse_if(
            self.quantity()
                .is_some_and(|amount| amount <= Quantity::from(0)),
            "must be more than 0",
        )
    }

    /// A count, or a percentage such as `25%`. Gives the number in it.
    pub(super) fn count_or_percentage(self, is_share: bool) -> Option<i64> {
        let Some(text) = self.node.as_str() else {
            return self.at_least(0).int();
        };
        let digits = text
            .strip_suffix('%')
            .filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit()));
        let percent = digits.map(|digits| digits.parse().unwrap_or(i64::MAX));
        self.refuse_if(
            percent.is_none(),
            "must be a number without quotes, or a percentage such as 25%",
        );
        self.refuse_if(is_share && percent > Some(100), "must be at most 100%");
        percent
    }

    pub(super) fn at_most_one(self, fields: &[&'a str]) -> Self {
        let present = self.entries().filter(|(name, _)| fields.contains(name));
        conflict(
            present
                .map(|(_, field)| field)
                .filter(|field| field.is_filled()),
        );
        self
    }

    pub(super) fn at_least_one(self, fields: &[&'a str]) -> Self {
        if fields.iter().all(|name| self.get(name).is_blank()) {
            self.error(
                Code::MissingField,
                format_args!("needs {}", listed(fields, "or")),
            );
        }
        self
    }

    pub(super) fn exactly_one(self, fields: &[&'a str]) -> Self {
        self.at_least_one(fields).at_most_one(fields)
    }

    /// No two items may be equal.
    pub(super) fn distinct(self) -> Self {
        distinct(self.items());
        self
    }

    /// No two items may have the same value of this field.
    pub(super) fn distinct_in(self, name: &'a str) -> Self {
        distinct(self.items().map(|item| item.get(name)));
        self
    }
}

/// Only one of these fields may be there.
pub(super) fn conflict<'a>(mut fields: impl Iterator<Item = Field<'a>>) {
    let Some(first) = fields.next() else { return };
    for other in fields {
        let complaint = format!("cannot be set together with `{}`", first.path());
        other
            .key()
            .error(Code::ForbiddenField, complaint)
            .related("the other is here", first.key().span())
            .help("keep one");
    }
}

pub(super) fn distinct<'a>(fields: impl Iterator<Item = Field<'a>>) {
    distinct_by(fields.filter_map(|field| match &field.node.value {
        Value::Str(text) if !text.is_empty() => Some(((&**text, 0), field)),
        Value::Int(number) => Some((("", *number), field)),
        _ => None,
    }));
}

pub(super) fn distinct_by<'a, K: Eq + std::hash::Hash>(
    fields: impl Iterator<Item = (K, Field<'a>)>,
) {
    let mut seen = FxHashMap::default();
    for (key, field) in fields {
        match seen.entry(key) {
            Entry::Vacant(slot) => _ = slot.insert(field),
            Entry::Occupied(first) => _ = field.repeats(*first.get()),
        }
    }
}
