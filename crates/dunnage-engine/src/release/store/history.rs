//! The Secrets that hold a release's revisions: Helm's own, or ours that Helm does not see.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use data_encoding::HEXLOWER;
use dunnage_cluster::{Error, Mode, Propagation};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Node};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream, try_join};
use sha2::{Digest, Sha256};

use super::body::{Body, Phase};
use crate::kinds;
use crate::object::cause::Cause;
use crate::object::fields::MANAGER;
use crate::object::marks::REVISION_OF;
use crate::release::handle::Release;

/// A Secret holds 1 MiB. The rest is for a longer description, should the revision fail.
const MOST_PART_BYTES: usize = (1 << 20) - 4096;
const MOST_PARTS_AT_ONCE: usize = 4;
const LONGEST_NAME_KEPT: usize = 200;
const DATA_KEY: &str = "release";
const PARTS_MARK: &str = "dunnage/parts";
const DESCRIPTION_MARK: &str = "dunnage/description";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Store {
    Own,
    Helm,
}

/// A stored revision, as far as its Secret's metadata tells.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub number: u64,
    pub store: Store,
    pub phase: Phase,
    pub uid: String,
    parts: usize,
}

/// A release's stored revisions, oldest first.
#[derive(Clone, Default)]
pub(crate) struct History(pub Vec<Slot>);

impl History {
    /// Reads both stores. For a user who may not list Secrets, it looks around the revision `near`.
    pub(crate) async fn read(release: &Release, near: u64) -> Result<History, Error> {
        let (own, helms) = try_join!(
            Store::Own.slots(release, near),
            Store::Helm.slots(release, near)
        )?;
        let mut slots = [own, helms].concat();
        slots.sort_by_key(|slot| (slot.number, slot.store));
        Ok(History(slots))
    }

    /// Deletes every revision of the release.
    pub(crate) async fn erase(release: &Release, near: u64) -> Result<(), Error> {
        let history = History::read(release, near).await?.of(release);
        // While the newest is there, Helm and the next destroy still find the release.
        if let Some((last, older)) = history.0.split_last() {
            try_join_all(older.iter().map(|slot| slot.delete(release))).await?;
            last.delete(release).await?;
        }
        Ok(())
    }

    /// Leaves out Helm's revisions, unless they are this release's.
    pub(crate) fn of(&self, release: &Release) -> History {
        let is_ours = |slot: &&Slot| release.id.is_shared || slot.store == Store::Own;
        History(self.0.iter().filter(is_ours).cloned().collect())
    }

    pub(crate) fn newest_number(&self) -> u64 {
        self.0.last().map_or(0, |slot| slot.number)
    }

    pub(crate) fn helms(&self) -> impl DoubleEndedIterator<Item = &Slot> {
        self.0.iter().filter(|slot| slot.store == Store::Helm)
    }

    pub(crate) fn numbered(&self, number: u64) -> Option<&Slot> {
        self.0.iter().rfind(|slot| slot.number == number)
    }

    /// Reads the newest revision, if the cluster is as that left it. After an apply that failed,
    /// the cluster may hold parts of two.
    pub(crate) async fn last_deployed(&self, release: &Release) -> Option<Body> {
        let newest = self.0.last().filter(|slot| slot.phase == Phase::Deployed);
        newest?.load(release).await.ok()
    }

    /// Gives the deployed revision, and those that have failed since.
    pub(crate) fn since_deployed(&self) -> &[Slot] {
        let deployed = self
            .0
            .iter()
            .rposition(|slot| slot.phase == Phase::Deployed);
        &self.0[deployed.unwrap_or(0)..]
    }

    pub(crate) fn has_deployed(&self) -> bool {
        self.0.iter().any(|slot| slot.phase == Phase::Deployed)
    }

    /// Gives the deployed revision, or else the newest.
    pub(crate) fn current(&self) -> Option<&Slot> {
        let deployed = self.0.iter().rfind(|slot| slot.phase == Phase::Deployed);
        deployed.or(self.0.last())
    }
}

impl Store {
    /// Stores a revision, in Helm's store if it is meant for that and fits. There is no slot if
    /// another has taken its number.
    pub(crate) async fn create(
        self,
        release: &Release,
        body: &Body,
        phase: Phase,
    ) -> Result<Option<Slot>, Diagnostic> {
        let packed = pack(body).await?;
        let parts: Vec<&[u8]> = packed.as_bytes().chunks(MOST_PART_BYTES).collect();
        let mut slot = Slot {
            number: body.number(),
            store: if parts.len() == 1 { self } else { Store::Own },
            phase,
            uid: String::new(),
            parts: parts.len(),
        };
        let create = async |index: usize| {
            let secret = slot.secret(release, index, parts[index], body.description());
            let request =
                kinds::secrets().create(release.namespace(), &secret, MANAGER, Mode::Write);
            match release.client.send(&request).await {
                // A repeated request collides with its own first try.
                Err(error) if error.has_code(409) => {
                    let found = slot.get(release, index).await?;
                    Ok(found.filter(|found| found.root.get("data") == secret.get("data")))
                }
                outcome => outcome.map(|reply| Some(Object::new(reply.body))),
            }
        };
        // The first part counts the others, so whatever a kill leaves is found and deleted.
        let Some(first) = create(0).await? else {
            return Ok(None);
        };
        let rest = stream::iter(1..parts.len()).map(&create);
        let is_whole = (rest.buffer_unordered(MOST_PARTS_AT_ONCE))
            .try_all(async |part| part.is_some())
            .await?;
        slot.uid = kinds::uid(&first).into();
        Ok(is_whole.then_some(slot))
    }

    pub(crate) fn name(self, release: &Release, number: u64) -> String {
        self.id(release, number, 0).name
    }

    async fn slots(self, release: &Release, near: u64) -> Result<Vec<Slot>, Error> {
        let selector = match self {
            Store::Helm if !release.id.suits_helm() => return Ok(Vec::new()),
            Store::Helm => format!("owner=helm,name={}", release.name()),
            Store::Own => format!("{REVISION_OF}={},version", release.id.apply_set),
        };
        let request = kinds::secrets().list(release.namespace());
        let listed = request.labelled(&selector).metadata_only();
        let secrets = match release.client.list(listed).await {
            Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) => {
                self.probe(release, near).await?
            }
            outcome => outcome?,
        };
        Ok(secrets
            .iter()
            .filter_map(|secret| self.slot(release, secret))
            .collect())
    }

    /// Reads by name, upward and downward from `near`, for as long as there are revisions.
    async fn probe(self, release: &Release, near: u64) -> Result<Vec<Object>, Error> {
        let mut found = BTreeMap::new();
        let runs: [&mut dyn Iterator<Item = u64>; 2] = [&mut (1..=near).rev(), &mut (near + 1..)];
        for numbers in runs {
            for number in numbers {
                let id = self.id(release, number, 0);
                match release.client.get(&kinds::secrets(), &id).await {
                    Ok(Some(secret)) => _ = found.insert(number, secret),
                    // An apply that was killed early has left its number unused.
                    Ok(None) if number == near => {}
                    Ok(None) => break,
                    Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) => break,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(found.into_values().collect())
    }

    fn slot(self, release: &Release, secret: &Object) -> Option<Slot> {
        let number = secret.name().rsplit_once(".v")?.1.parse().ok()?;
        let parts = secret.annotation(PARTS_MARK);
        (self.id(release, number, 0).name == secret.name()).then(|| Slot {
            number,
            store: self,
            phase: Phase::of(secret.label("status").unwrap_or_default()),
            uid: kinds::uid(secret).into(),
            parts: parts.and_then(|count| count.parse().ok()).unwrap_or(1),
        })
    }

    fn id(self, release: &Release, number: u64, part: usize) -> ObjectId {
        let mut name = release.name().to_owned();
        if name.len() > LONGEST_NAME_KEPT {
            name = HEXLOWER.encode(&Sha256::digest(&name));
        }
        let name = match (self, part) {
            (Store::Helm, _) => format!("sh.helm.release.v1.{name}.v{number}"),
            (Store::Own, 0) => format!("dunnage-revision.{name}.v{number}"),
            (Store::Own, _) => format!("dunnage-revision.{name}.v{number}-{part}"),
        };
        kinds::secrets().id(release.namespace(), &name)
    }
}

impl Slot {
    pub(crate) async fn load(&self, release: &Release) -> Result<Body, Diagnostic> {
        let parts = stream::iter(0..self.parts).map(|index| self.get(release, index));
        let mut parts = parts.buffered(MOST_PARTS_AT_ONCE);
        let (mut packed, mut description) = (Vec::new(), None);
        while let Some(part) = parts.try_next().await? {
            let part = part.ok_or_else(|| self.damaged(release))?;
            BASE64_STANDARD
                .decode_vec(part.text(&["data", DATA_KEY]), &mut packed)
                .map_err(|_| self.damaged(release))?;
            description = description.or(part.annotation(DESCRIPTION_MARK).map(String::from));
        }
        let mut body = Body::unpack(&packed).ok_or_else(|| self.damaged(release))?;
        body.set_phase(self.phase, description.as_deref());
        Ok(body)
    }

    /// Helm reads the status from the body, so there it is written again. `body` saves reading it.
    pub(crate) async fn set_phase(
        &self,
        release: &Release,
        phase: Phase,
        description: Option<&str>,
        body: Option<Body>,
    ) -> Result<(), Diagnostic> {
        let mut patch = Node::NULL;
        patch.set_at(&["metadata", "uid"], self.uid.as_str());
        patch.set_at(&["metadata", "labels", "status"], phase.word());
        if self.store == Store::Helm {
            let mut body = match body {
                Some(body) => body,
                None => self.load(release).await?,
            };
            body.set_phase(phase, description);
            let packed = pack(&body).await?;
            patch.set_at(&["data", DATA_KEY], BASE64_STANDARD.encode(packed));
        } else if let Some(description) = description {
            patch.set_at(&["metadata", "annotations", DESCRIPTION_MARK], description);
        }
        let id = self.store.id(release, self.number, 0);
        let request = kinds::secrets().merge(&id, &patch, MANAGER);
        release.client.send(&request).await?;
        Ok(())
    }

    /// The first part goes last, since it counts the others.
    pub(crate) async fn delete(&self, release: &Release) -> Result<(), Error> {
        let delete = async |part: usize, uid: &str| {
            let id = self.store.id(release, self.number, part);
            let request =
                kinds::secrets().delete(&id, ("uid", uid), Propagation::Background, Mode::Write);
            match release.client.send(&request).await {
                Err(error) if !error.has_code(404) => Err(error),
                _ => Ok(()),
            }
        };
        let rest =
            stream::iter(1..self.parts).map(async |part| match self.get(release, part).await? {
                Some(secret) => delete(part, kinds::uid(&secret)).await,
                None => Ok(()),
            });
        let rest = rest.buffer_unordered(MOST_PARTS_AT_ONCE);
        rest.try_collect::<()>().await?;
        delete(0, &self.uid).await
    }

    pub(crate) fn damaged(&self, release: &Release) -> Diagnostic {
        let id = self.store.id(release, self.number, 0);
        let message = format!("revision {} cannot be read from {id}", self.number);
        Diagnostic::error(Code::Record, message).help("deleting that Secret drops the revision")
    }

    async fn get(&self, release: &Release, part: usize) -> Result<Option<Object>, Error> {
        let id = self.store.id(release, self.number, part);
        release.client.get(&kinds::secrets(), &id).await
    }

    fn secret(&self, release: &Release, part: usize, data: &[u8], description: &str) -> Node {
        let mut secret = Node::NULL;
        secret.set_at(&["apiVersion"], "v1");
        secret.set_at(&["kind"], "Secret");
        let name = self.store.id(release, self.number, part).name;
        secret.set_at(&["metadata", "name"], name);
        secret.set_at(&["data", DATA_KEY], BASE64_STANDARD.encode(data));
        let mut mark = |map, key, value: &str| _ = secret.set_at(&["metadata", map, key], value);
        if part == 0 {
            mark("labels", "version", &self.number.to_string());
            mark("labels", "status", &self.phase.word());
        }
        let kind = if self.store == Store::Helm {
            mark("labels", "owner", "helm");
            mark("labels", "name", release.name());
            "helm.sh/release.v1"
        } else {
            mark("labels", REVISION_OF, &release.id.apply_set);
            if part == 0 {
                mark("annotations", PARTS_MARK, &self.parts.to_string());
                mark("annotations", DESCRIPTION_MARK, description);
            }
            "dunnage/revision"
        };
        secret.set_at(&["type"], kind);
        secret
    }
}

/// A large revision takes seconds to pack, and meanwhile the lock must be renewed.
async fn pack(body: &Body) -> Result<String, Diagnostic> {
    let body = body.clone();
    let packing = tokio::task::spawn_blocking(move || body.pack());
    packing.await.map_err(|error| {
        Diagnostic::error(
            Code::Internal,
            format!("packing a revision failed: {error}"),
        )
    })
}
