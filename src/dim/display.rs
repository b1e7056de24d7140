//! Dims as Python expressions, in the form that a person would write.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Atom, Dim, Symbol, Term};

impl Display for Dim {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.as_int() {
            Some(value) => Display::fmt(&value, f),
            None if self.is_unknown() => f.write_str("?"),
            None => write!(f, "{}", Sum::readable(self)),
        }
    }
}

/// As `Display`, but it tells fresh symbols apart from each other and from the unknown dim.
impl Debug for Dim {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{self}")?;
        for symbol in self.symbols() {
            if let Symbol::Fresh { owner, axis } = symbol {
                write!(f, " #{owner}.{axis}")?;
            }
        }
        Ok(())
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Symbol::Named(name) if is_identifier(name) => f.write_str(name),
            Symbol::Named(name) => write!(f, "{:?}", name.as_str()),
            Symbol::Fresh { .. } => f.write_str("?"),
        }
    }
}

impl Display for Atom {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let function = match self {
            Atom::Symbol(symbol) => return Display::fmt(symbol, f),
            Atom::FloorDiv([a, b]) => return write!(f, "{} // {}", Operand(a), Operand(b)),
            Atom::Modulo([a, b]) => return write!(f, "{} % {}", Operand(a), Operand(b)),
            Atom::TruncDiv(_) => "trunc_div",
            Atom::Min(_) => "min",
            Atom::Max(_) => "max",
            Atom::Broadcast(_) => "broadcast",
        };
        write!(f, "{function}(")?;
        for (index, argument) in self.arguments().iter().enumerate() {
            write!(f, "{}{argument}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str(")")
    }
}

/// One side of `//` or `%`, in parentheses unless it is a name, a call or an integer.
struct Operand<'a>(&'a Dim);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Operand(dim) = self;
        if dim.as_usize().is_some() || dim.as_atom().is_some_and(|atom| !is_infix(atom)) {
            write!(f, "{dim}")
        } else {
            write!(f, "({dim})")
        }
    }
}

/// A sum that need not be canonical.
struct Sum {
    terms: Vec<Term>,
    constant: i64,
}

impl Sum {
    fn readable(dim: &Dim) -> Sum {
        let mut rest = dim.clone();
        let mut remainders = Vec::new();
        while let Some((remainder, others)) = split_remainder(&rest) {
            remainders.push(remainder);
            rest = others;
        }
        let mut sum =
            Sum { terms: [rest.terms(), &remainders].concat(), constant: rest.constant_term() };
        sum.move_constant_into_quotient();
        sum.terms.sort_by_key(|term| term.coefficient < 0);
        sum
    }

    /// `(h + 1) // 2 - 1` reads better as `(h - 1) // 2`.
    fn move_constant_into_quotient(&mut self) {
        if let [term] = self.terms.as_mut_slice()
            && term.coefficient == 1
            && let Some((_, dividend, divisor)) = term.as_quotient()
            && dividend.constant_term() != 0
            && let moved = dividend.add_scaled(&self.constant.into(), divisor)
            && !moved.is_unknown()
        {
            *term = Term::new(1, Atom::FloorDiv([moved, divisor.into()]));
            self.constant = 0;
        }
    }
}

impl Display for Sum {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let constant_leads = self.constant > 0 && self.terms.iter().all(|it| it.coefficient < 0);
        if constant_leads {
            write!(f, "{}", self.constant)?;
        }
        for (index, term) in self.terms.iter().enumerate() {
            write_term(f, term, index == 0 && !constant_leads)?;
        }
        match self.constant {
            ..=-1 => write!(f, " - {}", self.constant.unsigned_abs()),
            1.. if !constant_leads => write!(f, " + {}", self.constant),
            _ => Ok(()),
        }
    }
}

fn write_term(f: &mut Formatter, term: &Term, is_first: bool) -> fmt::Result {
    let sign = match (is_first, term.coefficient < 0) {
        (true, false) => "",
        (true, true) => "-",
        (false, false) => " + ",
        (false, true) => " - ",
    };
    f.write_str(sign)?;
    let magnitude = term.coefficient.unsigned_abs();
    if magnitude != 1 {
        write!(f, "{magnitude}*")?;
    }
    // A unary minus binds tighter than `//`, and `*` just as tight.
    let stands_alone = magnitude == 1 && term.factors.len() == 1 && sign != "-";
    for (index, atom) in term.factors.iter().enumerate() {
        let separator = if index == 0 { "" } else { "*" };
        if is_infix(atom) && !stands_alone {
            write!(f, "{separator}({atom})")?;
        } else {
            write!(f, "{separator}{atom}")?;
        }
    }
    Ok(())
}

/// Finds `k*x - k*c*(x // c)` in a sum, and gives it as `k*(x % c)` beside the other terms.
fn split_remainder(sum: &Dim) -> Option<(Term, Dim)> {
    let mut quotients = sum.terms().iter().filter_map(Term::as_quotient);
    quotients.find_map(|(term, dividend, divisor)| {
        let scale = (term.coefficient % divisor == 0).then(|| -(term.coefficient / divisor))?;
        let others = sum.without_term(term).add_scaled(dividend, -scale);
        let all_cancel = others.terms().len() + dividend.terms().len() + 1 == sum.terms().len();
        let remainder = Atom::Modulo([dividend.clone(), divisor.into()]);
        (all_cancel && !others.is_unknown()).then(|| (Term::new(scale, remainder), others))
    })
}

fn is_infix(atom: &Atom) -> bool {
    matches!(atom, Atom::FloorDiv(_) | Atom::Modulo(_))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
