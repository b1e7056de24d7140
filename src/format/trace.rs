//! A trace as a NumPy array of records.

use std::io::Write;
use std::iter::repeat;

use super::numpy::{Descriptor, NumpyError, NumpyScalar, Record, write_records};
use crate::dtype::ByteString;
use crate::interp::{Trace, TraceRecord};
use crate::tensor::Tensor;

/// Writes an `.npy` file with one record for each run of a node. `docs/running.md` lists the fields.
pub fn write(trace: &Trace, output: impl Write) -> Result<(), NumpyError> {
    let records = trace.records();
    let ops: Vec<String> = records.iter().map(|record| record.op.to_string()).collect();
    let op_width = ops.iter().map(String::len).fold(1, usize::max);
    let rank = records.iter().map(|record| record.shape.len()).fold(1, usize::max);
    let layout = Record::new()
        .field("thread", i64::DESCRIPTOR)
        .field("start", u64::DESCRIPTOR)
        .field("end", u64::DESCRIPTOR)
        .field("cycles", u64::DESCRIPTOR)
        .field("op", Descriptor::Bytes(op_width))
        .array("shape", i64::DESCRIPTOR, [rank]);

    let column = |field: fn(&TraceRecord) -> u64| {
        Tensor::vector(records.iter().map(field).collect::<Vec<_>>())
    };
    let shapes = records.iter().flat_map(|record| {
        record.shape.iter().map(|&size| size as i64).chain(repeat(-1)).take(rank)
    });
    let columns = [
        Tensor::vector(vec![0i64; records.len()]),
        column(|record| record.start),
        column(|record| record.end),
        column(|record| record.cycles),
        Tensor::vector(ops.into_iter().map(ByteString::from).collect::<Vec<_>>()),
        Tensor::new([records.len(), rank], shapes.collect::<Vec<_>>())?,
    ];
    write_records(output, &layout, &columns)
}
