//! What an anomaly shows of its cause, and how much it weighs.

use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyKind};

/// A rise is the work of one bin if that has this share of the events gained.
const NEARLY_ALL: f64 = 0.8;
/// At lower log odds than these, either way, a fall may be in one bin or in all.
const SURE: f64 = 2.0;
/// A bin that is less than this far from its forecast, about four standard deviations, is no sign.
const LEAST_DISTANCE: f64 = 2.0;

/// Traffic can grow without bound and can only fall to nothing, and what is lost is the more urgent.
const WORTH_OF_A_GAIN: f64 = 0.25;

/// Where in a distribution a change lies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Spread {
    /// The other bins have too few events to tell.
    #[default]
    Unclear,
    SomeBins,
    AllBins,
}

impl Spread {
    pub(super) const ALL: [Self; 3] = [Self::Unclear, Self::SomeBins, Self::AllBins];

    pub(super) fn allows(self, other: Self) -> bool {
        self == other || self == Self::Unclear || other == Self::Unclear
    }
}

pub(super) struct Cause<'a> {
    pub rises: bool,
    pub spread: Spread,
    /// The bins that went its way, the most telling first.
    pub bins: Vec<&'a AnomalyBin>,
}

/// The difference of the roots, in which the noise of a count is about the same at any volume.
fn distance(observed: f64, expected: f64) -> f64 {
    (observed.max(0.0).sqrt() - expected.max(0.0).sqrt()).abs()
}

fn change(bin: &AnomalyBin) -> f64 {
    bin.observed - bin.expected
}

/// The events that an anomaly gained or lost, over the root of its traffic. They are those of its
/// total, or of a bin if that says more.
pub(super) fn weight(anomaly: &Anomaly) -> f64 {
    let of = |observed: f64, expected: f64| {
        let worth = if observed > expected {
            WORTH_OF_A_GAIN
        } else {
            1.0
        };
        worth * distance(observed, expected)
    };
    let bins = anomaly
        .bins
        .iter()
        .map(|bin| of(bin.observed, bin.expected));
    bins.fold(of(anomaly.observed, anomaly.expected), f64::max)
}

impl<'a> Cause<'a> {
    pub(super) fn of(anomaly: &'a Anomaly) -> Self {
        let rises = match anomaly.kind {
            AnomalyKind::Spike => true,
            AnomalyKind::Drop | AnomalyKind::Silence => false,
            AnomalyKind::Mix => anomaly.bins.first().is_some_and(|bin| change(bin) > 0.0),
        };
        let along = anomaly.bins.iter();
        let bins: Vec<_> = along.filter(|bin| (change(bin) > 0.0) == rises).collect();
        let spread = match bins.first() {
            None => Spread::AllBins,
            Some(_) if anomaly.kind == AnomalyKind::Mix => Spread::SomeBins,
            Some(leader) => spread(anomaly, leader, rises),
        };
        Self {
            rises,
            spread,
            bins,
        }
    }

    /// The leading bin, and those that moved with it while the others did not.
    pub(super) fn leaders(&self) -> impl Iterator<Item = &'a str> {
        let factor = |bin: &AnomalyBin| ((bin.observed + 1.0) / (bin.expected + 1.0)).ln().abs();
        let least = self.bins.first().map_or(0.0, |leader| factor(leader) / 2.0);
        let follows = move |bin: &&&AnomalyBin| {
            self.spread == Spread::SomeBins
                && factor(bin) >= least
                && distance(bin.observed, bin.expected) >= LEAST_DISTANCE
        };
        let followers = self.bins.iter().skip(1).filter(follows);
        let all = self.bins.first().into_iter().chain(followers);
        all.map(|bin| bin.bin.as_str())
    }
}

/// Asks whether the rest of the traffic stayed as it was, or moved as the leading bin did.
fn spread(anomaly: &Anomaly, leader: &AnomalyBin, rises: bool) -> Spread {
    let observed = anomaly.observed - leader.observed;
    let expected = anomaly.expected - leader.expected;
    let moved = expected * leader.observed / leader.expected.max(f64::MIN_POSITIVE);
    let odds = 2.0 * (distance(observed, expected).powi(2) - distance(observed, moved).powi(2));
    let is_alone = change(leader) >= NEARLY_ALL * (anomaly.observed - anomaly.expected);
    // Among few events, the leading bin is the one that chance has taken furthest.
    let has_halved = observed < expected / 2.0;
    if rises && (is_alone || odds < SURE) || (odds < -SURE && !has_halved) {
        Spread::SomeBins
    } else if odds > SURE {
        Spread::AllBins
    } else {
        Spread::Unclear
    }
}
