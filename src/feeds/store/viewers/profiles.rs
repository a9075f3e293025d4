//! Viewers' profiles. Each is changed here, not by a script, and stored only if nobody else has
//! changed it meanwhile.
//!
//! # Stored layout
//!
//! For each catalog, by its fingerprint, the field `s…` has a random stamp that each write renews,
//! and `p…` the profile. The empty field lists the fingerprints, latest last. A profile is the
//! format (1), the catalog's name, the 8 bytes of its learning state that an import renews, the
//! time of the taste, and four lists: clicks (id, time, and 4 bytes that tag a keyed request),
//! disliked ids, mutes (name, value), and tastes (category, clicks, dislikes).

use std::time::Duration;

use super::scripts;
use crate::error::{Error, Result};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Click, Profile, Taste};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields, malformed};
use crate::redis::routing::{Call, Script};

const FORMAT: u8 = 1;

/// A viewer's profile in one catalog. It is empty if they have none.
#[derive(Default)]
pub(crate) struct StoredProfile {
    pub profile: Profile,
    /// Empty if there is none.
    pub catalog: String,
    /// The generation of the catalog's learning when this was written. If the catalog has another
    /// now, it has been deleted or imported since, and the profile no longer counts.
    pub generation: u64,
    /// Random bytes that each write renews.
    pub(super) stamp: Vec<u8>,
}

impl StoredProfile {
    /// The profile, to be changed. One of another generation is emptied first.
    pub(crate) fn for_generation(&mut self, generation: u64) -> &mut Profile {
        if self.generation != generation {
            (self.generation, self.profile) = (generation, Profile::default());
        }
        &mut self.profile
    }

    /// Reads a stamp and a profile from a reply.
    pub(super) fn parse(fields: &mut Fields, viewer: &str) -> Result<Self> {
        let (stamp, bytes) = (fields.bytes_or_nil()?, fields.bytes_or_nil()?);
        let (catalog, generation, profile) = match bytes.split_first() {
            None => Default::default(),
            Some((&FORMAT, rest)) => {
                unpack(rest).ok_or_else(|| reply::refusal(b"foreign", viewer))?
            }
            Some(_) => return Err(reply::refusal(b"newer", viewer)),
        };
        Ok(Self {
            profile,
            catalog,
            generation,
            stamp,
        })
    }
}

fn pack(catalog: &str, generation: u64, profile: &Profile) -> Vec<u8> {
    let mut packed = Packer(vec![FORMAT]);
    (packed
        .text(catalog)
        .bytes(generation.to_le_bytes())
        .float(profile.as_of))
    .list(&profile.clicked, |packed, click| {
        packed
            .text(&click.item)
            .float(click.at)
            .bytes(click.tag.to_le_bytes());
    })
    .list(&profile.disliked, |packed, item| _ = packed.text(item))
    .list(&profile.muted, |packed, (name, value)| {
        _ = packed.text(name).text(value)
    })
    .list(&profile.taste, |packed, taste| {
        packed
            .text(&taste.category)
            .float(taste.clicks)
            .float(taste.dislikes);
    });
    packed.0
}

fn unpack(bytes: &[u8]) -> Option<(String, u64, Profile)> {
    let mut rest = Unpacker(bytes);
    let (catalog, generation) = (rest.text()?, u64::from_le_bytes(rest.take()?));
    let profile = Profile {
        as_of: rest.float()?,
        clicked: rest.list(|rest| {
            let (item, at, tag) = (
                rest.text()?,
                rest.float()?,
                u32::from_le_bytes(rest.take()?),
            );
            Some(Click { item, at, tag })
        })?,
        disliked: rest.list(Unpacker::text)?,
        muted: rest.list(|rest| Some((rest.text()?, rest.text()?)))?,
        taste: rest.list(|rest| {
            let (category, clicks, dislikes) = (rest.text()?, rest.float()?, rest.float()?);
            Some(Taste {
                category,
                clicks,
                dislikes,
            })
        })?,
    };
    Some((catalog, generation, profile))
}

impl FeedStore {
    /// The profiles of several viewers in one catalog, in their order.
    pub(crate) async fn profiles_in(
        &self,
        catalog: Fingerprint,
        viewers: &[&str],
    ) -> Result<Vec<StoredProfile>> {
        let call = |viewer: &&str| {
            self.profile_call(&scripts::READ_PROFILE, viewer)
                .arg(catalog.to_bytes())
        };
        let replies = self
            .run_for_viewers(viewers.iter().map(call).collect(), viewers)
            .await;
        let parse =
            |(fields, viewer): (Result<Fields>, &&str)| StoredProfile::parse(&mut fields?, viewer);
        replies.into_iter().zip(viewers).map(parse).collect()
    }

    /// The viewer's profile in each catalog that they have one in.
    pub(crate) async fn profiles(&self, viewer: &str) -> Result<Vec<StoredProfile>> {
        let call = self.profile_call(&scripts::READ_PROFILE, viewer);
        let list = self
            .db
            .run(call, viewer)
            .await?
            .ok_or_else(malformed)?
            .bytes_or_nil()?;
        let mut profiles = Vec::new();
        for catalog in Unpacker(&list)
            .rest(Unpacker::fingerprint)
            .ok_or_else(malformed)?
        {
            profiles.extend(self.profiles_in(catalog, &[viewer]).await?);
        }
        profiles.retain(|stored| !stored.stamp.is_empty());
        Ok(profiles)
    }

    /// Stores profiles that were read and then changed, for `life` at least. For each one that
    /// somebody else has changed since it was read, it stores nothing and gives the present one.
    pub(crate) async fn write_profiles(
        &self,
        catalog: &str,
        changed: &[(&str, StoredProfile)],
        life: Duration,
    ) -> Vec<Result<Option<StoredProfile>>> {
        let call = |(viewer, stored): &(&str, StoredProfile)| {
            (self.profile_call(&scripts::WRITE_PROFILE, viewer))
                .arg(Fingerprint::of(catalog).to_bytes())
                .arg(&*stored.stamp)
                .arg(rand::random::<[u8; 8]>())
                .arg(pack(catalog, stored.generation, &stored.profile))
                .arg(life.as_millis().to_string())
        };
        let viewers: Vec<&str> = changed.iter().map(|(viewer, _)| *viewer).collect();
        let replies = self
            .run_for_viewers(changed.iter().map(call).collect(), &viewers)
            .await;
        let parse = |(fields, viewer): (Result<Fields>, &str)| {
            let mut fields = fields?;
            (fields.remaining() > 0)
                .then(|| StoredProfile::parse(&mut fields, viewer))
                .transpose()
        };
        replies.into_iter().zip(viewers).map(parse).collect()
    }

    /// Runs one call for each viewer, in one round trip for each primary.
    async fn run_for_viewers(&self, calls: Vec<Call>, viewers: &[&str]) -> Vec<Result<Fields>> {
        // A cluster holds a call back only if it has several keys, and these have one each.
        let held = || Err(Error::unavailable("the cluster is moving this viewer"));
        let replies = self.db.redis.run_all(&calls).await.into_iter().zip(viewers);
        let fields = |(reply, viewer): (Option<_>, &&str)| {
            reply::found(reply.unwrap_or_else(held)?, viewer)?.ok_or_else(malformed)
        };
        replies.map(fields).collect()
    }

    fn profile_call(&self, script: &'static Script, viewer: &str) -> Call {
        self.db
            .call(script)
            .key(self.db.keys.of(Kind::Profile, viewer))
    }
}
