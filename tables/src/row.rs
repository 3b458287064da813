//! One row of a table, which knows where it came from.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::InputError;
use crate::cell::{self, AmbiguousNumber};
use crate::error::quoted;

/// What the rows of one file share.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) path: PathBuf,
    pub(crate) layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    /// Every cell is text.
    Delimited {
        decimal_mark: Option<char>,
    },
    Json,
    /// Rows have numbers but no lines.
    Parquet,
}

/// A row's cells by column name.
#[derive(Clone, Debug)]
pub struct Row {
    pub(crate) origin: Arc<Origin>,
    pub(crate) line: u64,
    pub(crate) cells: Map<String, Value>,
}

impl Row {
    /// The line on which the row starts or, in Parquet, its number. Both count from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The names of its columns, blank ones included.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells.keys().map(String::as_str)
    }

    /// Whether it has this column, even if blank.
    pub fn has(&self, column: &str) -> bool {
        self.cells.contains_key(column)
    }

    /// A cell exactly as it was saved, unless it is absent, null or blank. CSV cells are strings.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.cells.get(column).filter(|value| match value {
            Value::String(text) => !text.trim().is_empty(),
            value => !value.is_null(),
        })
    }

    /// A cell that must be filled in, as [`optional_text`](Self::optional_text) gives it.
    pub fn text(&self, column: &str) -> Result<String, InputError> {
        self.optional_text(column)
            .ok_or_else(|| self.missing(column))
    }

    /// A cell as text, without white space around it. Other values are given as JSON.
    pub fn optional_text(&self, column: &str) -> Option<String> {
        self.get(column).map(to_text)
    }

    /// A cell as a number. Blank, `NaN` and `NA` are `None`; anything ambiguous is an error.
    pub fn number(&self, column: &str) -> Result<Option<f64>, InputError> {
        let text = match self.get(column) {
            None => return Ok(None),
            Some(Value::Number(number)) => return Ok(number.as_f64()),
            Some(value) => to_text(value),
        };
        if cell::is_missing(&text) {
            return Ok(None);
        }
        match cell::number(&text, self.decimal_mark()) {
            Ok(Some(number)) => Ok(number.as_f64()),
            Ok(None) => Err(self.error(
                format!("{} in `{column}` is not a number", quoted(&text)),
                "Write a plain number, such as 0.25",
            )),
            Err(AmbiguousNumber) => Err(self.ambiguous(column, &text)),
        }
    }

    /// A cell that says true, false, yes, no, 1 or 0, in any case. Blank is false.
    pub fn flag(&self, column: &str) -> Result<bool, InputError> {
        let text = self.optional_text(column).map(|text| text.to_lowercase());
        match text.as_deref() {
            None | Some("false" | "no" | "0") => Ok(false),
            Some("true" | "yes" | "1") => Ok(true),
            Some(_) => Err(self.error(
                format!("`{column}` is neither true nor false"),
                "Write one of those, or leave it blank",
            )),
        }
    }

    /// A cell that holds a list, or a list as JSON text. A blank cell is an empty list.
    pub fn list(&self, column: &str) -> Result<Vec<String>, InputError> {
        let items = match self.get(column) {
            None => Some(Vec::new()),
            Some(Value::String(text)) => serde_json::from_str(text).ok(),
            Some(value) => value.as_array().cloned(),
        };
        let fix = r#"Write it as JSON, such as ["first", "second"]"#;
        let items = items.ok_or_else(|| self.error(format!("`{column}` is not a list"), fix))?;
        Ok(items.iter().map(to_text).collect())
    }

    /// An error that points at this row.
    pub fn error(&self, problem: impl Into<String>, fix: impl Into<String>) -> InputError {
        let path = &self.origin.path;
        if self.origin.layout == Layout::Parquet {
            let problem = format!("row {}: {}", self.line, problem.into());
            return InputError::new(path, None, problem, fix);
        }
        InputError::new(path, Some(self.line), problem, fix)
    }

    /// The error for a cell that is needed, but blank or absent.
    pub fn missing(&self, column: &str) -> InputError {
        if self.has(column) {
            return self.error(format!("`{column}` is blank"), "Fill it in");
        }
        let found: Vec<_> = self.columns().take(30).map(quoted).collect();
        self.error(
            format!(
                "there is no `{column}` column (found: {})",
                found.join(", ")
            ),
            "Add it, or rename the column that holds it",
        )
    }

    /// The cells as they were saved.
    pub fn into_map(self) -> Map<String, Value> {
        self.cells
    }

    /// The cells, with those of a CSV file read as numbers, truth values, nulls and JSON lists
    /// or objects. The columns `id` and `*_id` stay text.
    pub fn into_typed_map(mut self) -> Result<Map<String, Value>, InputError> {
        let mut cells = std::mem::take(&mut self.cells);
        let Layout::Delimited { decimal_mark } = self.origin.layout else {
            return Ok(cells);
        };
        for (column, value) in &mut cells {
            let Value::String(text) = value else { continue };
            let is_id = column == "id" || column.ends_with("_id");
            *value = if is_id && !cell::is_missing(text) {
                text.trim().into()
            } else {
                cell::typed(text, decimal_mark).map_err(|_| self.ambiguous(column, text))?
            };
        }
        Ok(cells)
    }

    fn decimal_mark(&self) -> Option<char> {
        match self.origin.layout {
            Layout::Delimited { decimal_mark } => decimal_mark,
            Layout::Json | Layout::Parquet => Some('.'),
        }
    }

    fn ambiguous(&self, column: &str, text: &str) -> InputError {
        self.error(
            format!(
                "{} in `{column}` is ambiguous: a mark in it may separate thousands or decimals",
                quoted(text.trim())
            ),
            "Save the file with commas between columns, decimal points and no thousands separators",
        )
    }
}

fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        value => value.to_string(),
    }
}

/// The ids seen so far in a table, which may span several files.
#[derive(Debug, Default)]
pub struct UniqueIds {
    places: HashMap<Box<str>, (Arc<Origin>, u64)>,
}

impl UniqueIds {
    /// Notes that `row` has `id`, and fails if an earlier row had it too.
    pub fn check(&mut self, row: &Row, id: &str) -> Result<(), InputError> {
        let here = (Arc::clone(&row.origin), row.line);
        let Some((origin, line)) = self.places.insert(id.into(), here) else {
            return Ok(());
        };
        let mut place = match origin.layout {
            Layout::Parquet => format!("in row {line}"),
            Layout::Delimited { .. } | Layout::Json => format!("on line {line}"),
        };
        if origin.path != row.origin.path {
            place += &format!(" of {}", origin.path.display());
        }
        Err(row.error(
            format!("the id {} is already used {place}", quoted(id)),
            "Give each row its own id, or delete the copy",
        ))
    }
}
