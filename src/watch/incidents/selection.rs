//! The names that a caller asks for and may see. An incident shows them nothing of the others.

use super::names::{Names, family};
use super::summary::Summary;
use crate::support::glob::{Glob, Scope};
use crate::watch::detector::AnomalyKind;

/// Which incidents a destination wants.
#[derive(Clone, Debug)]
pub(crate) struct AlertFilter {
    pub glob: Glob,
    /// That of the highest anomaly.
    pub min_score: f64,
    pub min_incident_score: f64,
    /// Empty for all.
    pub kinds: Vec<AnomalyKind>,
}

/// The names that are both asked for, and allowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection([Scope; 2]);

impl Selection {
    pub(crate) fn new(glob: Option<Glob>, scope: &Scope) -> Self {
        Self([glob.map_or(Scope::ALL, Scope::matching), scope.clone()])
    }

    /// Whether each scope has all names, or a pattern of which this holds.
    fn each_has(&self, holds: impl Fn(&Glob) -> bool) -> bool {
        let mut scopes = self.0.iter().filter_map(Scope::globs);
        scopes.all(|globs| globs.iter().any(&holds))
    }

    pub(crate) fn is_all(&self) -> bool {
        self.each_has(|glob| glob.covers("*"))
    }

    /// Whether the caller must not see the other names, as opposed to not having asked for them.
    pub(crate) fn is_restricted(&self) -> bool {
        self.0[1].globs().is_some()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.each_has(|glob| glob.matches(name))
    }

    /// The one name that it can hold, if it is so narrow.
    pub(crate) fn only_name(&self) -> Option<&str> {
        self.0.iter().find_map(|scope| match scope.globs()? {
            [glob] if glob.is_literal() => Some(glob.prefix()),
            _ => None,
        })
    }

    /// A text that every name in it begins with.
    pub(crate) fn prefix(&self) -> &str {
        let [one, other] = &self.0;
        std::cmp::max_by_key(one.prefix(), other.prefix(), |prefix| prefix.len())
    }

    /// Texts of which every name in it begins with exactly one, in order.
    pub(crate) fn prefixes(&self) -> Vec<&str> {
        let mut all: Vec<_> = match self.0[1].globs() {
            Some(globs) if self.prefix().is_empty() => globs.iter().map(Glob::prefix).collect(),
            _ => vec![self.prefix()],
        };
        all.sort_unstable();
        all.dedup_by(|longer, shorter| longer.starts_with(*shorter));
        all
    }

    fn covers(&self, names: &Names) -> bool {
        match names.end {
            None => self.contains(&names.start),
            Some(_) => self.each_has(|glob| glob.covers(&names.pattern())),
        }
    }

    /// Whether it may hold some of these names, although it does not cover them.
    fn may_divide(&self, names: &Names) -> bool {
        let overlaps = |glob: &Glob| {
            names.start.starts_with(glob.prefix()) || glob.prefix().starts_with(&names.start)
        };
        names.end.is_some() && !self.covers(names) && self.each_has(overlaps)
    }

    /// An incident with only the families that lie wholly within it.
    pub(crate) fn families_of(&self, summary: &Summary) -> Summary {
        let mut part = summary.clone();
        part.families.retain(|family| self.covers(&family.names));
        part
    }

    /// Whether only an incident's members can tell what it has in the selection.
    pub(crate) fn divides(&self, summary: &Summary) -> bool {
        summary.occupied().any(|one| self.may_divide(&one.names))
    }

    /// Whether it asks for the family as a whole. What is routine among all customers is still news
    /// to the one whom it concerns.
    pub(super) fn spans_family_of(&self, names: &Names) -> bool {
        let whole_family = format!("{}*", family(&names.start));
        self.each_has(|glob| glob.covers(&whole_family))
    }
}
