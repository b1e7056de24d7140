//! Between a tensor and the bytes of NumPy elements that are not records.

use super::descriptor::type_code;
use super::{ByteOrder, Descriptor, NumpyError, Result};
use crate::dtype::{ByteString, DataType, size};
use crate::tensor::{Tensor, reserved};

/// The descriptor that holds the elements of `tensor` without loss.
pub(super) fn descriptor_for(tensor: &Tensor) -> Result<Descriptor> {
    let dtype = match tensor.dtype() {
        DataType::STRING => return Ok(string_descriptor(&tensor.view()?)),
        dtype if type_code(dtype).is_some() => dtype,
        dtype if dtype.is_float() => DataType::FLOAT32,
        dtype if dtype.is_signed() => DataType::S8,
        _ => DataType::U8,
    };
    Ok(Descriptor::Number(dtype, ByteOrder::Little))
}

fn string_descriptor(strings: &[ByteString]) -> Descriptor {
    let longest_text = |longest: usize, string: &ByteString| {
        Some(longest.max(str::from_utf8(string).ok()?.chars().count()))
    };
    match strings.iter().try_fold(1, longest_text) {
        Some(len) => Descriptor::Unicode(len, ByteOrder::Little),
        None => Descriptor::Bytes(strings.iter().map(|string| string.len()).fold(1, usize::max)),
    }
}

/// The width of the words whose bytes are in the other order than ours, if any are.
fn swapped_width(descriptor: &Descriptor) -> Option<usize> {
    match *descriptor {
        Descriptor::Number(dtype, ByteOrder::Big) if dtype.is_complex() => Some(size(dtype)? / 2),
        Descriptor::Number(dtype, ByteOrder::Big) => size(dtype),
        Descriptor::Unicode(_, ByteOrder::Big) => Some(size_of::<char>()),
        _ => None,
    }
}

fn swap_bytes(descriptor: &Descriptor, data: &mut [u8]) {
    if let Some(width) = swapped_width(descriptor) {
        data.chunks_exact_mut(width).for_each(<[u8]>::reverse);
    }
}

/// Elements without bytes are refused, since a tiny file could claim any number of them.
fn item_size(descriptor: &Descriptor) -> Result<usize> {
    descriptor.item_size().filter(|&bytes| bytes > 0).ok_or_else(|| descriptor.unsupported())
}

pub(super) fn decode(
    descriptor: &Descriptor,
    shape: &[usize],
    mut data: Vec<u8>,
) -> Result<Tensor> {
    swap_bytes(descriptor, &mut data);
    let decode_string = match descriptor {
        Descriptor::Number(dtype, _) => return Ok(Tensor::from_bytes(*dtype, shape, data.into())?),
        Descriptor::Bytes(_) => |item: &[u8]| Ok(without_padding(item).into()),
        Descriptor::Unicode(..) => decode_unicode,
        Descriptor::Void(_) | Descriptor::Record(_) => return Err(descriptor.unsupported()),
    };
    let strings = data.chunks_exact(item_size(descriptor)?).map(decode_string);
    Ok(Tensor::new::<ByteString>(shape, strings.collect::<Result<_>>()?)?)
}

fn without_padding(item: &[u8]) -> &[u8] {
    &item[..item.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn decode_unicode(item: &[u8]) -> Result<ByteString> {
    let characters = item.as_chunks().0.iter().map(|&bytes| {
        let code = u32::from_le_bytes(bytes);
        char::from_u32(code)
            .ok_or_else(|| NumpyError::Mismatch(format!("U+{code:04X} is not a character")))
    });
    Ok(without_padding(characters.collect::<Result<String>>()?.as_bytes()).into())
}

/// A tensor whose bytes are the elements of `tensor` as `descriptor` lays them out.
pub(super) fn encode(descriptor: &Descriptor, tensor: &Tensor) -> Result<Tensor> {
    let encoded =
        match descriptor.data_type().filter(|dtype| dtype.holds_every_value_of(tensor.dtype())) {
            Some(DataType::STRING) => Tensor::vector(encode_strings(descriptor, &tensor.view()?)?),
            Some(dtype) => tensor.cast(dtype)?,
            None => {
                return Err(NumpyError::Mismatch(format!(
                    "{descriptor} cannot hold {} data",
                    tensor.dtype()
                )));
            }
        };
    if swapped_width(descriptor).is_none() {
        return Ok(encoded);
    }
    let mut data = encoded.bytes()?.into_owned();
    swap_bytes(descriptor, &mut data);
    Ok(Tensor::vector(data))
}

fn encode_strings(descriptor: &Descriptor, strings: &[ByteString]) -> Result<Vec<u8>> {
    let item_size = item_size(descriptor)?;
    let mut data = reserved(strings.len().saturating_mul(item_size))?;
    for string in strings {
        let misfit = || NumpyError::Mismatch(format!("{descriptor} cannot hold {string:?}"));
        let end = data.len() + item_size;
        if let Descriptor::Unicode(..) = descriptor {
            let text = str::from_utf8(string).map_err(|_| misfit())?;
            data.extend(text.chars().flat_map(|character| u32::from(character).to_le_bytes()));
        } else {
            data.extend_from_slice(string);
        }
        // A final zero byte could not be told from the padding.
        if data.len() > end || string.ends_with(&[0]) {
            return Err(misfit());
        }
        data.resize(end, 0);
    }
    Ok(data)
}
