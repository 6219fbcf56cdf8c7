//! Finds the object that a front end's state stands for.

use dunnage_cluster::Error;
use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;

use super::listings::{Listings, READS_BEFORE_LISTING};
use super::route::Route;
use crate::cluster::{Cluster, Remembered};
use crate::kinds;
use crate::object::job;

/// What a front end's state says of its object.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// The object as it was last seen. It needs no more than its API version, kind and name.
    pub object: &'a Object,
    /// The identity of the cluster that it was on.
    pub cluster: Option<&'a str>,
    /// Whether the wait after the last write failed.
    pub is_unfinished: bool,
}

pub enum Presence {
    Live(Object),
    /// It is a Job that has run and removed itself, and it is not to run again until its manifest
    /// changes. This is what is known of its end.
    Done(Object),
    Absent,
    /// The state is of another cluster, so any namesake here must be left alone. The warning says
    /// so.
    Elsewhere(Diagnostic),
}

impl Presence {
    pub fn live(self) -> Option<Object> {
        match self {
            Presence::Live(live) => Some(live),
            _ => None,
        }
    }
}

pub async fn find(cluster: &Cluster, stored: Stored<'_>) -> Result<Presence, Diagnostic> {
    refresh(cluster, stored, None, &Listings::default()).await
}

/// Does what the first calls of [`refresh`] would wait for. A failure is left for them to meet.
pub async fn warm_up(cluster: &Cluster) {
    // Those calls make single reads and a list at once, while the identity may still be on its way.
    cluster
        .client()
        .connect_ahead(READS_BEFORE_LISTING + 2)
        .await;
    _ = cluster.identity().await;
}

/// Like [`find`], for a run that reads many objects and has written none.
pub async fn refresh(
    cluster: &Cluster,
    stored: Stored<'_>,
    route: Option<&Route>,
    listings: &Listings,
) -> Result<Presence, Diagnostic> {
    let object = stored.object;
    let remembered = Remembered {
        cluster: stored.cluster,
        uid: Some(kinds::uid(object)).filter(|uid| !uid.is_empty()),
    };
    let read = async {
        if let Some(route) = route {
            let resource = route.to_resource(object);
            // A route may be out of date, so only the very same object is believed.
            match listings.get(cluster.client(), &resource, object).await {
                Ok(Some(live)) if remembered.uid == Some(kinds::uid(&live)) => {
                    return Ok(Some(live));
                }
                Ok(_) | Err(Error::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let Some(resource) = cluster
            .resource(object.api_version(), object.kind())
            .await?
        else {
            return Ok(None);
        };
        Ok(listings.get(cluster.client(), &resource, object).await?)
    };
    let (found, _) = futures::try_join!(read, cluster.identity())?;
    if let Some(warning) = cluster
        .check_identity(remembered, found.as_ref().map(kinds::uid), object.id())
        .await?
    {
        return Ok(Presence::Elsewhere(warning));
    }
    Ok(match found {
        Some(live) => Presence::Live(live),
        None if stored.is_unfinished => Presence::Absent,
        None => job::after_removal(cluster.client(), object)
            .await
            .map_or(Presence::Absent, Presence::Done),
    })
}
