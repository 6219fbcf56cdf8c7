//! Charts in OCI registries, by the distribution protocol.

mod credentials;
mod reference;
mod session;

use dunnage_syntax::Node;
use http::StatusCode;

use self::reference::{Reference, tag_of};
use self::session::{REPLY_SIZE, Session};
use crate::cache::{Cache, Digest, Shelf};
use crate::document;
use crate::error::{Result, failure};
use crate::http::Reply;
use crate::query::{Access, SOURCE_SIZE, Wanted, is_full_version};
use crate::settings::Settings;

const MAX_LISTED_MANIFESTS: usize = 100;
const MAX_TAG_PAGES: usize = 1000;
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const CHART_TYPES: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];

pub(crate) fn pull(
    settings: &Settings,
    cache: &Cache,
    reference: &str,
    wanted: &Wanted,
    access: &Access,
) -> Result<Vec<u8>> {
    if let Some((tag, version)) = Reference::parse(reference)?.tag.zip(wanted.written)
        && tag != tag_of(version)
    {
        return Err(failure(format!(
            "the reference has the tag {tag}, but the version {version:?} is asked for"
        )));
    }
    pull_listed(settings, cache, reference, wanted, access)
}

/// For a reference that a repository's index gave, whose tag is then the version already chosen.
pub(crate) fn pull_listed(
    settings: &Settings,
    cache: &Cache,
    reference: &str,
    wanted: &Wanted,
    access: &Access,
) -> Result<Vec<u8>> {
    let reference = Reference::parse(reference)?;
    Pull {
        session: Session::new(settings, &reference, access)?,
        cache,
        reference: &reference,
    }
    .archive(wanted)
}

pub(crate) fn has_version_tag(reference: &str) -> bool {
    Reference::parse(reference)
        .ok()
        .and_then(|reference| reference.tag)
        .is_some_and(|tag| is_full_version(&version_of(&tag)))
}

fn version_of(tag: &str) -> String {
    tag.replace('_', "+")
}

struct Pull<'a> {
    cache: &'a Cache,
    reference: &'a Reference,
    session: Session<'a>,
}

impl Pull<'_> {
    fn archive(&mut self, wanted: &Wanted) -> Result<Vec<u8>> {
        let reference = self.reference;
        let manifest = self.manifest(wanted)?;
        let layer = self.chart_layer(manifest)?;
        let layer = layer.ok_or_else(|| failure(format!("{reference} is not a Helm chart")))?;
        let digest = layer.str_at(&["digest"]).and_then(Digest::parse);
        let digest = digest.ok_or_else(|| failure(format!("{reference} has no SHA-256 digest")))?;
        self.cache.checked(&digest, reference, || {
            let reply = self
                .session
                .get(&self.session.address(&format!("blobs/{digest}"))?, "*/*")?;
            reply.success()?.bytes(SOURCE_SIZE)
        })
    }

    /// An image index lists other manifests, such as the chart's and a signature's. The first chart
    /// counts.
    fn chart_layer(&mut self, manifest: Node) -> Result<Option<Node>> {
        let is_chart = |layer: &&Node| {
            let media_type = layer.str_at(&["mediaType"]);
            media_type.is_some_and(|media_type| CHART_TYPES.contains(&media_type))
        };
        let (mut manifest, mut pending) = (manifest, Vec::new());
        for _ in 0..MAX_LISTED_MANIFESTS {
            if let Some(layer) = manifest.items_at(&["layers"]).iter().find(is_chart) {
                return Ok(Some(layer.clone()));
            }
            let listed = manifest.items_at(&["manifests"]).iter().rev();
            pending.extend(listed.filter_map(|entry| Digest::parse(entry.str_at(&["digest"])?)));
            let Some(digest) = pending.pop() else { break };
            let name = format!("a manifest of {}", self.reference);
            manifest = document::parse(&self.by_digest(&digest)?, &name)?;
        }
        Ok(None)
    }

    fn manifest(&mut self, wanted: &Wanted) -> Result<Node> {
        let reference = self.reference;
        let tag = reference.tag.clone().or(wanted.exact().map(tag_of));
        let bytes = match (&reference.digest, tag) {
            (Some(digest), None) => self.by_digest(digest)?,
            (Some(digest), Some(tag)) => match self.download_manifest(&tag)? {
                Some(bytes) if Digest::of(&bytes) != *digest => {
                    let actual = Digest::of(&bytes);
                    return Err(failure(format!(
                        "the tag {tag} of {reference} has the digest {actual}, not {digest}"
                    )));
                }
                Some(bytes) => bytes,
                None => self.by_digest(digest)?,
            },
            (None, tag) => match tag
                .map(|tag| self.download_manifest(&tag))
                .transpose()?
                .flatten()
            {
                Some(bytes) => bytes,
                None => self.by_constraint(wanted)?,
            },
        };
        self.cache
            .write(Shelf::Blobs, &Digest::of(&bytes), &[&bytes]);
        document::parse(&bytes, &format_args!("the manifest of {reference}"))
    }

    fn by_digest(&mut self, digest: &Digest) -> Result<Vec<u8>> {
        let reference = self.reference;
        self.cache.checked(digest, reference, || {
            self.download_manifest(&digest.to_string())?
                .ok_or_else(|| failure(format!("{reference} has no {digest}")))
        })
    }

    fn by_constraint(&mut self, wanted: &Wanted) -> Result<Vec<u8>> {
        let reference = self.reference;
        let lacks = |tag: &str| failure(format!("{reference} has no tag {tag}"));
        if let Some(tag) = &reference.tag {
            return Err(lacks(tag));
        }
        // Like Helm, this passes over tags such as `1.2` and `20240101`. Unlike Helm, it takes
        // `v1.2.3`.
        let offers = self.tags()?.into_iter().map(|tag| (version_of(&tag), tag));
        let offers = offers
            .filter(|(version, _)| is_full_version(version) || wanted.written == Some(version));
        let tag = wanted.choose(offers, &reference.to_string())?;
        self.download_manifest(&tag)?.ok_or_else(|| lacks(&tag))
    }

    fn download_manifest(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let reply = self.session.get(
            &self.session.address(&format!("manifests/{name}"))?,
            MANIFEST_TYPES,
        )?;
        if reply.status() == StatusCode::NOT_FOUND {
            Ok(None)
        } else {
            reply.success()?.bytes(REPLY_SIZE).map(Some)
        }
    }

    fn tags(&mut self) -> Result<Vec<String>> {
        let (mut tags, mut address) = (Vec::new(), self.session.address("tags/list")?);
        for _ in 0..MAX_TAG_PAGES {
            let reply = self.session.get(&address, "application/json")?;
            if reply.status() == StatusCode::NOT_FOUND {
                return Err(failure(format!("{} does not exist", self.reference)));
            }
            let next = next_page(&reply)
                .map(|link| address.join(link))
                .transpose()?;
            let page = document::parse(&reply.success()?.bytes(REPLY_SIZE)?, &address)?;
            let known = tags.len();
            tags.extend(
                page.items_at(&["tags"])
                    .iter()
                    .filter_map(Node::as_str)
                    .map(str::to_owned),
            );
            match next.filter(|next| next.as_str() != address.as_str() && tags.len() > known) {
                Some(next) => address = next,
                None => return Ok(tags),
            }
        }
        Err(failure(format!(
            "{} has more than {MAX_TAG_PAGES} pages of tags",
            self.reference
        ))
        .help("name one version"))
    }
}

fn next_page(reply: &Reply) -> Option<&str> {
    let links = reply
        .header("link")?
        .split('<')
        .filter_map(|link| link.split_once('>'));
    links
        .into_iter()
        .find(|(_, parameters)| parameters.contains("next"))
        .map(|(link, _)| link)
}
