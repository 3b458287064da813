//! The code book: what a speaker may say that it is doing in a turn.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use spillover_tables::UniqueIds;

use super::super::rows::read_rows;
use super::super::source::Source;
use super::bank;
use crate::Result;

/// The category whose codes are on offer in every scenario.
const UNIVERSAL: &str = "Universal";
const GROUPS: [&str; 3] = ["Cooperative", "Neutral", "Confrontational"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Code {
    pub category: String,
    pub name: String,
    pub group: String,
    pub definition: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CodeBook(Vec<Code>);

impl CodeBook {
    pub(super) fn read(source: &Source<'_>, file: Option<PathBuf>) -> Result<Self> {
        let Some(file) = file else {
            return bank::built_in(include_str!("codes.toml")).map(Self);
        };
        let columns = [
            "category",
            "goal_category",
            "code",
            "name",
            "group",
            "definition",
        ];
        let mut seen = UniqueIds::default();
        let codes = read_rows(
            &source.file(&["design", "codes"], file)?,
            "code",
            &columns,
            |row| {
                let code = Code {
                    category: bank::either(row, "category", "goal_category")?,
                    name: bank::either(row, "code", "name")?,
                    group: bank::one_of(row, "group", &GROUPS)?.to_owned(),
                    definition: row.optional_text("definition"),
                };
                if code.name.eq_ignore_ascii_case(Code::NONE) {
                    return Err(row.error(
                        "\"None\" is on offer in every turn already",
                        "Delete the row",
                    ));
                }
                seen.check(
                    row,
                    &format!("{}: {}", code.category, code.name).to_lowercase(),
                )?;
                Ok(code)
            },
        );
        codes.map(Self)
    }

    /// A category's own codes, then the universal ones that it lacks.
    pub(crate) fn offered_in<'a>(&'a self, category: &str) -> Vec<&'a Code> {
        let of = |category| {
            self.0
                .iter()
                .filter(move |code| code.category.eq_ignore_ascii_case(category))
        };
        bank::first_of_each(of(category).chain(of(UNIVERSAL)), |code| &code.name)
    }

    /// The goal categories that have codes of their own.
    pub(super) fn categories(&self) -> Vec<&str> {
        let all = self.0.iter().map(|code| code.category.as_str());
        bank::first_of_each(
            all.filter(|name| !name.eq_ignore_ascii_case(UNIVERSAL)),
            |name| name,
        )
    }
}

impl Code {
    /// What a speaker answers when no code fits.
    pub(crate) const NONE: &str = "None";
}
