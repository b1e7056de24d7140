//! The one table behind the enum, the marker types, the sizes and the dispatch.

/// Calls a macro with some leading tokens, then a row per data type:
/// variant, scalar, bits, kind, short name and NumPy name.
#[doc(hidden)]
#[macro_export]
macro_rules! with_data_types {
    ($($callback:ident)::+, $leading:tt) => {
        $($callback)::+! { $leading
            S2:             Int2,         Some(2),   Signed,                         "s2",         "int2";
            S4:             Int4,         Some(4),   Signed,                         "s4",         "int4";
            S8:             i8,           Some(8),   Signed,                         "s8",         "int8";
            S16:            i16,          Some(16),  Signed,                         "s16",        "int16";
            S32:            i32,          Some(32),  Signed,                         "s32",        "int32";
            S64:            i64,          Some(64),  Signed,                         "s64",        "int64";
            U2:             Uint2,        Some(2),   Unsigned,                       "u2",         "uint2";
            U4:             Uint4,        Some(4),   Unsigned,                       "u4",         "uint4";
            U8:             u8,           Some(8),   Unsigned,                       "u8",         "uint8";
            U16:            u16,          Some(16),  Unsigned,                       "u16",        "uint16";
            U32:            u32,          Some(32),  Unsigned,                       "u32",        "uint32";
            U64:            u64,          Some(64),  Unsigned,                       "u64",        "uint64";
            FLOAT16:        f16,          Some(16),  Float(FloatFormat::HALF),       "f16",        "float16";
            BFLOAT16:       bf16,         Some(16),  Float(FloatFormat::BRAIN),      "bf16",       "bfloat16";
            FLOAT32:        f32,          Some(32),  Float(FloatFormat::SINGLE),     "f32",        "float32";
            FLOAT64:        f64,          Some(64),  Float(FloatFormat::DOUBLE),     "f64",        "float64";
            FLOAT8E4M3FN:   F8E4M3Fn,     Some(8),   Float(FloatFormat::E4M3FN),     "f8e4m3fn",   "float8_e4m3fn";
            FLOAT8E4M3FNUZ: F8E4M3Fnuz,   Some(8),   Float(FloatFormat::E4M3FNUZ),   "f8e4m3fnuz", "float8_e4m3fnuz";
            FLOAT8E5M2:     F8E5M2,       Some(8),   Float(FloatFormat::E5M2),       "f8e5m2",     "float8_e5m2";
            FLOAT8E5M2FNUZ: F8E5M2Fnuz,   Some(8),   Float(FloatFormat::E5M2FNUZ),   "f8e5m2fnuz", "float8_e5m2fnuz";
            FLOAT8E8M0:     F8E8M0,       Some(8),   Float(FloatFormat::E8M0),       "f8e8m0",     "float8_e8m0fnu";
            FLOAT4E2M1:     F4E2M1,       Some(4),   Float(FloatFormat::E2M1),       "f4e2m1",     "float4_e2m1fn";
            FLOAT6E2M3:     F6E2M3,       Some(6),   Float(FloatFormat::E2M3),       "f6e2m3",     "float6_e2m3fn";
            FLOAT6E3M2:     F6E3M2,       Some(6),   Float(FloatFormat::E3M2),       "f6e3m2",     "float6_e3m2fn";
            COMPLEX64:      Complex<f32>, Some(64),  Complex(FloatFormat::SINGLE),   "c64",        "complex64";
            COMPLEX128:     Complex<f64>, Some(128), Complex(FloatFormat::DOUBLE),   "c128",       "complex128";
            BOOL:           bool,         Some(8),   Bool,                           "bool",       "bool";
            STRING:         ByteString,   None,      String,                         "string",     "string";
        }
    };
}
