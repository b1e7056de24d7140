//! Arrays of records, which are held in memory as one tensor per field.

use std::io::{Read, Write};

use super::header::Header;
use super::{Descriptor, NumpyError, Record, Result, elements};
use crate::tensor::{Tensor, element_count, zeroed};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

/// Where the bytes of one innermost field lie in the data of all records.
#[derive(Clone)]
struct Column<'a> {
    name: String,
    descriptor: &'a Descriptor,
    offset: usize,
    /// The axes of the array, then of each sub-array on the way to the field.
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl<'a> Column<'a> {
    /// The innermost fields of an array, in order and without the padding.
    fn all_of(header: &'a Header) -> Result<Vec<Self>> {
        let descriptor = &header.descriptor;
        let root = Self {
            name: String::new(),
            descriptor,
            offset: 0,
            shape: Vec::new(),
            strides: Vec::new(),
        };
        let mut columns = Vec::new();
        root.repeated(&header.stored_shape())?.flatten_into(&mut columns)?;
        Ok(columns)
    }

    fn item_size(&self) -> Result<usize> {
        self.descriptor.item_size().ok_or_else(|| self.descriptor.unsupported())
    }

    /// Appends the axes of a row-major array of this column's elements.
    fn repeated(mut self, shape: &[usize]) -> Result<Self> {
        let mut stride = element_count(&[shape, &[self.item_size()?]].concat())?;
        for &size in shape {
            stride /= size.max(1);
            self.shape.push(size);
            self.strides.push(stride as isize);
        }
        match self.shape.len() {
            0..=MAX_RANK => Ok(self),
            rank => Err(NumpyError::Header(format!("{rank} axes are too many"))),
        }
    }

    fn flatten_into(self, columns: &mut Vec<Self>) -> Result<()> {
        let Descriptor::Record(record) = self.descriptor else {
            columns.push(self);
            return Ok(());
        };
        let mut offset = self.offset;
        for field in &record.fields {
            if !(field.name.is_empty() && matches!(field.descriptor, Descriptor::Void(_))) {
                let separator = if self.name.is_empty() { "" } else { "." };
                let name = format!("{}{separator}{}", self.name, field.name);
                let column = Self { name, descriptor: &field.descriptor, offset, ..self.clone() };
                column.repeated(&field.shape)?.flatten_into(columns)?;
            }
            let end = field.byte_len().and_then(|len| offset.checked_add(len));
            offset = end.ok_or_else(|| self.descriptor.unsupported())?;
        }
        Ok(())
    }

    fn read(&self, data: &Tensor) -> Result<Tensor> {
        let shape = [&self.shape[..], &[self.item_size()?]].concat();
        let bytes = data.strided(shape, self.offset, &[&self.strides[..], &[1]].concat())?;
        elements::decode(self.descriptor, &self.shape, bytes.bytes()?.into_owned())
    }

    fn write(&self, tensor: &Tensor, data: &mut [u8]) -> Result<()> {
        if tensor.shape() != self.shape {
            return Err(NumpyError::Mismatch(format!(
                "expected the shape {:?}, found {:?}",
                self.shape,
                tensor.shape()
            )));
        }
        let encoded = elements::encode(self.descriptor, tensor)?;
        for (index, item) in encoded.bytes()?.chunks_exact(self.item_size()?).enumerate() {
            data[self.position(index)..][..item.len()].copy_from_slice(item);
        }
        Ok(())
    }

    /// The byte offset of the element with a row-major index.
    fn position(&self, mut index: usize) -> usize {
        let mut position = self.offset;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            position += index % size * stride as usize;
            index /= size;
        }
        position
    }

    fn blame(&self, error: NumpyError) -> NumpyError {
        error.within(format_args!("field {:?}", self.name))
    }
}

/// Reads a `.npy` array of records as one named tensor per field.
///
/// Each has the array's axes, then those of its sub-array. The fields of a nested record are named
/// `outer.inner`.
pub fn read_records(mut reader: impl Read) -> Result<Vec<(String, Tensor)>> {
    let header = Header::read(&mut reader)?;
    if !matches!(header.descriptor, Descriptor::Record(_)) {
        return Err(NumpyError::Mismatch(format!("expected records, found {}", header.descriptor)));
    }
    let data = Tensor::vector(header.read_data(&mut reader)?);
    let read = |column: Column| {
        let stored = column.read(&data).map_err(|error| column.blame(error))?;
        Ok((column.name, header.to_row_major(stored)?))
    };
    Column::all_of(&header)?.into_iter().map(read).collect()
}

/// Writes a one-dimensional `.npy` array of records from one tensor per field, with a row per
/// record. The fields of a nested record each have a tensor of their own.
///
/// ```
/// use railgraph::format::numpy::{Descriptor, NumpyScalar, Record, read_records, write_records};
/// use railgraph::{dtype::ByteString, tensor::Tensor};
///
/// let record = Record::new().field("op", Descriptor::Bytes(8)).array("shape", i64::DESCRIPTOR, [2]);
/// let ops = Tensor::vector::<ByteString>(vec!["Conv".into(), "Relu".into()]);
/// let shapes = Tensor::new([2, 2], vec![1_i64, 8, 1, 8])?;
///
/// let mut file = Vec::new();
/// write_records(&mut file, &record, &[ops.clone(), shapes])?;
/// assert_eq!(read_records(file.as_slice())?[0], ("op".to_owned(), ops));
/// # Ok::<(), railgraph::format::numpy::NumpyError>(())
/// ```
pub fn write_records(mut writer: impl Write, record: &Record, tensors: &[Tensor]) -> Result<()> {
    let rows = tensors.first().and_then(|tensor| tensor.shape().first()).map_or(0, |&rows| rows);
    let header = Header::new(record.clone().into(), &[rows]);
    let columns = Column::all_of(&header)?;
    if columns.len() != tensors.len() {
        let (expected, found) = (columns.len(), tensors.len());
        return Err(NumpyError::Mismatch(format!(
            "expected a tensor for each of {expected} fields, found {found}"
        )));
    }
    let mut data = zeroed(header.data_len()?)?;
    for (column, tensor) in columns.iter().zip(tensors) {
        column.write(tensor, &mut data).map_err(|error| column.blame(error))?;
    }
    header.write(&mut writer, &data)
}
