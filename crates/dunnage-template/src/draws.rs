//! The random calls of one render, and the value that each is given.
//!
//! A call cannot know where its value will end up. So a first render guesses by file, line and
//! order, and the caller looks at the objects. If a guess was wrong, it renders again, and deals
//! each call its value.

use std::collections::VecDeque;
use std::rc::Rc;

use dunnage_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::parts_of;
use crate::functions::Flow;
use crate::generated::{digest, digest_of_names};
use crate::syntax::Site;
use crate::{Args, Drawn, Engine, Result, Value, format};

/// The keys by which an item of a list is known, in the order in which they are tried.
const NAMING_KEYS: [&str; 6] = ["name", "username", "userName", "user", "login", "id"];

/// The default draws everything anew, and does not follow where values go.
#[derive(Default)]
pub struct Draws {
    /// The calls that have run, in order.
    pub calls: Vec<Call>,
    /// It goes before the names of template files, to keep apart several uses of one chart.
    pub scope: String,
    /// Whether a call that is dealt no value gives a fixed text, and draws nothing.
    pub has_stand_ins: bool,
    /// Whether a template has asked for the time.
    pub has_read_clock: bool,
    /// Whether the source map also keeps the values that leave no byte in the output.
    pub is_explaining: bool,
    is_tracking: bool,
    /// Stored values by their key. Each is taken out as it is used.
    guesses: FxHashMap<String, VecDeque<Deal>>,
    deals: FxHashMap<CallId, Deal>,
    /// The site of every random call in the template files, whether or not it runs.
    sites: FxHashSet<Rc<str>>,
    /// How often each site has run for each file.
    counts: FxHashMap<(String, Rc<str>), usize>,
}

/// It names the same call in every render of the same inputs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallId(String, Rc<str>, usize);

/// One run of a random function.
pub struct Call {
    pub id: CallId,
    pub value: Drawn,
    pub supply: Supply,
    /// For each loop around the call, the names of its current item.
    pub turns: Vec<Vec<String>>,
    /// The index of the call that gave the authority, if this one signs a certificate.
    pub signer: Option<usize>,
    /// Where the source map has each text of the value.
    pub origins: Vec<Span>,
}

/// Where a call's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    Fresh,
    /// It has this index among the stored values.
    Stored(usize),
    /// It was read from the cluster.
    Live,
}

/// A value for a call. The call draws its own if this one does not suit its function and arguments.
pub struct Deal {
    pub value: Drawn,
    pub supply: Supply,
}

impl Draws {
    /// Each call takes the next value that a call like it drew before.
    pub fn guessing(stored: &[Drawn], revision: u64) -> Draws {
        let mut draws = Draws::dealing([]);
        for (index, value) in stored
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_usable(revision))
        {
            let deal = Deal {
                value: value.clone(),
                supply: Supply::Stored(index),
            };
            draws
                .guesses
                .entry(value.key.clone())
                .or_default()
                .push_back(deal);
        }
        draws
    }

    pub fn dealing(deals: impl IntoIterator<Item = (CallId, Deal)>) -> Draws {
        Draws {
            is_tracking: true,
            deals: deals.into_iter().collect(),
            ..Draws::default()
        }
    }

    /// Whether the render follows secret and random values to its output.
    pub fn is_tracking(&self) -> bool {
        self.is_tracking
    }

    /// Whether another render of the same inputs may give other text.
    pub fn is_unsteady(&self) -> bool {
        self.has_read_clock || self.calls.iter().any(|call| call.supply == Supply::Fresh)
    }

    /// Whether the templates still have a call with this site.
    pub fn has_site(&self, site: &str) -> bool {
        self.sites.contains(site)
    }

    pub(crate) fn add_sites(&mut self, sites: Vec<Rc<str>>) {
        self.sites.extend(sites);
    }

    fn next_id(&mut self, file: String, site: &Rc<str>) -> CallId {
        let count = self.counts.entry((file.clone(), site.clone())).or_default();
        *count += 1;
        CallId(file, site.clone(), *count)
    }

    /// A guess is the next value from the same site, or else one whose call has since been moved or
    /// reworded.
    fn take(&mut self, id: &CallId, wanted: &Drawn) -> Option<Deal> {
        if let Some(deal) = self.deals.remove(id) {
            return Some(deal);
        }
        let guesses = self.guesses.get_mut(&wanted.key)?;
        let same = guesses
            .iter()
            .position(|guess| guess.value.site == wanted.site);
        let moved = || {
            guesses
                .iter()
                .position(|guess| !self.sites.contains(&*guess.value.site))
        };
        guesses.remove(same.or_else(moved)?)
    }
}

/// What a random function says about its results.
pub(crate) struct Recipe<'a> {
    /// The steps that drawing a result or checking one costs.
    pub cost: usize,
    /// The arguments whose content goes into the result.
    pub made_of: &'a [Value],
    /// Whether texts that were read from the cluster are a result of this very call.
    pub accepts: &'a dyn Fn(&[String]) -> bool,
    /// The Unix time from which a result is drawn anew.
    pub renewal: fn(&[String]) -> Option<i64>,
}

impl Recipe<'_> {
    /// Any text will do, for ever.
    pub const PLAIN: Recipe<'static> = Recipe {
        cost: 0,
        made_of: &[],
        accepts: &|_| true,
        renewal: |_| None,
    };
}

impl Engine<'_> {
    pub(crate) fn read_clock(&mut self) -> jiff::Timestamp {
        self.draws.has_read_clock = true;
        self.now
    }

    /// Gives the texts that the running call was dealt, or else those of `draw`.
    pub(crate) fn settle<const N: usize>(
        &mut self,
        args: Args,
        recipe: Recipe,
        draw: impl FnOnce() -> Result<[String; N]>,
    ) -> Result<[Value; N]> {
        self.has_outside_input = true;
        let (function, site) = self.running_draw.take().unwrap_or_default();
        let Site { id: site, line } = &*site;
        let arguments = args
            .iter()
            .map(|argument| format::to_text(argument, &self.budget));
        let arguments = digest(
            arguments
                .collect::<Result<Vec<_>>>()?
                .iter()
                .map(|text| &**text),
        );
        let file = format!("{}{}", self.draws.scope, self.file);
        let turns: Vec<Vec<String>> = self.turns.iter().map(names_of).collect();
        let mut value = Drawn {
            key: format!("{file} {function} {}", &arguments[..32]),
            site: site.to_string(),
            line: line.clone(),
            turn: digest_of_names(turns.iter().flatten()),
            ..Drawn::default()
        };
        let id = self.draws.next_id(file, site);
        let mut deal = self.draws.take(&id, &value);
        deal.take_if(|deal| deal.value.texts.len() != N);
        if let Some(Deal {
            value: live,
            supply: Supply::Live,
        }) = &mut deal
        {
            self.budget.spend(recipe.cost / 2)?;
            (live.key, live.renew_at) = (value.key.clone(), (recipe.renewal)(&live.texts));
            deal.take_if(|deal| deal.value.is_due() || !(recipe.accepts)(&deal.value.texts));
        }
        let supply = match deal.filter(|deal| deal.value.kind() == value.kind()) {
            Some(Deal {
                value: dealt,
                supply,
            }) => {
                (value.texts, value.renew_at, value.lacks_key) =
                    (dealt.texts, dealt.renew_at, dealt.lacks_key);
                supply
            }
            None if self.draws.has_stand_ins => {
                let call = format!("{function} {arguments} {}", self.draws.calls.len());
                let stand_in = |part| digest([format!("{call} {part}").as_bytes()]);
                value.texts = (0..N).map(stand_in).collect();
                Supply::Fresh
            }
            None => {
                self.budget.spend(recipe.cost)?;
                value.texts = draw()?.into();
                value.renew_at = (recipe.renewal)(&value.texts);
                Supply::Fresh
            }
        };
        // The record outlives the values, so its size is paid for in steps.
        let texts = value.texts.iter().chain(turns.iter().flatten());
        self.budget
            .spend(100 + texts.map(String::len).sum::<usize>())?;
        let mut origins = Vec::new();
        let results = std::array::from_fn(|index| {
            let text = value.texts[index].as_str();
            if !self.draws.is_tracking {
                return text.into();
            }
            let own = Value::from(text).with_origin(self.map.input(text.len()));
            origins.push(own.origin);
            let parts = parts_of(
                text.len(),
                &[recipe.made_of, std::slice::from_ref(&own)].concat(),
                &self.budget,
            );
            own.with_origin(self.map.made(text.len(), Span::NONE, parts, Flow::Mixes))
        });
        let authority = recipe
            .made_of
            .iter()
            .find_map(|argument| argument.field("Cert")?.as_text());
        let signer = authority.and_then(|authority| {
            let mut calls = self.draws.calls.iter();
            calls.rposition(|call| {
                call.value
                    .texts
                    .first()
                    .is_some_and(|text| *text.as_bytes() == **authority)
            })
        });
        self.draws.calls.push(Call {
            id,
            value,
            supply,
            turns,
            signer,
            origins,
        });
        Ok(results)
    }

    /// As [`Self::settle`], for one text.
    pub(crate) fn settle_text(
        &mut self,
        args: Args,
        recipe: Recipe,
        draw: impl FnOnce() -> Result<String>,
    ) -> Result<Value> {
        self.settle(args, recipe, || Ok([draw()?]))
            .map(|[text]| text)
    }
}

/// The strings by which a turn of a loop is known: a map's key, a list's string, or the name in a
/// list's map.
fn names_of((key, item): &(Value, Value)) -> Vec<String> {
    let name = |value: &Value| {
        Some(
            value
                .as_text()
                .filter(|text| !text.is_empty())?
                .lossy()
                .into_owned(),
        )
    };
    let Some(dict) = item.as_dict().filter(|_| key.as_text().is_none()) else {
        return Vec::from_iter(name(key).or_else(|| name(item)));
    };
    match NAMING_KEYS.iter().find_map(|key| name(&dict.get(key)?)) {
        Some(name) => vec![name],
        None => dict
            .view()
            .values()
            .filter_map(|entry| name(&entry.value))
            .collect(),
    }
}
