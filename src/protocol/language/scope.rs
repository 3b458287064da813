//! [`Scope`]: the names that an expression may use at one place in a block.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Serde, ValueKind};
use serde::Serialize;

type Names = BTreeMap<Arc<str>, Value>;

/// Cheap to copy, as each fork does.
#[derive(Clone, Default)]
pub(crate) struct Scope(Arc<Names>);

/// What a dotted path leads to.
pub(crate) enum Found {
    Value(Value),
    /// Its first so many parts lead to a record that lacks the next, and has these names.
    Nothing(usize, Vec<String>),
}

impl Scope {
    /// A dotted `path` makes records on its way.
    pub(crate) fn set(&mut self, path: &str, value: Value) {
        insert(Arc::make_mut(&mut self.0), path, value);
    }

    pub(crate) fn set_data(&mut self, path: &str, value: &impl Serialize) {
        self.set(path, Value::from(Serde(value)));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).remove(name);
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub(crate) fn only<'a>(&self, names: impl Iterator<Item = &'a str>) -> Self {
        let found = names.filter_map(|name| self.0.get_key_value(name));
        Self(Arc::new(
            found
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        ))
    }

    /// Follows `path` for as long as it goes through records.
    pub(crate) fn find(&self, path: &str) -> Found {
        let Some(mut value) = self
            .get(root(path))
            .filter(|value| !value.is_undefined())
            .cloned()
        else {
            return Found::Nothing(0, self.0.keys().map(ToString::to_string).collect());
        };
        for (depth, part) in path.split('.').enumerate().skip(1) {
            if value.kind() != ValueKind::Map {
                break;
            }
            match value.get_attr(part) {
                Ok(inner) if !inner.is_undefined() => value = inner,
                _ => {
                    let names = value.try_iter().into_iter().flatten();
                    return Found::Nothing(depth, names.map(|name| name.to_string()).collect());
                }
            }
        }
        Found::Value(value)
    }

    /// Whether `path` leads to null, or to a list that holds one.
    pub(crate) fn is_null(&self, path: &str) -> bool {
        matches!(self.find(path), Found::Value(value) if holds_null(&value))
    }

    pub(crate) fn as_value(&self) -> Value {
        Value::from_dyn_object(Arc::clone(&self.0))
    }
}

fn insert(names: &mut Names, path: &str, value: Value) {
    let Some((name, rest)) = path.split_once('.') else {
        names.insert(path.into(), value);
        return;
    };
    let earlier = names
        .get(name)
        .and_then(Value::downcast_object_ref::<Names>);
    let mut inner = earlier.cloned().unwrap_or_else(Names::new);
    insert(&mut inner, rest, value);
    names.insert(name.into(), Value::from_object(inner));
}

fn holds_null(value: &Value) -> bool {
    let items = || value.try_iter().into_iter().flatten();
    value.is_none() || value.kind() == ValueKind::Seq && items().any(|item| holds_null(&item))
}

/// Whether one dotted path is the other, or lies within it.
pub(crate) fn overlap(one: &str, other: &str) -> bool {
    let is_within = |long: &str, short| {
        long.strip_prefix(short)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    is_within(one, other) || is_within(other, one)
}

/// The first part of a dotted path.
pub(crate) fn root(path: &str) -> &str {
    path.split_once('.').map_or(path, |(root, _)| root)
}
