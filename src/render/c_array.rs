//! A model's file as a C array, for firmware that has no file system.

use std::io::{self, Write};

use itertools::Itertools;

const BYTES_PER_LINE: usize = 16;
/// How every file from [`write()`] begins.
pub const BANNER: &str = "/* A model, written by railgraph. */\n";

/// Writes a source file, valid as C11 and as C++11, that defines `model_data` and `model_data_len`.
/// The array is aligned as kernels need, since they read weights where they lie.
pub fn write(bytes: &[u8], output: &mut dyn Write) -> io::Result<()> {
    output.write_all(BANNER.as_bytes())?;
    output.write_all(
        b"#include <stdalign.h>
#include <stddef.h>

#ifdef __cplusplus
extern \"C\" {
#endif
extern const unsigned char model_data[];
extern const size_t model_data_len;
#ifdef __cplusplus
}
#endif

alignas(16) const unsigned char model_data[] = {
",
    )?;
    for line in bytes.chunks(BYTES_PER_LINE) {
        writeln!(
            output,
            "  {},",
            line.iter().format_with(", ", |byte, put| put(&format_args!("{byte:#04x}")))
        )?;
    }
    writeln!(output, "}};\nconst size_t model_data_len = sizeof model_data;")
}
