//! Buffer lifetimes in MiniMalloc's CSV format.
//!
//! ```
//! use railgraph::format::csv::BufferTable;
//! use railgraph::plan::pack::{Options, pack};
//!
//! let table = BufferTable::parse(b"id,lower,upper,size\na,0,2,64\nb,2,4,32\n")?;
//! let packing = pack(&table.buffers, &Options::default())?;
//! let mut text = Vec::new();
//! table.write(&packing.offsets, &mut text)?;
//! assert_eq!(text, b"id,lower,upper,size,offset\na,0,2,64,0\nb,2,4,32,0\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod header;
mod read;
mod write;

use thiserror::Error;

use crate::plan::pack::{Buffer, BufferFault};

/// Named buffers: the rows of a CSV file. Collect one from pairs of a name and a [`Buffer`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BufferTable {
    /// The name of each buffer.
    pub ids: Vec<String>,
    /// The buffers. A row's `offset` pins its buffer.
    pub buffers: Vec<Buffer>,
    /// The `hint` column, which is only carried along. Empty if there is none.
    pub hints: Vec<String>,
}

impl<Id: Into<String>> FromIterator<(Id, Buffer)> for BufferTable {
    fn from_iter<Rows: IntoIterator<Item = (Id, Buffer)>>(rows: Rows) -> Self {
        let (ids, buffers) = rows.into_iter().map(|(id, buffer)| (id.into(), buffer)).unzip();
        Self { ids, buffers, hints: Vec::new() }
    }
}

/// Why a file is not a table of buffers.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("line {line}: {cause}")]
pub struct CsvError {
    /// Where, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file has another encoding.
    #[error("the text is not UTF-8; save the file as \"CSV UTF-8\"")]
    Encoding,
    /// No row names all required columns. The line is that of the row which comes closest.
    #[error("the header has no `{0}` column; it needs id, lower, upper and size")]
    MissingColumn(&'static str),
    /// Two columns mean the same.
    #[error("the header has two columns for `{0}`")]
    RepeatedColumn(&'static str),
    /// A row has fewer cells than the header, or values past its last column.
    #[error("the row has {found} cells, but the header has {expected}")]
    CellCount {
        /// The cells in the row.
        found: usize,
        /// The cells in the header.
        expected: usize,
    },
    /// A cell does not hold what its column needs.
    #[error("`{column}` is {text:?}, but must be {expected}")]
    Cell {
        /// The column's standard name.
        column: &'static str,
        /// The cell.
        text: String,
        /// What the column takes.
        expected: &'static str,
    },
    /// Two rows have the same id.
    #[error("the id {id:?} is already used on line {first_line}")]
    DuplicateId {
        /// The id.
        id: String,
        /// Where it first appears.
        first_line: usize,
    },
    /// The last row adds up the others, as a spreadsheet's does.
    #[error("the row is a total of those above it; delete it, or rename it if it is a buffer")]
    TotalRow,
    /// The cells are readable, but make no valid buffer.
    #[error("buffer {id:?}: {fault}")]
    Buffer {
        /// The buffer's id.
        id: String,
        /// What is wrong with it.
        fault: BufferFault,
    },
}
