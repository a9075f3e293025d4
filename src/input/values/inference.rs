//! Infers a column's convention (its decimal mark, or its order of day and month) from the values
//! that fit only one, such as 12,5 or 25/03/2021, and reads the ambiguous values by it.

/// What one value means under each convention, or `None` where it is invalid under that one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Candidates(pub [Option<f64>; 3]);

/// Which of the conventions in [`Candidates`] are allowed.
type Conventions = [bool; 3];

impl Candidates {
    /// A value that means the same under all conventions.
    pub(crate) fn certain(value: Option<f64>) -> Self {
        Self([value; 3])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0 == [None; 3]
    }

    /// The value, if there is only one way to read it.
    pub(crate) fn unique(&self) -> Option<f64> {
        self.unique_among([true; 3])
    }

    fn unique_among(&self, allowed: Conventions) -> Option<f64> {
        let mut values = (0..3).filter_map(|index| self.0[index].filter(|_| allowed[index]));
        let first = values.next()?;
        values.all(|other| other == first).then_some(first)
    }
}

pub(crate) enum Resolution {
    Value(f64),
    Invalid,
    Ambiguous,
}

pub(crate) struct Inference {
    /// The convention that a flag has stated.
    stated: Option<usize>,
    /// The conventions that all the values so far fit.
    possible: Conventions,
    /// The first line whose value was ambiguous, and was read by the inferred convention.
    relied_on: Option<u64>,
}

impl Inference {
    pub(crate) fn new(stated: Option<usize>) -> Self {
        Self {
            stated,
            possible: [true; 3],
            relied_on: None,
        }
    }

    /// Takes a value as evidence. If it contradicts how an earlier one was read, returns that
    /// one's line.
    pub(crate) fn observe(&mut self, value: Candidates) -> Option<u64> {
        if !value.is_empty() {
            self.possible = std::array::from_fn(|at| self.possible[at] && value.0[at].is_some());
        }
        self.relied_on.filter(|_| !self.possible.contains(&true))
    }

    /// Whether more evidence could change how the value is read.
    pub(crate) fn needs_evidence(&self, value: Candidates) -> bool {
        self.stated.is_none()
            && !value.is_empty()
            && self.possible.contains(&true)
            && value.unique_among(self.possible).is_none()
    }

    /// Reads a value. `default` is the convention to assume if the evidence allows several.
    pub(crate) fn resolve(
        &mut self,
        value: Candidates,
        default: Option<usize>,
        line: u64,
    ) -> Resolution {
        match (self.stated, value.unique()) {
            (Some(stated), _) => {
                return value.0[stated].map_or(Resolution::Invalid, Resolution::Value);
            }
            (None, Some(unique)) => return Resolution::Value(unique),
            (None, None) if value.is_empty() => return Resolution::Invalid,
            (None, None) => {}
        }
        self.relied_on.get_or_insert(line);
        if let Some(default) = default.filter(|_| self.needs_evidence(value)) {
            self.possible = std::array::from_fn(|at| self.possible[at] && at == default);
        }
        let unique = value.unique_among(self.possible);
        unique.map_or(Resolution::Ambiguous, Resolution::Value)
    }
}
