//! Which policy a new distribution gets.

use wildmatch::WildMatch;

use crate::counts::model::{Policy, PolicyChange};
use crate::error::{Result, quoted};

pub(crate) struct Policies {
    default: Policy,
    rules: Vec<(WildMatch, Policy)>,
}

impl Policies {
    /// Each rule is a glob, and how its names differ from the default.
    pub(crate) fn new(default: &PolicyChange, rules: &[(String, PolicyChange)]) -> Result<Self> {
        let default = Policy::default().with(default)?;
        let rules = rules.iter().map(|(glob, change)| {
            let policy = default.with(change);
            let policy = policy.map_err(|e| e.at(format_args!("the policy for {}", quoted(glob))));
            Ok((WildMatch::new(glob), policy?))
        });
        let rules = rules.collect::<Result<_>>()?;
        Ok(Self { default, rules })
    }

    pub(crate) fn for_new(&self, name: &str) -> Policy {
        let rule = self.rules.iter().find(|(glob, _)| glob.matches(name));
        rule.map_or(self.default, |(_, policy)| *policy)
    }
}
