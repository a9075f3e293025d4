//! Viewers' profiles. Each is changed here, not by a script, and stored only if nobody else has
//! changed it meanwhile.
//!
//! # Stored layout
//!
//! For each catalog, by its fingerprint, the field `s…` has a random stamp that each write renews,
//! and `p…` the profile. The empty field lists the fingerprints, latest last. A profile is the
//! format (2), the catalog's name, the 8 bytes of its learning state that an import renews, the
//! time of the taste, and four lists: clicks (id, time, 4 bytes that tag a keyed request, and a 32-bit
//! float for what it counted, negated if it raised another; in format 1 each counted 1),
//! disliked ids, mutes (name, value), and tastes (category, clicks, dislikes).

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::log::{RecentPage, recent_pages};
use super::scripts;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Click, Profile, Taste};
use crate::feeds::store::FeedStore;
use crate::feeds::store::call_batcher::CallBatcher;
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields, malformed};
use crate::redis::routing::{Call, Script};

const FORMAT: u8 = 2;
/// How long a write is tried again while other requests keep changing the profile.
const RETRY_FOR: Duration = Duration::from_secs(5);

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
            self.generation = generation;
            self.profile = Profile::default();
        }
        &mut self.profile
    }

    /// Reads a stamp and a profile from a reply.
    pub(super) fn parse(fields: &mut Fields, viewer: &str) -> Result<Self> {
        let stamp = fields.bytes_or_nil()?;
        let bytes = fields.bytes_or_nil()?;
        let (catalog, generation, profile) = match bytes.split_first() {
            None => Default::default(),
            Some((&format @ 1..=FORMAT, rest)) => {
                unpack(format, rest).ok_or_else(|| reply::refusal(b"foreign", viewer))?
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
    packed.text(catalog).bytes(generation.to_le_bytes());
    packed.float(profile.as_of);
    packed.list(&profile.clicked, |packed, click| {
        packed.text(&click.item).float(click.at);
        packed.bytes(click.tag.to_le_bytes());
        let by = if click.is_raise { -click.by } else { click.by };
        packed.bytes((by as f32).to_le_bytes());
    });
    packed.list(&profile.disliked, |packed, item| {
        packed.text(item);
    });
    packed.list(&profile.muted, |packed, (name, value)| {
        packed.text(name).text(value);
    });
    packed.list(&profile.taste, |packed, taste| {
        packed.text(&taste.category);
        packed.float(taste.clicks).float(taste.dislikes);
    });
    packed.0
}

fn unpack(format: u8, bytes: &[u8]) -> Option<(String, u64, Profile)> {
    let mut rest = Unpacker(bytes);
    let catalog = rest.text()?;
    let generation = u64::from_le_bytes(rest.take()?);
    let profile = Profile {
        as_of: rest.float()?,
        clicked: rest.list(|rest| {
            let (item, at, tag) = (
                rest.text()?,
                rest.float()?,
                u32::from_le_bytes(rest.take()?),
            );
            let by = if format == 1 {
                1.0
            } else {
                f32::from_le_bytes(rest.take()?)
            };
            Some(Click {
                item,
                at,
                tag,
                by: by.abs().into(),
                is_raise: by < 0.0,
            })
        })?,
        disliked: rest.list(Unpacker::text)?,
        muted: rest.list(|rest| Some((rest.text()?, rest.text()?)))?,
        taste: rest.list(|rest| {
            Some(Taste {
                category: rest.text()?,
                clicks: rest.float()?,
                dislikes: rest.float()?,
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
        let found = self.profiles_and_pages(catalog, viewers, false).await?;
        Ok(found.into_iter().map(|(profile, _)| profile).collect())
    }

    /// The same, each with the viewer's last few pages from the catalog if those are `wanted`.
    pub(crate) async fn profiles_and_pages(
        &self,
        catalog: Fingerprint,
        viewers: &[&str],
        wanted: bool,
    ) -> Result<Vec<(StoredProfile, Vec<RecentPage>)>> {
        let call = |viewer: &&str| {
            let log = wanted.then(|| self.db.keys.of(Kind::Viewer, viewer));
            let call = self.profile_call(&scripts::READ_PROFILE, viewer);
            log.into_iter()
                .fold(call, Call::key)
                .arg(catalog.to_bytes())
        };
        let calls = viewers.iter().map(call).collect();
        let replies = run_for_viewers(&self.profile_reads, calls, viewers).await;
        let parse = |(fields, viewer): (Result<Fields>, &&str)| {
            let mut fields = fields?;
            Ok((
                StoredProfile::parse(&mut fields, viewer)?,
                recent_pages(fields.list()?, catalog)?,
            ))
        };
        replies.into_iter().zip(viewers).map(parse).collect()
    }

    /// The viewer's profile in each catalog that they have one in.
    pub(crate) async fn profiles(&self, viewer: &str) -> Result<Vec<StoredProfile>> {
        let call = self.profile_call(&scripts::READ_PROFILE, viewer);
        let list = self.query(call, viewer).await?.bytes_or_nil()?;
        let catalogs = Unpacker(&list).rest(Unpacker::fingerprint);
        let mut profiles = Vec::new();
        for catalog in catalogs.ok_or_else(malformed)? {
            profiles.extend(self.profiles_in(catalog, &[viewer]).await?);
        }
        profiles.retain(|stored| !stored.stamp.is_empty());
        Ok(profiles)
    }

    /// Changes profiles that were read, and stores them for `life` at least. `change` returns whether
    /// its profile is to be stored. If somebody else has stored one meanwhile, `change` is called again
    /// on that. Returns whether any was stored.
    pub(crate) async fn update_profiles(
        &self,
        catalog: &str,
        mut pending: Vec<(&str, StoredProfile)>,
        life: Duration,
        mut change: impl FnMut(&str, &mut StoredProfile) -> bool,
    ) -> Result<bool> {
        let began = Instant::now();
        let mut has_written = false;
        let mut errors = Vec::new();
        while errors.is_empty()
            && let Some(&(first, _)) = pending.first()
        {
            if began.elapsed() > RETRY_FOR {
                let first = quoted(first);
                let message = format!("viewer {first} has too much feedback under way at once");
                errors.push(Error::unavailable(message));
                break;
            }
            pending.retain_mut(|(viewer, stored)| change(viewer, stored));
            let (viewers, calls): (Vec<_>, _) = pending
                .drain(..)
                .map(|(viewer, stored)| {
                    (
                        viewer,
                        self.write_profile_call(catalog, viewer, &stored, life),
                    )
                })
                .unzip();
            let replies = run_for_viewers(&self.profile_writes, calls, &viewers).await;
            for (viewer, reply) in viewers.into_iter().zip(replies) {
                match reply.and_then(|fields| conflicting_profile(fields, viewer)) {
                    Ok(None) => has_written = true,
                    Ok(Some(present)) => pending.push((viewer, present)),
                    Err(error) => errors.push(error),
                }
            }
        }
        // An error that leaves a doubt must not hide behind one that does not.
        errors.sort_by_key(|error| error.kind() == ErrorKind::OutcomeUnknown);
        match errors.pop() {
            None => Ok(has_written),
            Some(error) if has_written => Err(error.after_partial_write()),
            Some(error) => Err(error),
        }
    }

    fn write_profile_call(
        &self,
        catalog: &str,
        viewer: &str,
        stored: &StoredProfile,
        life: Duration,
    ) -> Call {
        self.profile_call(&scripts::WRITE_PROFILE, viewer)
            .arg(Fingerprint::of(catalog).to_bytes())
            .arg(&*stored.stamp)
            .arg(rand::random::<[u8; 8]>())
            .arg(pack(catalog, stored.generation, &stored.profile))
            .arg(life.as_millis().to_string())
    }

    fn profile_call(&self, script: &'static Script, viewer: &str) -> Call {
        self.db
            .call(script)
            .key(self.db.keys.of(Kind::Profile, viewer))
    }
}

/// Runs one call for each viewer, in one round trip for each primary.
async fn run_for_viewers(
    batcher: &CallBatcher,
    calls: Vec<Call>,
    viewers: &[&str],
) -> Vec<Result<Fields>> {
    let replies = join_all(calls.into_iter().map(|call| batcher.run(call))).await;
    let fields =
        |(reply, viewer): (Result<_>, &&str)| reply::found(reply?, viewer)?.ok_or_else(malformed);
    replies.into_iter().zip(viewers).map(fields).collect()
}

/// Reads the reply to a write. If that stored nothing, it has the profile that was in the way.
fn conflicting_profile(mut fields: Fields, viewer: &str) -> Result<Option<StoredProfile>> {
    if fields.remaining() == 0 {
        return Ok(None);
    }
    StoredProfile::parse(&mut fields, viewer).map(Some)
}
