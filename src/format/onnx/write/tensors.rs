//! Encoding dense and sparse tensors.

use super::{Writer, record};
use crate::attribute::Attributes;
use crate::dialect::onnx::code_of;
use crate::dtype::{ByteString, DataType};
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{EXTERNAL, SPARSE_PARTS, key, sparse_tensor, tensor};
use crate::tensor::Tensor;

impl Writer<'_> {
    /// Writes a tensor under `name`, or else under the name in its `extras`.
    pub(super) fn tensor(
        &mut self,
        field: u32,
        name: Option<&str>,
        tensor: &Tensor,
        extras: &Attributes,
    ) -> Result<()> {
        let message = self.out.open(field);
        self.tensor_fields(name.or_else(|| extras.read(key::NAME)).unwrap_or(""), tensor, extras)?;
        self.out.close(message);
        Ok(())
    }

    pub(super) fn tensor_fields(
        &mut self,
        name: &str,
        contents: &Tensor,
        extras: &Attributes,
    ) -> Result<()> {
        contents.shape().iter().for_each(|&size| self.out.int(tensor::DIMS, size as i64));
        self.out.int(tensor::DATA_TYPE, code_of(contents.dtype()));
        self.out.optional_text(tensor::NAME, name);
        let placed = self
            .data
            .as_mut()
            .and_then(|data| Some((data.place(contents)?, data.name().to_owned())));
        if let Some((offset, location)) = placed {
            let (offset, length) = (offset.to_string(), contents.byte_len().to_string());
            for (key, value) in [("location", location), ("offset", offset), ("length", length)] {
                self.property(tensor::EXTERNAL_DATA, key.as_bytes(), value.as_bytes());
            }
            self.out.int(tensor::DATA_LOCATION, EXTERNAL);
        } else if contents.dtype() == DataType::STRING {
            let strings = contents.view::<ByteString>()?;
            strings.iter().for_each(|string| self.out.bytes(tensor::STRING_DATA, string));
        } else {
            self.out.data(tensor::RAW_DATA, contents)?;
        }
        self.extras(tensor::EXTRAS, extras);
        Ok(())
    }

    pub(super) fn sparse_tensor(
        &mut self,
        field: u32,
        name: Option<&str>,
        sparse: &Attributes,
    ) -> Result<()> {
        let dims: &[i64] = sparse.read(key::DIMS).ok_or_else(|| {
            FormatError::unsupported("the only record that ONNX holds is a sparse tensor")
        })?;
        // The `onnx` package does not load external data for sparse tensors.
        let data = self.data.take();
        let message = self.out.open(field);
        for (number, part, extras) in SPARSE_PARTS {
            if let Some(tensor) = sparse.read(part) {
                let name = name.filter(|_| number == sparse_tensor::VALUES);
                self.tensor(number, name, tensor, record(sparse, extras))?;
            }
        }
        dims.iter().for_each(|&size| self.out.int(sparse_tensor::DIMS, size));
        self.extras(&[], sparse);
        self.out.close(message);
        self.data = data;
        Ok(())
    }
}
