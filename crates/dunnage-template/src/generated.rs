//! Random results, kept from one render to the next so that a release settles.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Args, Engine, Result, Value, format};

/// Every random or salted result of a render. A render that is given these draws none of them again.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generated(BTreeMap<String, Vec<Drawn>>);

/// One occurrence of a call, under the key of its template file, function and arguments.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Drawn {
    /// Tells the call from others like it, so that a branch not taken does not shift those after it.
    site: String,
    /// One text, or a certificate and its key.
    texts: Vec<String>,
    /// The Unix time from which it is drawn anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    renew_at: Option<i64>,
}

impl Generated {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the results of another chart. Keys start with the chart's name.
    pub fn extend(&mut self, other: Generated) {
        self.0.extend(other.0);
    }

    /// Adds the results of one of several renders of a chart, under a name that keeps them apart.
    pub fn extend_under(&mut self, name: &str, other: Generated) {
        self.0.extend(
            other
                .0
                .into_iter()
                .map(|(key, drawn)| (format!("{name}: {key}"), drawn)),
        );
    }

    /// What was added under a name.
    pub fn under(&self, name: &str) -> Generated {
        let own = |key: &str| Some(key.strip_prefix(name)?.strip_prefix(": ")?.to_owned());
        Generated(
            self.0
                .iter()
                .filter_map(|(key, drawn)| Some((own(key)?, drawn.clone())))
                .collect(),
        )
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "Generated({} values)",
            self.0.values().map(Vec::len).sum::<usize>()
        )
    }
}

/// The random values of one render.
pub(crate) struct Draws {
    /// Each is taken out as it is used.
    earlier: BTreeMap<String, Vec<Option<Drawn>>>,
    used: Generated,
    /// Every random call in the template files, whether or not it runs.
    pub sites: FxHashSet<Rc<str>>,
    /// The file that is being rendered.
    pub file: String,
    /// The function that is running, and its site.
    pub call: Option<(&'static str, Rc<str>)>,
}

impl Draws {
    pub fn new(earlier: Generated) -> Draws {
        let earlier = earlier
            .0
            .into_iter()
            .map(|(key, all)| (key, all.into_iter().map(Some).collect()))
            .collect();
        Draws {
            earlier,
            used: Generated::default(),
            sites: FxHashSet::default(),
            file: String::new(),
            call: None,
        }
    }

    /// The next value that this call drew before, or else one whose call has since been moved or reworded.
    fn take_earlier(&mut self, key: &str, site: &str) -> Option<Drawn> {
        let earlier = self.earlier.get_mut(key)?;
        let find = |fits: &dyn Fn(&str) -> bool| {
            earlier
                .iter()
                .position(|it| it.as_ref().is_some_and(|it| fits(&it.site)))
        };
        let position =
            find(&|other| other == site).or_else(|| find(&|other| !self.sites.contains(other)))?;
        earlier[position].take()
    }

    /// What was used, and what belongs to calls that did not run this time: a password outlives a feature that is
    /// turned off for a while, or a Secret that `lookup` found and someone then deleted.
    pub fn finish(mut self) -> Generated {
        for drawn in self.used.0.values().flatten() {
            self.sites.remove(&*drawn.site);
        }
        for (key, all) in self.earlier {
            for (position, drawn) in all.into_iter().enumerate() {
                if let Some(drawn) = drawn.filter(|drawn| self.sites.contains(&*drawn.site)) {
                    let kept = self.used.0.entry(key.clone()).or_default();
                    kept.insert(position.min(kept.len()), drawn);
                }
            }
        }
        self.used
    }
}

impl Engine<'_> {
    /// What the running call gave in the earlier render; `draw` is asked only if there is none, or it is due.
    /// A result with a `life` in seconds is due in the last third of it.
    pub(crate) fn settle<const N: usize>(
        &mut self,
        args: Args,
        life: Option<i64>,
        draw: impl FnOnce() -> Result<[String; N]>,
    ) -> Result<[String; N]> {
        let (function, site) = self.draws.call.take().unwrap_or_default();
        let arguments = args
            .iter()
            .map(|it| format::to_text(it, &self.budget))
            .collect::<Result<Vec<_>>>()?;
        let key = format!(
            "{} {function} {}",
            self.draws.file,
            &digest(arguments.iter().map(|it| &**it))[..32]
        );
        let now = Timestamp::now().as_second();
        let earlier = self
            .draws
            .take_earlier(&key, &site)
            .filter(|it| it.renew_at.is_none_or(|due| now < due));
        let (texts, renew_at) =
            match earlier.and_then(|it| Some((it.texts.try_into().ok()?, it.renew_at))) {
                Some(kept) => kept,
                // A certificate that is born expired would be due for ever.
                None => (
                    draw()?,
                    life.filter(|&life| life > 0)
                        .map(|life| now.saturating_add(life / 3 * 2)),
                ),
            };
        let drawn = Drawn {
            site: site.to_string(),
            texts: texts.to_vec(),
            renew_at,
        };
        // The record outlives the values, so its size is paid for in steps.
        self.budget
            .spend(100 + texts.iter().map(String::len).sum::<usize>())?;
        self.draws.used.0.entry(key).or_default().push(drawn);
        Ok(texts)
    }

    /// As [`Self::settle`], for one text that never expires.
    pub(crate) fn settle_text(
        &mut self,
        args: Args,
        draw: impl FnOnce() -> Result<String>,
    ) -> Result<Value> {
        self.settle(args, None, || Ok([draw()?]))
            .map(|[text]| text.into())
    }
}

/// SHA-256 in hexadecimal, of parts that cannot run into one another.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    data_encoding::HEXLOWER.encode(&hash.finalize())
}
