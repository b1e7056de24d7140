//! The stable codes of diagnostics.

use std::fmt;

/// Whether a model with a fault can still be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The model runs, but something in it deserves a look.
    Warning,
    /// No runtime can run the model, or only on an empty input.
    Error,
}

macro_rules! codes {
    ($($id:literal $name:ident: $meaning:literal,)*) => {
        /// The kind of a fault. Its id never changes, and is never given to another kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $name,)*
        }

        impl Code {
            /// Every code, in the order of the ids.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The stable id, such as `E0301`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            /// What the code means, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }
        }
    };
}

codes! {
    "E0101" UndefinedValue: "A value is read that nothing defines.",
    "E0102" DefinedTwice: "Two values of one graph have the same name.",
    "E0103" Cycle: "A node needs its own result.",
    "E0104" NotInOpset: "The op does not exist in the opset that the model imports.",
    "E0105" OperandCount: "A node has too many operands, or lacks a required one.",
    "E0106" ResultCount: "A node has too many results, or lacks a required one.",
    "E0107" MissingAttribute: "A required attribute is missing.",
    "E0108" UnknownAttribute: "The op has no such attribute, or it is given twice.",
    "E0109" AttributeType: "An attribute is of the wrong kind.",
    "E0110" AttributeValue: "An attribute has a value that the op does not allow.",
    "E0111" BodyInterface: "A body or function has other inputs or outputs than its node needs.",
    "E0112" MissingImport: "A node's domain is not among the model's imports.",
    "E0113" PastLimit: "The model goes past one of railgraph's limits, or a function calls itself.",
    "E0201" DtypeNotAllowed: "The op does not take or give this dtype.",
    "E0202" DtypeMismatch: "Two values that must have one dtype differ.",
    "E0203" WrongKind: "A tensor, sequence, optional or map stands where another of these is needed.",
    "E0204" DeclaredDtype: "A graph output is declared with another dtype than it has.",
    "E0205" Quantization: "Scales or zero points are not as the kernels require.",
    "E0301" Broadcast: "Two shapes do not broadcast.",
    "E0302" Rank: "An operand has the wrong number of axes.",
    "E0303" Axis: "An axis is out of range, or is named twice.",
    "E0304" DimMismatch: "Two dims that must agree differ.",
    "E0305" ElementCount: "Elements cannot be divided or rearranged as asked.",
    "E0306" IndexOutOfRange: "A constant index lies outside its axis.",
    "E0307" OperandValue: "A constant operand has a value that the op does not allow.",
    "E0308" NegativeSize: "A result would have a negative size, as when a window exceeds its input.",
    "E0309" DeclaredShape: "A graph output is declared with another rank or size than it has.",
    "W0401" UnknownOp: "railgraph has no rule for this op, and carries it through unchanged.",
    "W0402" UnknownOpset: "The model imports an opset outside the range that railgraph knows.",
    "W0403" StaleType: "The type that the file states for an inner value contradicts the inferred one.",
    "W0404" Unsorted: "A node stands before one whose result it reads.",
    "W0405" BendsSpecification: "The specification forbids this, but runtimes accept it.",
}

impl Code {
    /// The severity that the code has wherever its node is sure to run.
    pub fn severity(self) -> Severity {
        if self.id().starts_with('W') { Severity::Warning } else { Severity::Error }
    }

    /// Whether the fault is one of sizes, which shows only when its node runs.
    pub fn is_about_shapes(self) -> bool {
        self.id().starts_with("E03")
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}
