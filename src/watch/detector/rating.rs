//! What a series makes of one count.

use super::codec::stored_as_index;
use super::forecast::Expected;
use super::lines::Views;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Direction {
    #[default]
    Rise,
    Fall,
}

impl Direction {
    pub(super) const BOTH: [Self; 2] = [Self::Rise, Self::Fall];

    pub(super) fn sign(self) -> f64 {
        if self == Self::Rise { 1.0 } else { -1.0 }
    }

    /// Its index among the two sides of a view.
    pub(super) fn side(self) -> usize {
        self as usize
    }
}

stored_as_index!(Direction: Direction::BOTH);

pub(super) struct Rating {
    pub count: f64,
    /// With the normal from before a lasting change among the means that are no surprise.
    pub expected: Expected,
    /// The root of the count, less that of the mean.
    pub residual: f64,
    /// How far the root is outside all that would be no surprise, in the unit of the views.
    pub outside: f64,
    /// The views are differences of roots over this, since busy times are noisier.
    pub crowding: f64,
    pub views: Views<f64>,
    pub floors: Views<f64>,
    pub lines: Views<f64>,
}

impl Rating {
    fn jump_score(&self, direction: Direction) -> f64 {
        self.views.jump[direction.side()] / self.lines.jump[direction.side()]
    }

    /// The highest of the views over its line, so that 1 is the alarm line.
    pub(super) fn score(&self, direction: Direction) -> f64 {
        let shift = self.views.shift[direction.side()] / self.lines.shift[direction.side()];
        let silence = match direction {
            Direction::Rise => 0.0,
            Direction::Fall => self.views.silence / self.lines.silence,
        };
        self.jump_score(direction).max(shift).max(silence)
    }

    pub(super) fn alarm(&self) -> Option<Direction> {
        Direction::BOTH
            .into_iter()
            .find(|&direction| self.score(direction) >= 1.0)
    }

    /// Whether this one step passes the line by itself.
    pub(super) fn is_sudden(&self, direction: Direction) -> bool {
        self.jump_score(direction) >= 1.0
    }

    /// The line of a jump, as a difference of roots at this time.
    pub(super) fn reach(&self, direction: Direction) -> f64 {
        self.lines.jump[direction.side()] * self.crowding
    }
}
