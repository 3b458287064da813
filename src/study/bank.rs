//! [`Bank`]: what a built-in design gives to a protocol.

use minijinja::{Value, context};

use super::Identity;
use crate::protocol::block::{Block, Cell};
use crate::protocol::language::factors::Level;

pub(super) trait Bank {
    /// The levels of each factor that it can fill.
    fn factors(&self) -> Vec<(&'static str, Vec<Level>)>;

    /// The combinations of levels that make blocks. They need not be a plain crossing.
    fn cells(&self) -> Vec<Cell>;

    /// What expressions know as `design`.
    fn values(&self, _block: &Block) -> Value {
        context! {}
    }

    /// The arms that a casting gives to its speakers.
    fn speakers_arms(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether it has anything judged.
    fn has_judge(&self) -> bool {
        false
    }

    /// Lists whatever would change a trial if it changed.
    fn identify(&self, identity: &mut Identity);
}

/// No design.
impl Bank for () {
    fn factors(&self) -> Vec<(&'static str, Vec<Level>)> {
        Vec::new()
    }

    fn cells(&self) -> Vec<Cell> {
        vec![Cell::new()]
    }

    fn identify(&self, _: &mut Identity) {}
}

pub(super) fn cell<const N: usize>(levels: [(&str, &str); N]) -> Cell {
    levels
        .map(|(factor, level)| (factor.to_owned(), level.to_owned()))
        .into()
}

pub(super) fn plain(levels: impl IntoIterator<Item = impl serde::Serialize>) -> Vec<Level> {
    levels.into_iter().map(Level::plain).collect()
}
