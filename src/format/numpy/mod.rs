//! NumPy's `.npy` and `.npz` files, with plain arrays or records.
//!
//! ```
//! use railgraph::{format::numpy, tensor::Tensor};
//!
//! let tensor = Tensor::new([2, 2], vec![1.0_f32, 2.0, 3.0, 4.0])?;
//! let mut file = Vec::new();
//! numpy::write_npy(&mut file, &tensor)?;
//! assert_eq!(numpy::read_npy(file.as_slice())?, tensor);
//! # Ok::<(), numpy::NumpyError>(())
//! ```

mod descriptor;
mod elements;
mod header;
mod literal;
mod records;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub use descriptor::{ByteOrder, Descriptor, Field, NumpyScalar, Record};
use header::Header;
pub use records::{read_records, write_records};

use crate::tensor::{Tensor, TensorError};

type Result<T> = std::result::Result<T, NumpyError>;

/// Why a NumPy file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NumpyError {
    /// Reading or writing failed, or the archive is damaged.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not start as a `.npy` file does.
    #[error("not a .npy file")]
    NotNpy,
    /// The header, or a descriptor, is malformed.
    #[error("invalid header: {0}")]
    Header(String),
    /// The file has fewer bytes of data than its header promises.
    #[error("the data is cut short: expected {expected} bytes, found {found}")]
    #[allow(missing_docs)]
    Truncated { expected: usize, found: usize },
    /// The array holds Python objects.
    #[error(
        "the array holds pickled Python objects, which only running code could load; save it with a numeric or string dtype"
    )]
    Pickled,
    /// The descriptor has no counterpart among the data types.
    #[error("no tensor type matches the dtype {0}")]
    Unsupported(String),
    /// The elements are not what their descriptor says.
    #[error("{0}")]
    Mismatch(String),
    /// The array is no valid tensor.
    #[error(transparent)]
    Tensor(#[from] TensorError),
    /// An error in a file, in an array of an archive, or in a field of a record.
    #[error("{place}: {cause}")]
    #[allow(missing_docs)]
    Within { place: String, cause: Box<NumpyError> },
}

impl NumpyError {
    fn within(self, place: impl ToString) -> Self {
        Self::Within { place: place.to_string(), cause: Box::new(self) }
    }
}

fn archive_error(error: zip::result::ZipError) -> NumpyError {
    io::Error::other(error).into()
}

fn load<T>(path: &Path, read: fn(BufReader<File>) -> Result<T>) -> Result<T> {
    let file = File::open(path).map_err(NumpyError::from);
    file.and_then(|file| read(BufReader::new(file))).map_err(|error| error.within(path.display()))
}

/// Reads the `.npy` file at `path`. Errors name the file.
pub fn load_npy(path: impl AsRef<Path>) -> Result<Tensor> {
    load(path.as_ref(), read_npy)
}

/// Reads the `.npz` file at `path`. Errors name the file.
pub fn load_npz(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    load(path.as_ref(), read_npz)
}

/// Reads one array, in either byte order and either axis order.
pub fn read_npy(mut reader: impl Read) -> Result<Tensor> {
    let header = Header::read(&mut reader)?;
    let data = header.read_data(&mut reader)?;
    header.to_row_major(elements::decode(&header.descriptor, &header.stored_shape(), data)?)
}

/// Writes one array. A type that NumPy lacks is widened, without loss, to `int8`, `uint8` or
/// `float32`. Strings are written as text if all are UTF-8, and otherwise as bytes.
pub fn write_npy(mut writer: impl Write, tensor: &Tensor) -> Result<()> {
    let descriptor = elements::descriptor_for(tensor)?;
    let data = elements::encode(&descriptor, tensor)?;
    Header::new(descriptor, tensor.shape()).write(&mut writer, &data.bytes()?)
}

/// Reads the named arrays of an archive, compressed or not, in their order.
pub fn read_npz(reader: impl Read + Seek) -> Result<Vec<(String, Tensor)>> {
    let mut archive = ZipArchive::new(reader).map_err(archive_error)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(archive_error)?;
        let name = String::from_utf8_lossy(member.name_raw());
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        let tensor = read_member(&mut member)
            .map_err(|error| error.within(format_args!("array {name:?}")))?;
        arrays.push((name, tensor));
    }
    Ok(arrays)
}

fn read_member(mut member: impl Read) -> Result<Tensor> {
    let tensor = read_npy(&mut member)?;
    // The checksum is compared only once the end has been read.
    match member.read(&mut [0])? {
        0 => Ok(tensor),
        _ => Err(NumpyError::Mismatch("there is more data than the shape holds".into())),
    }
}

/// Writes named arrays as an uncompressed archive, each as [`write_npy`] does.
pub fn write_npz<'a>(
    writer: impl Write + Seek,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, &'a Tensor)>,
) -> Result<()> {
    // As in NumPy, every member has 64-bit sizes.
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(writer);
    for (name, tensor) in arrays {
        archive.start_file(format!("{}.npy", name.as_ref()), options).map_err(archive_error)?;
        write_npy(&mut archive, tensor)?;
    }
    Ok(archive.finish().map_err(archive_error)?.flush()?)
}
