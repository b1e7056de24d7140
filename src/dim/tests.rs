//! Each simplification, proof and printed form, by example.

use super::*;

fn names<const N: usize>(names: [&str; N]) -> [Dim; N] {
    names.map(Dim::named)
}

fn int(value: i64) -> Dim {
    value.into()
}

fn div(dividend: Dim, divisor: i64) -> Dim {
    dividend.floor_div(&int(divisor))
}

fn rem(dividend: Dim, divisor: i64) -> Dim {
    dividend.modulo(&int(divisor))
}

fn broadcast(left: &Dim, right: &Dim) -> Dim {
    left.broadcast(right).unwrap()
}

#[track_caller]
fn reads(dim: Dim, text: &str) {
    assert_eq!(dim.to_string(), text);
}

#[test]
fn integers_round_as_python_does() {
    let all = |a, b| {
        [Dim::floor_div, Dim::ceil_div, Dim::trunc_div, Dim::modulo].map(|op| op(&int(a), &int(b)))
    };
    assert_eq!(all(7, 2), [3, 4, 3, 1]);
    assert_eq!(all(-7, 2), [-4, -3, -3, 1]);
    assert_eq!(all(7, -2), [-4, -3, -3, -1]);
    assert_eq!(all(-7, -2), [3, 4, 3, -1]);
    assert_eq!(all(i64::MAX, -2), [-(1 << 62), 1 - (1 << 62), 1 - (1 << 62), -1]);
    assert_eq!(all(7, 0), [Dim::UNKNOWN; 4]);
}

#[test]
fn overflow_and_growth_give_unknown() {
    let n = Dim::named("n");
    assert!((int(i64::MAX) + 1).is_unknown());
    assert!((-int(i64::MIN)).is_unknown());
    assert!(div(int(i64::MIN), -1).is_unknown());
    assert!((&n * i64::MAX * 2).is_unknown());
    assert!(Dim::from(usize::MAX).is_unknown());
    assert!((0..200).map(|axis| Dim::fresh(0, axis)).sum::<Dim>().is_unknown());
    assert!((0..64).fold(n, |power, _| &power * &power).is_unknown());
}

#[test]
fn unknown_absorbs_everything_and_proves_nothing() {
    let operations: [fn(&Dim, &Dim) -> Dim; 9] = [
        |a, b| a + b,
        |a, b| a - b,
        |a, b| a * b,
        Dim::floor_div,
        Dim::ceil_div,
        Dim::trunc_div,
        Dim::modulo,
        Dim::minimum,
        broadcast,
    ];
    for other in [int(0), int(1), int(-4), int(i64::MAX), Dim::named("n") + 1, Dim::UNKNOWN] {
        for (left, right) in [(&other, &Dim::UNKNOWN), (&Dim::UNKNOWN, &other)] {
            assert!(operations.iter().all(|op| op(left, right).is_unknown()), "{left}, {right}");
            assert_eq!([left.prove_eq(right), left.prove_le(right)], [Proof::Unknown; 2]);
            assert!(!left.differs_unless_empty(right));
        }
    }
    assert_eq!(Dim::UNKNOWN.bounds(), (None, None));
}

#[test]
fn polynomials_are_canonical() {
    let [a, b] = names(["a", "b"]);
    assert_eq!((&a + &b) * (&a - &b), &a * &a - &b * &b);
    assert_eq!(&a + &b - &a, b);
    assert_eq!(&a * 2 + 3 - &a - &a, 3);
    assert_eq!([&a, &b, &int(2)].into_iter().product::<Dim>(), &b * 2 * &a);
}

#[test]
fn exact_division_leaves_no_remainder() {
    let [batch, seq, past] = names(["batch", "seq", "past"]);
    let total = &seq + &past;
    let elements = &batch * &total * 768;
    assert_eq!(elements.exact_div(&(&batch * 64)), Some(&total * 12));
    assert_eq!(elements.exact_div(&total), Some(&batch * 768));
    assert_eq!((&seq * &seq - 1).exact_div(&(&seq + 1)), Some(&seq - 1));
    assert_eq!(int(0).exact_div(&seq), Some(int(0)));
    for divisor in [seq, int(5), int(0)] {
        assert_eq!(elements.exact_div(&divisor), None);
    }
}

#[test]
fn floor_division_sheds_multiples_and_common_factors() {
    let [a, b] = names(["a", "b"]);
    assert_eq!(div(&a * 2 + &b * 4 + 3, 2), &a + &b * 2 + 1);
    assert_eq!(div(&a * 2 + 3, 4), div(&a + 1, 2));
    assert_eq!(div(-&a, 3), -a.ceil_div(&int(3)));
    assert_eq!(div(a.minimum(&int(3)), 4), 0);
    reads((&a * 768).floor_div(&(&b * 64)), "(12*a) // b");
}

#[test]
fn strided_convolutions_stay_one_division() {
    let h = Dim::named("h");
    assert_eq!(div(div(h.clone(), 2) + 1, 2), div(&h + 2, 4));
    reads((0..5).fold(h.clone(), |size, _| div(size - 1, 2) + 1), "(h + 31) // 32");
    reads((0..2).fold(h, |size, _| div(size - 3, 2) + 1), "(h - 3) // 4");
}

#[test]
fn a_symbol_cancels_only_if_it_is_positive() {
    let [a, b] = names(["a", "b"]);
    reads((&a * &b).floor_div(&a), "(a*b) // a");
    let positive = &a + 1;
    for divide in [Dim::floor_div, Dim::ceil_div, Dim::trunc_div] {
        assert_eq!(divide(&(&positive * &b), &positive), b);
    }
    assert_eq!((&positive * &b).modulo(&positive), 0);
    assert_eq!(a.floor_div(&positive), 0);
    assert_eq!(a.modulo(&positive), a);
}

#[test]
fn remainders_cancel_against_quotients() {
    let h = Dim::named("h");
    let remainder = rem(h.clone(), 7);
    assert_eq!(&h - div(h.clone(), 7) * 7, remainder);
    assert_eq!(rem(&h * 14 + 9, 7), 2);
    assert_eq!(rem(remainder.clone(), 7), remainder);
    assert_eq!(rem(remainder.clone(), 9), remainder);
    assert_eq!(remainder.bounds(), (Some(0), Some(6)));
    let padded_to_windows = &h + rem(int(7) - remainder, 7);
    reads(padded_to_windows, "7*((h + 6) // 7)");
}

#[test]
fn truncation_is_flooring_once_the_sign_is_known() {
    let n = Dim::named("n");
    assert_eq!(n.trunc_div(&int(2)), div(n.clone(), 2));
    assert_eq!((-&n).trunc_div(&int(2)), -div(n.clone(), 2));
    assert_eq!((&n * 2 - 4).trunc_div(&int(-2)), int(2) - &n);
    reads((&n - 3).trunc_div(&int(2)), "trunc_div(n - 3, 2)");
}

#[test]
fn proofs_decide_extremes() {
    let [past, seq, n] = names(["past", "seq", "n"]);
    let clipped = n.minimum(&int(512));
    assert_eq!((&past + &seq).minimum(&seq), seq);
    assert_eq!(Dim::ZERO.maximum(&clipped), clipped);
    assert_eq!(div(n.clone(), 2).minimum(&n), div(n.clone(), 2));
    assert_eq!(n.minimum(&int(i64::MAX)), n);
    assert_eq!((&n * &seq).minimum(&int(i64::MAX)), &n * &seq);
    assert_eq!((&n + i64::MIN).maximum(&int(-1)), -1);
    assert_eq!(n.maximum(&seq).minimum(&n), n);
    assert_eq!(clipped.minimum(&int(64)), n.minimum(&int(64)));
    reads(clipped.minimum(&seq.minimum(&n)), "min(n, seq, 512)");
    reads((clipped + 1).minimum(&seq), "min(seq, n + 1, 513)");
}

#[test]
fn slices_of_an_axis_are_short_and_add_up() {
    let n = Dim::named("n");
    let head = n.minimum(&Dim::ONE);
    let tail = &n - &head;
    assert_eq!(tail, (&n - 1).maximum(&Dim::ZERO));
    assert_eq!(&head + &tail, n);
    reads(&n - (&n - 512).maximum(&Dim::ZERO), "min(n, 512)");

    let (even, odd) = (n.ceil_div(&int(2)), tail.ceil_div(&int(2)));
    assert_eq!(odd, div(n.clone(), 2));
    assert_eq!(&n - &odd, even);
    assert_eq!(even + odd, n);
}

#[test]
fn broadcast_is_neither_equality_nor_max() {
    let [a, b, c] = names(["a", "b", "c"]);
    assert_eq!(int(0).broadcast(&int(1)), Some(int(0)));
    assert_eq!(int(2).broadcast(&int(3)), None);
    assert_eq!(broadcast(&Dim::ONE, &a), a);
    assert_eq!(broadcast(&a, &a), a);
    assert_eq!(broadcast(&a, &int(0)), 0);
    let both = broadcast(&b, &a);
    assert_eq!(broadcast(&both, &a), both);
    reads(broadcast(&c, &both), "broadcast(a, b, c)");
    reads(broadcast(&(&a + &b), &b), "broadcast(b, a + b)");
}

#[test]
fn broadcast_drops_a_size_that_cannot_stretch_the_other() {
    let [a, b] = names(["a", "b"]);
    for size in [a.clone(), &a + &b, &a * &b, div(&a + 1, 2)] {
        assert_eq!(broadcast(&size.minimum(&int(512)), &size), size);
    }
    assert_eq!(broadcast(&(&a * &b), &a), &a * &b);
    assert_eq!(broadcast(&(&a + 2), &b), &a + 2);
    let upsampled = div(&a + 1, 2) * 2;
    assert_eq!(broadcast(&upsampled, &b), upsampled);
}

#[test]
fn comparisons_see_through_atoms() {
    let [a, b] = names(["a", "b"]);
    let (least, greatest) = (a.minimum(&b), a.maximum(&b));
    assert!(least.prove_le(&a).holds());
    assert!(greatest.prove_lt(&a).fails());
    assert!(least.prove_lt(&(greatest + 1)).holds());
    assert!((&b * div(a.clone(), 2)).prove_le(&(&a * &b)).holds());
    assert!(div(&a + 3, 4).prove_le(&div(&a + 1, 2)).holds());
    assert!(div(&a * 4, 3).prove_eq(&(&a + div(a.clone(), 3))).holds());
    assert!((&a * 2).prove_eq(&(&b * 2 + 1)).fails());
    assert!((&a + 1).prove_eq(&a).fails());
    assert_eq!(a.prove_eq(&b), Proof::Unknown);
    assert_eq!(div(a.clone(), 2).prove_lt(&a), Proof::Unknown);
}

#[test]
fn some_claims_fail_only_on_empty_tensors() {
    let [a, b] = names(["a", "b"]);
    assert_eq!((&a * 2).prove_eq(&(&a * 3)), Proof::Unknown);
    assert!((&a * 2).differs_unless_empty(&(&a * 3)));
    assert!((&a + &b).differs_unless_empty(&b));
    assert!(!(&a * &b).differs_unless_empty(&b));
    assert!((&a * &b).is_positive_unless_empty());
    assert!(div(&a + 1, 2).is_positive_unless_empty());
    assert!(!div(a, 2).is_positive_unless_empty());
}

#[test]
fn bounds_are_tight() {
    let [n, free] = names(["n", "free"]);
    assert_eq!((&n - 1).bounds(), (Some(-1), None));
    assert_eq!(n.minimum(&int(8)).bounds(), (Some(0), Some(8)));
    let limit = |symbol: &Symbol| (Some(symbol) == n.as_symbol()).then_some(10);
    assert_eq!((&n * &n * 4).upper_bound(&limit), Some(400));
    assert_eq!((&n - div(n.clone(), 3)).upper_bound(&limit), Some(7));
    assert_eq!((div(&n + 3, 4) * 4).upper_bound(&limit), Some(12));
    assert_eq!(free.minimum(&n).upper_bound(&limit), Some(10));
    assert_eq!(div(free, 2).upper_bound(&limit), None);
    assert_eq!((&n * i64::MAX).upper_bound(&limit), None);
}

#[test]
fn symbols_are_listed_and_replaced() {
    let (n, fresh) = (Dim::named("n"), Dim::fresh(3, 1));
    let dim = div(&n + 1, 2) * fresh.minimum(&n);
    assert_eq!(dim.symbols(), [n.as_symbol().unwrap(), fresh.as_symbol().unwrap()]);
    assert!(dim.has_fresh() && !n.has_fresh());
    let replace_fresh = |symbol: &Symbol| matches!(symbol, Symbol::Fresh { .. }).then(|| &n + 1);
    assert_eq!(dim.substitute(&replace_fresh), div(&n + 1, 2) * &n);
    assert_eq!(dim.substitute(&|_| Some(int(5))), 15);
}

#[test]
fn display_follows_python_precedence() {
    let [a, b] = names(["a", "b"]);
    let half = div(a.clone(), 2);
    reads(&b + &a, "a + b");
    reads(&a * 2 - 1, "2*a - 1");
    reads(&b - &a, "b - a");
    reads(int(5) - &a, "5 - a");
    reads(-&half, "-(a // 2)");
    reads(&half * &b, "b*(a // 2)");
    reads(&b - &half, "b - a // 2");
    reads(half + 1, "a // 2 + 1");
    reads(a.floor_div(&(&b * 2)), "a // (2*b)");
    reads(rem(a.clone(), 4), "a % 4");
    reads(rem(&a + 1, 4) * 2 + &b, "b + 2*((a + 1) % 4)");
    reads((&a + 1).modulo(&b), "(a + 1) % b");
    reads(a.maximum(&b) + i64::MIN, "max(a, b) - 9223372036854775808");
}

#[test]
fn odd_names_are_quoted() {
    reads(Dim::named("past + 1") * 2, r#"2*"past + 1""#);
    reads(Dim::named("2d \"x\"\n"), r#""2d \"x\"\n""#);
    reads(Dim::named(""), r#""""#);
    reads(Dim::fresh(1, 2), "?");
    reads(Dim::UNKNOWN, "?");
}
