//! Recognising files that people commonly take for a model.

use super::Format;
use crate::tensor::DataFile;

/// What `file` is, if its first bytes show that it is no model in the `expected` format.
pub(super) fn recognise(file: &DataFile, expected: Format) -> Option<String> {
    let head = file.read(0..file.len().min(256)).ok()?;
    if let Some(actual) = format_of(&head).filter(|&actual| actual != expected) {
        let ending = actual.extension();
        return Some(format!("this is a {actual} model; give it the ending .{ending}"));
    }
    other_content(&head).map(str::to_owned)
}

fn format_of(head: &[u8]) -> Option<Format> {
    match head.get(4..8)? {
        b"TFL3" => Some(Format::Tflite),
        b"CIR0" => Some(Format::Circle),
        _ => head.starts_with(b"rail ").then_some(Format::Rail),
    }
}

fn other_content(head: &[u8]) -> Option<&'static str> {
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let text = text.to_ascii_lowercase();
    let holds = |part: &[u8]| head.windows(part.len()).any(|window| window == part);
    Some(match head {
        [] => "the file is empty",
        _ if text.starts_with(b"version https://git-lfs") => {
            "this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
        }
        _ if text.starts_with(b"<!doctype") || text.starts_with(b"<html") => {
            "this is a saved web page (HTML); download the raw file instead"
        }
        [b'P', b'K', 3, 4, ..] if !holds(b".pkl") => "this is a ZIP archive; unpack it first",
        [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, ..] => {
            "this is a PyTorch checkpoint or another pickle; export it with `torch.onnx.export`"
        }
        [0x1f, 0x8b, ..] => "this is a gzip archive; unpack it first",
        [0x89, b'H', b'D', b'F', ..] => "this is an HDF5 file, as Keras writes; export it first",
        [b'G', b'G', b'U', b'F', ..] => "this is a GGUF file, which holds weights and no graph",
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => {
            "this is a safetensors file, which holds weights and no graph"
        }
        _ => return None,
    })
}
