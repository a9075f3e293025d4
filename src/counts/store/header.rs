//! The two members that hold a distribution's policy and state. `lua/header.lua` is their twin.
//!
//! They begin with 0xFF, which UTF-8 never holds, and have negative scores, so they sort before
//! every bin. Each stays under 64 bytes, past which Redis gives up its compact encoding.
//!
//! # Stored layout
//!
//! Each bin is a member whose score is its count at the time `origin`, times the set's **scale**. A
//! set of up to 126 bins is rescaled early, to keep its scores below 2^62, where Redis stores them
//! as whole numbers. Two more members sort before the bins. They are packed, which keeps floats
//! exact and lets a write read both with one command.
//!
//! The **policy** has the score −2. An import gives it a random one below that, so that a reader can
//! tell that the bins were replaced:
//!
//! | Bytes | Hold |
//! |---|---|
//! | 2 | 0xFF, and the format: 1, 2 or 3 |
//! | 1 | the law: `E` exponential, `L` linear |
//! | 1 | flags: 1 prune, 2 expected, 4 pinned, 8 expires, 16 has a baseline, 32 has settings for watching, 64 has a grace too |
//! | 8, 4 | the half-life in seconds, infinite for never; `max_bins` |
//! | 8 each, if they apply | `expire_after`; the baseline's half-life; the linear rate and `expire_sigma` |
//! | 4 each, with flag 32 | `watch`, `keep_history` and `once_per` in seconds, 0 for none |
//! | 4, with flag 64 | `grace` in seconds |
//!
//! In format 1 that is all, and the scale is 1. Format 2 goes on with a byte of flags, and the
//! fields that they call for:
//!
//! | Flag | Field | Meaning |
//! |---|---|---|
//! | 1 | | the scale is 2^44 |
//! | 2 | a float | the scale. It holds the decay so far when a large set gets a new half-life |
//! | 4 | | an eviction is under way |
//! | 8 | | `z` is to be summed afresh |
//! | 16 | 4 bytes | a new baseline is being filled, and this many of the smallest bins are still to be copied |
//! | 32, 64 | two floats | the first or second pass of a rewrite of all scores (see `paging.lua`): the factor for scores that are still positive (under the linear law, what to subtract), and the sum of the bins that the pass is done with. The header's scores are −∞ and −1.7e308 meanwhile |
//! | 128 | | dead bins are being removed |
//!
//! Format 3 ends with one more float: the sum of the scores that `max_bins` has dropped. A set is
//! in the lowest format that can hold it. One that decays is created with the scale 2^44, and one
//! in format 1 gets that at its next rescale. The policy's flag 128 and further key letters
//! are free for later fields, which therefore need no new format.
//!
//! The **state** has the score −1. It is 0xFF, 0x00 and seven floats:
//!
//! | Float | Meaning |
//! |---|---|
//! | `z` | the sum of the bins' scores |
//! | `origin` | the time of the last decay |
//! | `latest` | the latest event, or `origin` if that is later |
//! | `exposure` | the seconds observed, decayed like a count, at `latest` |
//! | `written` | the last increment or change of policy |
//! | `spread`, `overlap` | for `surprise` |
//!
//! Under the linear law a score is the count plus `rate · (t − origin)`, and `z` is 0.
//!
//! A higher format number, another law or an unknown flag gives `newer_format`, and the key is left
//! alone.

use std::time::Duration;

use crate::counts::model::decay::HalfLife;
use crate::counts::model::{Decay, Header, Linear, Policy, State};
use crate::redis::RESERVED_BYTE;

pub(super) const POLICY_SCORE: f64 = -2.0;
pub(super) const STATE_SCORE: f64 = -1.0;

/// The scale of a distribution that decays: a score is its count times this. Most scores are then
/// whole numbers, which Redis stores and compares more cheaply.
const STANDARD_SCALE: f64 = (1u64 << 44) as f64;

// The flags of the policy.
const PRUNE: u8 = 1;
const EXPECTED: u8 = 2;
const PINNED: u8 = 4;
const EXPIRES: u8 = 8;
const BASELINE: u8 = 16;
const WATCH_SETTINGS: u8 = 32;
const GRACE: u8 = 64;
// The flags of the layout, which follows the policy from format 2 on. The three left out here, 4, 8
// and 128, ask for an eviction, a recount and a sweep, which only the scripts need to know.
const HAS_STANDARD_SCALE: u8 = 1;
const HAS_OWN_SCALE: u8 = 2;
const COPYING: u8 = 16;
const FIRST_PASS: u8 = 32;
const SECOND_PASS: u8 = 64;
/// The format of a set from which `max_bins` has dropped bins. It ends with the sum of their scores.
const CAPPED_FORMAT: u8 = 3;

/// A header as it was fetched, with what it takes to read the scores that go with it.
pub(crate) struct StoredHeader {
    /// Its totals are free of the scale, as all scores are outside the store.
    pub header: Header,
    pub(super) members: [Vec<u8>; 2],
    scale: f64,
    layout_flags: u8,
    /// In the first pass of a rewrite: what converts a score that is still positive.
    carry: f64,
}

impl StoredHeader {
    /// Whether paged work is under way or due. `lua/paging.lua` describes it.
    pub(crate) fn has_unfinished_work(&self) -> bool {
        self.layout_flags > HAS_STANDARD_SCALE | HAS_OWN_SCALE
    }

    pub(super) fn is_filling_baseline(&self) -> bool {
        self.layout_flags & COPYING != 0
    }

    /// The score that a stored number stands for; `None` if we could not have stored it.
    pub(super) fn score_of(&self, stored: f64) -> Option<f64> {
        let in_pass = |passes: u8| self.layout_flags & passes != 0;
        let score = match self.header.policy.linear {
            _ if stored < 0.0 && in_pass(FIRST_PASS | SECOND_PASS) => -stored,
            Some(_) if in_pass(FIRST_PASS) => (stored - self.carry).max(0.0),
            None if in_pass(FIRST_PASS) => stored * self.carry,
            _ => stored,
        };
        (0.0..=f64::MAX)
            .contains(&score)
            .then_some(score / self.scale)
    }
}

/// Counts that never decay are mostly whole as they are, so they are not scaled.
pub(super) fn usual_scale(policy: &Policy) -> f64 {
    if policy.half_life == HalfLife::NEVER {
        1.0
    } else {
        STANDARD_SCALE
    }
}

/// The two members of a set that has no unfinished work, and the usual scale.
pub(super) fn members(header: &Header) -> [Vec<u8>; 2] {
    let scale = usual_scale(&header.policy);
    let layout_flags = if scale == STANDARD_SCALE {
        HAS_STANDARD_SCALE
    } else {
        0
    };
    let mut first = policy_member(&header.policy);
    if header.state.dropped > 0.0 {
        first[1] = CAPPED_FORMAT;
        first.push(layout_flags);
        first.extend((header.state.dropped * scale).to_le_bytes());
    } else if layout_flags != 0 {
        first[1] = 2;
        first.push(layout_flags);
    }
    [
        first,
        state_member(&State {
            z: header.state.z * scale,
            ..header.state
        }),
    ]
}

/// A policy in format 1, which is also how the scripts are given one.
pub(super) fn policy_member(policy: &Policy) -> Vec<u8> {
    let flags = [
        (PRUNE, policy.prune),
        (EXPECTED, policy.decay == Decay::Expected),
        (PINNED, policy.pinned),
        (EXPIRES, policy.expire_after.is_some()),
        (BASELINE, policy.baseline_half_life.is_some()),
        (WATCH_SETTINGS, policy.has_watch_settings()),
        (GRACE, policy.grace.is_some()),
    ];
    let flags = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum();
    let law = if policy.linear.is_some() { b'L' } else { b'E' };
    let options = [
        policy.expire_after.map(|idle| idle.as_secs_f64()),
        policy.baseline_half_life.map(HalfLife::seconds),
        policy.linear.map(|rule| rule.rate),
        policy.linear.map(|rule| rule.expire_sigma),
    ];
    let mut member = Vec::with_capacity(40);
    member.extend([RESERVED_BYTE, 1, law, flags]);
    member.extend(policy.half_life.seconds().to_le_bytes());
    member.extend(policy.max_bins.to_le_bytes());
    member.extend(options.into_iter().flatten().flat_map(f64::to_le_bytes));
    if policy.has_watch_settings() {
        for span in [policy.watch, Some(policy.keep_history), policy.once_per] {
            member.extend((span.unwrap_or_default().as_secs() as u32).to_le_bytes());
        }
    }
    if let Some(grace) = policy.grace {
        member.extend((grace.as_secs() as u32).to_le_bytes());
    }
    member
}

fn state_member(state: &State) -> Vec<u8> {
    let fields = [
        state.z,
        state.origin,
        state.latest,
        state.exposure,
        state.written,
        state.spread,
        state.overlap,
    ];
    let fields = fields.into_iter().flat_map(f64::to_le_bytes);
    [RESERVED_BYTE, 0].into_iter().chain(fields).collect()
}

/// Reads the two members; `None` if this release could not have written them.
pub(super) fn parse(members: [Vec<u8>; 2]) -> Option<StoredHeader> {
    let (
        &[
            RESERVED_BYTE,
            format,
            law @ (b'E' | b'L'),
            flags @ (..64 | 96..128),
        ],
        mut rest,
    ) = members[0].split_first_chunk()?
    else {
        return None;
    };
    let has = |flag: u8| flags & flag != 0;
    let half_life = HalfLife::from_seconds(take_float(&mut rest)?)?;
    let (max_bins, mut rest) = rest.split_first_chunk()?;
    let mut policy = Policy {
        half_life,
        decay: if has(EXPECTED) {
            Decay::Expected
        } else {
            Decay::Poisson
        },
        prune: has(PRUNE),
        pinned: has(PINNED),
        max_bins: u32::from_le_bytes(*max_bins),
        ..Policy::default()
    };
    if has(EXPIRES) {
        policy.expire_after = Some(Duration::try_from_secs_f64(take_float(&mut rest)?).ok()?);
    }
    if has(BASELINE) {
        policy.baseline_half_life = Some(HalfLife::from_seconds(take_float(&mut rest)?)?);
    }
    if law == b'L' {
        policy.decay = Decay::Linear;
        policy.linear = Some(Linear {
            rate: take_float(&mut rest)?,
            expire_sigma: take_float(&mut rest)?,
        });
    }
    if has(WATCH_SETTINGS) {
        let unless_zero = |span: Duration| (!span.is_zero()).then_some(span);
        policy.watch = unless_zero(take_seconds(&mut rest)?);
        policy.keep_history = take_seconds(&mut rest)?;
        policy.once_per = unless_zero(take_seconds(&mut rest)?);
    }
    if has(GRACE) {
        policy.grace = Some(take_seconds(&mut rest)?);
    }

    let mut dropped = 0.0;
    if format == CAPPED_FORMAT {
        let (layout, float) = rest.split_last_chunk()?;
        dropped = Some(f64::from_le_bytes(*float)).filter(|sum| (0.0..=f64::MAX).contains(sum))?;
        rest = layout;
    }
    let (layout_flags, mut rest) = match (format, rest) {
        (1, []) => (0, rest),
        (2 | CAPPED_FORMAT, [flags, rest @ ..]) => (*flags, rest),
        _ => return None,
    };
    let scale = match layout_flags & (HAS_STANDARD_SCALE | HAS_OWN_SCALE) {
        0 => 1.0,
        HAS_STANDARD_SCALE => STANDARD_SCALE,
        _ => take_float(&mut rest).filter(|scale| *scale >= 1.0)?,
    };
    if layout_flags & COPYING != 0 {
        rest = rest.get(4..)?;
    }
    let carry = match layout_flags & FIRST_PASS {
        0 => 1.0,
        _ => take_float(&mut rest)?,
    };

    let mut rest = members[1]
        .strip_prefix(&[RESERVED_BYTE, 0])
        .filter(|floats| floats.len() == 56)?;
    let mut next = || take_float(&mut rest);
    let state = State {
        z: next()? / scale,
        dropped: dropped / scale,
        origin: next()?,
        latest: next()?,
        exposure: next()?,
        written: next()?,
        spread: next()?,
        overlap: next()?,
    };
    let header = Header { policy, state };
    Some(StoredHeader {
        header,
        members,
        scale,
        layout_flags,
        carry,
    })
}

fn take_float(bytes: &mut &[u8]) -> Option<f64> {
    let (float, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(f64::from_le_bytes(*float))
}

fn take_seconds(bytes: &mut &[u8]) -> Option<Duration> {
    let (seconds, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(Duration::from_secs(u32::from_le_bytes(*seconds).into()))
}
