//! Signs that a viewer is about to come back to an item.
//!
//! People repeat runs of clicks: a shopping list, an album. The catalog's related lists cannot show
//! that, since they count each viewer's first click on an item alone.

use super::Click;
use super::constants::VISIT_SECONDS;

/// How many of the last clicks are looked for earlier in the history, and how far around them it is read.
const CUES: usize = 4;
const REACH: usize = 12;
/// How many such earlier clicks are followed up.
const MOST_ECHOES: usize = 32;
/// A visit counts this much of the one after it, and so does a click.
const EARLIER_VISIT: f32 = 0.8;
const EARLIER_CLICK: f32 = 0.9;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Habit {
    /// How often it came just after what they have just clicked, and how often near that.
    pub follows: f32,
    pub is_near: f32,
    /// Their clicks on it, the recent visits counting for more.
    pub lately: f32,
    /// The share of their recent clicks that went back to an item as this would: to one of the same
    /// visit, or to one of an earlier visit.
    pub returning: f32,
}

/// Returns a habit for each of the viewer's items. `clicks` has the oldest first. `numbers` has the
/// latest first, and gives each click the number of its item, which is out of range if it has none.
pub(super) fn habits(clicks: &[Click], numbers: &[usize], items: usize) -> Vec<Habit> {
    let mut habits = vec![Habit::default(); items];
    // For each item, the visit of its last click; and the visit and the worth of the one passed last.
    let mut passed: Vec<Option<(usize, usize, f32)>> = vec![None; items];
    let (mut visit, mut visit_worth, mut click_worth) = (0, 1.0, 1.0 - EARLIER_CLICK);
    let (mut later, mut echoes, mut returning) = (f64::NEG_INFINITY, 0, [0.0; 2]);
    for (index, (click, &number)) in clicks.iter().rev().zip(numbers).enumerate() {
        if later - click.at > VISIT_SECONDS {
            (visit, visit_worth) = (visit + 1, (visit_worth * EARLIER_VISIT).max(1e-6));
        }
        (later, click_worth) = (click.at, (click_worth * EARLIER_CLICK).max(1e-6));
        let Some(passed) = passed.get_mut(number) else {
            continue;
        };
        if let Some((_, return_visit, worth)) = *passed {
            returning[usize::from(return_visit == visit)] += worth;
        }
        *passed = Some((passed.map_or(visit, |one| one.0), visit, click_worth));
        habits[number].lately += visit_worth;
        let cue = numbers[..index.min(CUES)]
            .iter()
            .position(|cue| *cue == number);
        if let Some(cue) = cue.filter(|_| echoes < MOST_ECHOES) {
            echoes += 1;
            add_echo(
                &mut habits,
                numbers,
                index,
                visit_worth.sqrt() * 0.6_f32.powi(cue as i32),
            );
        }
    }
    for (habit, passed) in habits.iter_mut().zip(passed) {
        habit.returning = returning[usize::from(passed.is_some_and(|one| one.0 == 0))];
    }
    habits
}

/// Credits the clicks around an earlier one on an item that the viewer has just clicked again.
fn add_echo(habits: &mut [Habit], numbers: &[usize], index: usize, strength: f32) {
    let around = numbers.iter().enumerate().take(index + REACH);
    for (other, number) in around.skip(index.saturating_sub(REACH)) {
        if let Some(habit) = habits.get_mut(*number) {
            let distance = other.abs_diff(index) as f32;
            habit.is_near += strength / (1.0 + distance / 3.0);
            if other < index {
                habit.follows += strength / (distance * distance);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_followed_an_item_on_an_earlier_visit_is_expected_to_follow_it_again() {
        // Item 0 has just been clicked. A day ago it came after item 2 and before item 1.
        let numbers = [0, 1, 0, 2];
        let clicks = [0.0, 1.0, 2.0, 86_400.0].map(|at| Click {
            item: String::new(),
            at,
            tag: 0,
            by: 1.0,
            is_raise: false,
        });
        let [_, after, before] = habits(&clicks, &numbers, 3)[..] else {
            panic!()
        };
        assert!(after.follows > 0.0 && before.follows == 0.0);
        assert_eq!(after.is_near, before.is_near);
        assert_eq!(after.lately, EARLIER_VISIT);
        assert!(after.returning > 0.0);
    }
}
