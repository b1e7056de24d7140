//! How many bytes each value takes.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Options, PlanError};
use crate::dim::{Dim, Symbol};
use crate::ir::{Module, Value};

const MAX_BYTES: u64 = 1 << 62;

/// The limit on each symbol of a model's inputs.
pub(super) struct Limits(FxHashMap<Symbol, i64>);

impl Limits {
    /// Fails unless every size of every input is a number, or has a limit.
    pub fn new(module: &Module, options: &Options) -> Result<Self, PlanError> {
        let (mut limits, mut used, mut unbound) = (FxHashMap::default(), Vec::new(), Vec::new());
        for input in module.main().inputs().filter(|input| input.ty().as_tensor().is_some()) {
            if input.rank().is_none() {
                unbound.push((format!("the shape of {:?}", input.name()), shape_flag(input)));
            }
            let symbols = input.shape().unwrap_or_default().iter().enumerate();
            for (axis, symbol) in symbols.filter_map(|(axis, dim)| Some((axis, dim.as_symbol()?))) {
                let place = format!("{}[{axis}]", input.name());
                let names_it = |name: &String| {
                    *name == place || matches!(symbol, Symbol::Named(own) if own == name)
                };
                used.extend(
                    options.max_dims.iter().map(|(name, _)| name).filter(|name| names_it(name)),
                );
                match (options.max_dims.iter().rfind(|(name, _)| names_it(name)), symbol) {
                    (Some((_, limit)), _) => {
                        limits.extend([(symbol.clone(), (*limit).min(MAX_BYTES) as i64)])
                    }
                    (None, Symbol::Named(name)) => unbound.push((
                        format!("{name:?}"),
                        format!("--dim {}", shell_word(&format!("{name}=SIZE"))),
                    )),
                    (None, Symbol::Fresh { .. }) => unbound.push((place, shape_flag(input))),
                }
            }
        }
        if let Some((name, _)) = options.max_dims.iter().find(|(name, _)| !used.contains(&name)) {
            return Err(PlanError::NoSuchDim { name: name.clone() });
        }
        if unbound.is_empty() {
            return Ok(Self(limits));
        }
        let (dims, flags): (Vec<_>, Vec<_>) = unbound.into_iter().unzip();
        Err(PlanError::Unbound {
            dims: dims.into_iter().unique().collect(),
            flags: flags.into_iter().unique().collect(),
        })
    }

    /// The most bytes that `value` takes. `None` if that depends on the data.
    pub fn bytes(&self, value: Value) -> Result<Option<u64>, PlanError> {
        let Some((dtype, shape)) =
            value.dtype().filter(|dtype| dtype.bits().is_some()).zip(value.shape())
        else {
            return Ok(None);
        };
        let too_large =
            || PlanError::TooLarge { name: value.name().to_owned(), ty: value.ty().to_string() };
        let mut count = Some(1u64);
        for dim in shape {
            let most = match dim
                .as_int()
                .or_else(|| dim.upper_bound(&|symbol| self.0.get(symbol).copied()))
            {
                Some(most) => most.max(0) as u64,
                None if dim.symbols().iter().all(|symbol| self.0.contains_key(symbol))
                    && !dim.is_unknown() =>
                {
                    return Err(too_large());
                }
                None => return Ok(None),
            };
            count = count.and_then(|count| count.checked_mul(most));
        }
        count
            .and_then(|count| dtype.byte_count(count))
            .filter(|&bytes| bytes < MAX_BYTES)
            .map(Some)
            .ok_or_else(too_large)
    }
}

fn shape_flag(input: Value) -> String {
    let size = |dim: &Dim| dim.as_int().map_or("SIZE".to_owned(), |size| size.to_string());
    let sizes =
        input.shape().map_or("SIZExSIZE...".to_owned(), |shape| shape.iter().map(size).join("x"));
    format!("--shape {}", shell_word(&format!("{}={sizes}", input.name())))
}

fn shell_word(text: &str) -> String {
    let is_plain =
        text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-=./:".contains(letter));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The bytes that the first `elements` of `value` take, if they end on a byte.
pub(super) fn byte_offset(value: Value, elements: usize) -> Option<u64> {
    let bits = u64::from(value.dtype()?.bits()?).checked_mul(elements as u64)?;
    bits.is_multiple_of(8).then_some(bits / 8)
}

/// Whether `result` can be written over `operand`, element by element.
pub(super) fn fits_over(result: Value, operand: Value) -> bool {
    let bits = |value: Value| value.dtype()?.bits();
    bits(result).zip(bits(operand)).is_some_and(|(new, old)| new <= old)
        && result.ty().has_count_of(operand.ty())
}
