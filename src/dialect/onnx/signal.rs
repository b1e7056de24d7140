//! Spectra, windows and filter banks.

use super::classes::{ALL_FLOATS, BFLOAT, INDICES, NUMBERS, dtype_attribute};
use super::code_of;
use crate::diag::Fault;
use crate::dtype::DataType::{self, FLOAT32};
use crate::op::{Decode, Dialect, Entry, Param};
use crate::ops::{CosineWindow, Dft, MelWeights, Stft};

const HANN: [f64; 3] = [0.5, 0.5, 0.0];
const BLACKMAN: [f64; 3] = [0.42, 0.5, 0.08];
const HAMMING_BEFORE_29: [f64; 3] = [25.0 / 46.0, 21.0 / 46.0, 0.0];

pub(super) fn add(ops: &mut Dialect) {
    add_transforms(ops);
    add_windows(ops);

    let ports = "num_mel_bins: I, dft_length: I, sample_rate: I, lower_edge_hertz: F, \
                 upper_edge_hertz: F -> output: T";
    ops.add("MelWeightMatrix", 17.., ports)
        .with(table)
        .types("F", ALL_FLOATS)
        .decode(|node| Ok(MelWeights { dtype: table_dtype(node)? }));
}

fn add_transforms(ops: &mut Dialect) {
    fn transform(entry: Entry<'_>) -> Entry<'_> {
        entry.types("T", ALL_FLOATS).types("I", INDICES)
    }
    let decode = |node: &Decode| {
        let (inverse, onesided) = (node.get("inverse")?, node.get("onesided")?);
        Ok(Dft { axis: node.param("axis", 2), inverse, onesided })
    };
    ops.add("DFT", 17..20, "input: T, dft_length?: I -> output: T")
        .with(transform)
        .default("axis", 1)
        .default("inverse", 0)
        .default("onesided", 0)
        .decode(decode);
    ops.add("DFT", 20.., "input: T, dft_length?: I, axis?: s64 -> output: T")
        .with(transform)
        .default("inverse", 0)
        .default("onesided", 0)
        .decode(decode);
    ops.emits(|op: &Dft, cx| {
        let node = cx.node_with_first("DFT", 2).with_unless("inverse", op.inverse, false);
        let node = node.with_unless("onesided", op.onesided, false);
        match &op.axis {
            axis if cx.version >= 20 => Some(node.operand(axis)),
            Param::Absent => Some(node.with("axis", -2)),
            axis => Some(node.with("axis", cx.scalar_dim(axis).ok()?.as_int()?)),
        }
    });

    ops.add("STFT", 17.., "signal: T, frame_step: I, window?: T, frame_length?: I -> output: T")
        .with(transform)
        .default("onesided", 1)
        .decode(|node| Ok(Stft { onesided: node.get("onesided")? }));
}

fn add_windows(ops: &mut Dialect) {
    let fixed = [
        ("HannWindow", 17..=29, HANN),
        ("BlackmanWindow", 17..=29, BLACKMAN),
        ("HammingWindow", 17..=28, HAMMING_BEFORE_29),
    ];
    for (name, versions, coefficients) in fixed.clone() {
        ops.add(name, versions, "size: I -> output: T")
            .with(table)
            .default("periodic", 1)
            .decode(move |node| decode_window(node, coefficients));
    }
    ops.add("HammingWindow", 29.., "size: I -> output: T")
        .with(table)
        .default("periodic", 1)
        .default("alpha", 0.54)
        .default("beta", 0.46)
        .decode(|node| {
            decode_window(node, [node.get::<f32>("alpha")?, node.get("beta")?, 0.0].map(f64::from))
        });
    ops.emits(move |op: &CosineWindow, cx| {
        let named = fixed.iter().find(|(_, versions, coefficients)| {
            versions.contains(&cx.version) && *coefficients == op.coefficients
        });
        let node = match (named, op.coefficients) {
            (Some((name, ..)), _) => cx.node(name),
            (None, [alpha, beta, 0.0]) => {
                cx.node("HammingWindow").with("alpha", alpha as f32).with("beta", beta as f32)
            }
            (None, _) => return None,
        };
        Some(node.with("periodic", op.periodic).with("output_datatype", code_of(op.dtype)))
    });
}

fn table(entry: Entry<'_>) -> Entry<'_> {
    entry.types("I", INDICES).types("T", NUMBERS | BFLOAT).default("output_datatype", 1)
}

fn table_dtype(node: &Decode) -> Result<DataType, Fault> {
    Ok(dtype_attribute(node, "output_datatype")?.unwrap_or(FLOAT32))
}

fn decode_window(node: &Decode, coefficients: [f64; 3]) -> Result<CosineWindow, Fault> {
    Ok(CosineWindow { coefficients, periodic: node.get("periodic")?, dtype: table_dtype(node)? })
}
