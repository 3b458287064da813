//! Whether a study may go on in a folder that holds another.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Protocol, Role, Study};
use crate::model::Sampling;

/// What a study's trials depend on. Names, limits, keys, addresses and analysis settings are not in it.
#[derive(Default)]
pub(super) struct Identity {
    /// Settings that every trial depends on.
    fixed: BTreeMap<String, Value>,
    /// The content of each level of each factor. Adding a level only adds trials.
    levels: BTreeMap<(&'static str, String), Value>,
}

impl Identity {
    pub(super) fn fix(&mut self, key: &str, value: impl Serialize) {
        match json!(value) {
            Value::Object(fields) => {
                for (field, value) in fields {
                    self.fix(&format!("{key}.{field}"), value);
                }
            }
            Value::Null => {}
            value => {
                self.fixed.insert(key.to_owned(), value);
            }
        }
    }

    pub(super) fn level(
        &mut self,
        factor: &'static str,
        name: impl ToString,
        content: impl Serialize,
    ) {
        self.levels
            .insert((factor, name.to_string()), json!(content));
    }
}

/// How a study stands to an earlier one.
#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    /// It has the same trials.
    None,
    /// It has all the earlier trials, and more.
    Extension,
    /// Earlier trials would be different or gone, for these reasons.
    Conflict(Vec<String>),
}

impl Study {
    pub(crate) fn change_from(&self, earlier: &Self) -> Change {
        if self.protocol != earlier.protocol {
            let difference = format!(
                "protocol was {} and is now {}",
                earlier.protocol, self.protocol
            );
            return Change::Conflict(vec![difference]);
        }
        let (then, now) = (earlier.identity(), self.identity());
        let mut differences = Vec::new();
        let new_keys = now
            .fixed
            .keys()
            .filter(|key| !then.fixed.contains_key(*key));
        for key in then.fixed.keys().chain(new_keys) {
            let (was, is) = (then.fixed.get(key), now.fixed.get(key));
            if was != is {
                differences.push(format!("{key} was {} and is now {}", brief(was), brief(is)));
            }
        }
        for (key @ (factor, name), content) in &then.levels {
            match now.levels.get(key) {
                None => differences.push(format!("{factor} `{name}` is no longer in the study")),
                Some(other) if other != content => {
                    differences.push(format!("the content of {factor} `{name}` has changed"));
                }
                Some(_) => {}
            }
        }
        if self.repeats < earlier.repeats {
            differences.push(format!(
                "repeats was {} and is now {}",
                earlier.repeats, self.repeats
            ));
        }
        if !differences.is_empty() {
            Change::Conflict(differences)
        } else if now.levels.len() > then.levels.len() || self.repeats > earlier.repeats {
            Change::Extension
        } else {
            Change::None
        }
    }

    fn identity(&self) -> Identity {
        let mut identity = Identity::default();
        identity.fix("seed", self.seed);
        for subject in self.subjects() {
            identity.level("subject", subject, ());
        }
        for (role, spec) in self.models.assigned() {
            identity.fix(&format!("models.{role}"), spec);
        }
        identity.fix("sampling", &self.sampling);
        // Even an empty table stops a role from taking the subject's settings.
        let role = match self.protocol {
            Protocol::Scenarios => Role::Writer,
            _ => Role::Partner,
        };
        if !self.models.has(role) && self.sampling.get(&role) == Some(&Sampling::default()) {
            identity.fix(&format!("sampling.{role}"), "empty");
        }
        // Built-in templates are frozen in the journal, so only replacements can differ.
        for name in &self.overridden {
            identity.fix(&format!("templates.{name}"), self.templates.get(name));
        }
        self.design.factors().identify(&mut identity);
        if let Some(task) = &self.task {
            task.identify(&mut identity);
        }
        identity
    }
}

fn brief(value: Option<&Value>) -> String {
    const SHOWN: usize = 60;
    match value.map(Value::to_string) {
        None => "not set".into(),
        Some(text) if text.chars().count() > SHOWN => {
            text.chars().take(SHOWN).chain(['…']).collect()
        }
        Some(text) => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_table_that_parts_a_partner_from_the_subjects_sampling_is_a_conflict() {
        let text =
            "protocol = 'power'\nmodels.subject = 'sim:null'\nsampling.subject.temperature = 1\n";
        let study = |more| Study::parse(&format!("{text}{more}"), "study.toml").unwrap();
        let difference = r#"sampling.partner was not set and is now "empty""#;
        assert_eq!(
            study("[sampling.partner]").change_from(&study("")),
            Change::Conflict(vec![difference.into()])
        );
    }
}
