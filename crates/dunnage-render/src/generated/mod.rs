//! Keeps each random value with the object and field that it ends up in.
//!
//! The usual render guesses every value right. Otherwise the sources are rendered again, with each
//! call dealt the value of its field, until nothing moves: a certificate is known only once its
//! authority is.

mod foreign;
mod keep;
mod landing;
mod live;
mod matching;
mod unplaced;

use std::collections::{HashMap, HashSet};

use dunnage_helm::{
    Call, CallId, Deal, Drawn, Draws, Generated, Marks, Place, ReleaseContext, Supply,
};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node, Sources};

pub use self::foreign::still_deployed;
use self::landing::{Hold, Landing};
use self::live::{LiveObjects, holds};

/// Each render settles one more link of a chain of values, and few chains have more than three.
pub(crate) const MOST_RENDERS: usize = 12;

/// Deals a release's random values to the calls of its renders.
pub(crate) struct Dealer<'a> {
    release: &'a ReleaseContext<'a>,
    live: LiveObjects<'a>,
    /// The calls that cannot use the cluster's value.
    refused: HashSet<CallId>,
    /// The stored authorities that have no key, and must now sign.
    powerless: HashSet<usize>,
    /// The calls that the last render was to give the cluster's value.
    offered: HashSet<CallId>,
}

/// What follows from a render.
pub(crate) enum Outcome {
    Settled(Settled),
    /// Some value was not the one of its field. The next render must use these draws.
    Again(Box<Draws>),
}

pub(crate) struct Settled {
    pub generated: Generated,
    pub warnings: Vec<Diagnostic>,
    /// Tells for each call whether its value only forces a rollout, and so is no secret.
    pub rollouts: Vec<bool>,
}

impl<'a> Dealer<'a> {
    pub fn new(release: &'a ReleaseContext<'a>) -> Dealer<'a> {
        Dealer {
            release,
            live: LiveObjects::new(release.cluster, &release.namespace),
            refused: HashSet::new(),
            powerless: HashSet::new(),
            offered: HashSet::new(),
        }
    }

    pub fn first_draws(&self) -> Draws {
        Draws::guessing(self.release.generated.values(), self.release.revision)
    }

    /// Gives the draws to try again with, if a value from the cluster may be what made a render
    /// fail.
    pub fn after_failure(&mut self) -> Option<Draws> {
        let has_offered = !self.offered.is_empty();
        self.refused.extend(self.offered.drain());
        has_offered.then(|| self.first_draws())
    }

    pub fn review(
        &mut self,
        draws: &Draws,
        objects: &[&Object],
        marks: &Marks,
        sources: &Sources,
    ) -> Outcome {
        let ReleaseContext {
            generated,
            revision,
            namespace,
            ..
        } = self.release;
        let (calls, stored) = (&draws.calls, generated.values());
        let landings = landing::find(objects, calls, marks, sources, namespace);
        self.note_refusals(calls, &landings);

        let usable = stored.iter().enumerate();
        let usable = usable
            .filter(|(index, value)| value.is_usable(*revision) && !self.powerless.contains(index));
        let usable: Vec<(usize, &Drawn)> = usable.collect();
        let mut matched = matching::by_field(draws, &landings, &usable);
        self.follow_cluster(&mut matched, calls, &landings, &usable);
        let homes = unplaced::assign(
            &mut matched,
            calls,
            &landings,
            &usable,
            &mut self.live,
            namespace,
        );
        let taken: HashSet<usize> = matched.iter().flatten().copied().collect();
        let places = stored.iter().flat_map(Drawn::places);
        let known: HashSet<(&str, &str)> = places
            .map(|place| (&*place.object, &*place.field))
            .collect();
        let is_new = |Place { object, field, .. }: &Place| {
            !generated.is_regenerating() && !known.contains(&(object, field))
        };

        let (mut deals, mut is_settled) = (HashMap::new(), true);
        let mut overwrites = vec![false; calls.len()];
        for (index, (call, landings)) in calls.iter().zip(&landings).enumerate() {
            let deal = match (matched[index], call.supply) {
                (Some(from), _) => {
                    overwrites[index] = stored[from].overwrites;
                    Some(Deal {
                        value: stored[from].clone(),
                        supply: Supply::Stored(from),
                    })
                }
                // A value that reaches no field still decides what the chart does, so it stays with
                // its call.
                (None, Supply::Stored(from))
                    if landings.is_empty()
                        && !taken.contains(&from)
                        && !self.powerless.contains(&from) =>
                {
                    Some(again(call))
                }
                (None, Supply::Stored(_)) => None,
                (None, Supply::Live) => (!self.refused.contains(&call.id)).then(|| again(call)),
                (None, Supply::Fresh) => {
                    let new: Vec<&Landing> = landings
                        .iter()
                        .filter(|landing| is_new(&landing.place))
                        .collect();
                    let had_value =
                        |value: &Drawn| value.places.is_none() && value.site == call.value.site;
                    overwrites[index] = new.iter().any(|landing| self.differs(landing))
                        && !stored.iter().any(had_value);
                    Some(self.offer(call, &new).unwrap_or_else(|| again(call)))
                }
            };
            is_settled &= deal.as_ref().is_some_and(|deal| deal.supply == call.supply);
            deals.extend(deal.map(|deal| (call.id.clone(), deal)));
        }
        let is_live =
            |(id, deal): (&CallId, &Deal)| (deal.supply == Supply::Live).then(|| id.clone());
        self.offered = deals.iter().filter_map(is_live).collect();
        // Whether an authority must sign is known only once every other value is in its place.
        if is_settled && let Some(authority) = powerless_authority(calls, &landings) {
            if let Supply::Stored(from) = authority.supply {
                self.powerless.insert(from);
            }
            self.refused.insert(authority.id.clone());
            deals.remove(&authority.id);
            is_settled = false;
        }
        if !is_settled {
            return Outcome::Again(Box::new(Draws::dealing(deals)));
        }
        let overwritten = landings
            .iter()
            .zip(&overwrites)
            .filter(|(_, overwrites)| **overwrites);
        let overwritten = overwritten
            .filter_map(|(landings, _)| landings.iter().find(|landing| self.differs(landing)));
        let mut warnings: Vec<Diagnostic> = overwritten.map(warning).collect();
        warnings.dedup();
        Outcome::Settled(Settled {
            generated: generated.followed_by(keep::values(
                draws,
                &landings,
                &overwrites,
                stored,
                &homes,
                *revision,
            )),
            warnings,
            rollouts: keep::rollouts(draws, &landings),
        })
    }

    /// Several values of one field may come from calls that look alike. The live field then shows which is whose.
    fn follow_cluster(
        &mut self,
        matched: &mut [Option<usize>],
        calls: &[Call],
        landings: &[Vec<Landing>],
        usable: &[(usize, &Drawn)],
    ) {
        let mut by_place: HashMap<&Place, Vec<(usize, &Drawn)>> = HashMap::new();
        for &(index, value) in usable {
            for place in value.places() {
                by_place.entry(place).or_default().push((index, value));
            }
        }
        for (index, call) in calls.iter().enumerate() {
            let own = call.value.texts.first().map_or("", String::as_str);
            let seen = landings[index].iter().find_map(|landing| {
                let rivals = by_place
                    .get(&landing.place)
                    .filter(|rivals| rivals.len() > 1 || landing.crowd > 1)?;
                let live = live::read(&self.live.text(landing)?, landing, own)?;
                let is_live = |value: &Drawn| {
                    value.kind() == call.value.kind() && value.texts.first() == Some(&live)
                };
                Some((
                    rivals.iter().find(|(_, value)| is_live(value))?.0,
                    &landing.place,
                ))
            });
            let Some((from, place)) = seen.filter(|(from, _)| matched[index] != Some(*from)) else {
                continue;
            };
            let in_field = |other: &usize| {
                landings[*other]
                    .iter()
                    .any(|landing| landing.place == *place)
            };
            match (0..calls.len())
                .filter(in_field)
                .find(|&other| matched[other] == Some(from))
            {
                Some(other) => matched.swap(index, other),
                None => matched[index] = Some(from),
            }
        }
    }

    /// A call refuses the cluster's value if its function does, or if the chart does not write it
    /// as it was read.
    fn note_refusals(&mut self, calls: &[Call], landings: &[Vec<Landing>]) {
        for (call, landings) in calls
            .iter()
            .zip(landings)
            .filter(|(call, _)| self.offered.contains(&call.id))
        {
            let text = call.value.texts.first().map_or("", String::as_str);
            let shows =
                |landing: &Landing| landing.text.contains(text) || holds(&landing.text, text);
            // Digits that a chart does not quote become a number, which no Secret can hold.
            let is_mistyped = |landing: &Landing| {
                landing.object.is_secret()
                    && landing
                        .path
                        .find(&landing.object.root)
                        .and_then(Node::as_str)
                        .is_none()
            };
            if call.supply != Supply::Live
                || !landings.iter().any(shows)
                || landings.iter().any(is_mistyped)
            {
                self.refused.insert(call.id.clone());
            }
        }
    }

    /// Reads a call's value from the cluster, if one of its fields holds it whole.
    fn offer(&mut self, call: &Call, landings: &[&Landing]) -> Option<Deal> {
        let mut value = Some(&call.value)
            .filter(|_| !self.refused.contains(&call.id))?
            .clone();
        for (position, text) in value.texts.iter_mut().enumerate() {
            let read = |landing: &&Landing| live::read(&self.live.text(landing)?, landing, text);
            match landings.iter().find_map(read) {
                Some(live) => *text = live,
                // Most charts keep an authority's certificate, and not its key.
                None if position > 0
                    && !landings.iter().any(|landing| holds(&landing.text, text)) =>
                {
                    value.lacks_key = true
                }
                None => return None,
            }
        }
        Some(Deal {
            value,
            supply: Supply::Live,
        })
    }

    /// Whether a field holds something else on the cluster, and changing it does more than start
    /// new Pods.
    fn differs(&mut self, landing: &Landing) -> bool {
        landing.hold < Hold::RolloutChecksum
            && self
                .live
                .text(landing)
                .is_some_and(|live| live != *landing.text)
    }
}

/// Deals a call the value that it has.
fn again(call: &Call) -> Deal {
    Deal {
        value: call.value.clone(),
        supply: call.supply,
    }
}

/// Finds a certificate from the cluster whose missing key is needed after all, to sign another or
/// to be written out.
fn powerless_authority<'c>(calls: &'c [Call], landings: &[Vec<Landing>]) -> Option<&'c Call> {
    let signing = calls
        .iter()
        .zip(landings)
        .filter(|(call, landings)| call.supply == Supply::Fresh && !landings.is_empty());
    let signers: HashSet<usize> = signing.filter_map(|(call, _)| call.signer).collect();
    let keyless = calls
        .iter()
        .enumerate()
        .filter(|(_, call)| call.value.lacks_key);
    let mut needed = keyless.filter(|(index, call)| {
        let key = call.value.texts.last().map_or("", String::as_str);
        signers.contains(index)
            || landings[*index]
                .iter()
                .any(|landing| holds(&landing.text, key))
    });
    needed.next().map(|(_, call)| call)
}

fn warning(landing: &Landing) -> Diagnostic {
    let message = format!(
        "{}: `{}` gets a new random value, because the one on the cluster cannot be read back from it",
        landing.object.subject(),
        landing.path
    );
    let warning = Diagnostic::warning(Code::NewRandomValue, message)
        .help("to keep the present value, give it in the chart's values");
    landing.object.blame_field(landing.path.clone(), warning)
}
