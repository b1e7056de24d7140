//! A dialect from outside the crate. Its one op sums a tensor over ranks, which run as threads.

use std::error::Error;
use std::ops::AddAssign;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use railgraph::compile::{Options, compile};
use railgraph::dtype::{DataTypeSet, Scalar};
use railgraph::interp::{InterpError, Interpreter, Named};
use railgraph::op::{Dialect, Effect, Infer, Inferred, Memory, Op, Ran, Run, RunError, Typed};
use railgraph::plan::Plan;
use railgraph::prelude::*;
use railgraph::region::{Region, expect, expect_is_broadcast};
use railgraph::{dialect, dispatch_float, text};

/// Leaves every rank with the sum of all their operands.
#[derive(Debug, PartialEq)]
struct SumAllReduce;

impl Op for SumAllReduce {
    /// The result starts with the operand's dtype, which the signature has checked.
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let rank: &Rank = cx.context()?;
        expect_is_broadcast(&rank.region)?;
        let parts = rank.exchange(cx.tensor(0)?)?;
        dispatch_float!(parts[0].dtype(), T => cx.set_elements(0, sum::<T>(&parts)?))?
    }

    /// Every rank must make the same calls in the same order, or they wait for one another forever.
    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    /// The total takes the operand's bytes, unless a later node still needs what they hold.
    fn memory(&self, _node: &Typed) -> Memory {
        Memory::OverwritesFirst
    }
}

/// Adds in the order of the ranks, so that all of them round alike.
fn sum<T: Scalar + Copy + AddAssign>(parts: &[Tensor]) -> Result<Vec<T>, RunError> {
    let mut total = parts[0].view::<T>()?.into_owned();
    for part in &parts[1..] {
        expect(part.shape() == parts[0].shape(), "the ranks hold different shapes")?;
        total.iter_mut().zip(&*part.view::<T>()?).for_each(|(total, &term)| *total += term);
    }
    Ok(total)
}

fn collectives() -> Dialect {
    let floats = DataTypeSet::of(&[DataType::FLOAT16, DataType::FLOAT32, DataType::FLOAT64]);
    let mut ops = Dialect::new("collective", 1..=1);
    ops.add("SumAllReduce", .., "input: T -> total: T").types("T", floats).op(SumAllReduce);
    ops
}

/// One worker: the part of the tensor that it holds, and a line to and from each rank.
struct Rank {
    region: Region,
    outboxes: Vec<Sender<Tensor>>,
    inboxes: Vec<Receiver<Tensor>>,
}

impl Rank {
    fn connect(regions: Vec<Region>) -> Vec<Self> {
        let unconnected = |region| Self { region, outboxes: Vec::new(), inboxes: Vec::new() };
        let mut ranks: Vec<Self> = regions.into_iter().map(unconnected).collect();
        for from in 0..ranks.len() {
            for to in 0..ranks.len() {
                let (outbox, inbox) = channel();
                ranks[from].outboxes.push(outbox);
                ranks[to].inboxes.push(inbox);
            }
        }
        ranks
    }

    /// Gives `own` to every rank, and takes theirs. A rank that fails hangs up, so none waits on it.
    fn exchange(&self, own: &Tensor) -> Result<Vec<Tensor>, RunError> {
        let is_sent = self.outboxes.iter().all(|outbox| outbox.send(own.clone()).is_ok());
        expect(is_sent, "another rank has stopped")?;
        let parts: Vec<_> = self.inboxes.iter().map_while(|inbox| inbox.recv().ok()).collect();
        expect(parts.len() == self.inboxes.len(), "another rank has stopped")?;
        Ok(parts)
    }
}

/// A pure op would be folded for `%count`, and merged or dropped for `%again`.
const MODEL: &str = r#"rail 1
import "" 18
import "collective" 1

graph main(%gradient: f32[4]) -> (%mean) {
  const %one: f32[] = [1.0]
  %count = collective.SumAllReduce(%one)
  %again = collective.SumAllReduce(%one)
  %total = collective.SumAllReduce(%gradient)
  %mean = Div(%total, %count)
}
"#;

fn parse(source: &str) -> Result<Module, text::ParseError> {
    let mut module = text::parse(source)?;
    module.set_registry(dialect::standard().clone().with(collectives()));
    Ok(module)
}

/// Runs a rank for each region. They share the module, and each has an arena of its own.
fn run(module: &Module, plan: &Plan, regions: Vec<Region>) -> Vec<Result<Named, InterpError>> {
    let work = |index: usize, rank: Rank| {
        let gradient = Tensor::vector([1.0, 2.0, 3.0, 4.0].map(|x| x * index as f32).to_vec());
        let mut interpreter =
            Interpreter::new(module)?.in_arena(plan.arena_layout())?.with_context(&rank);
        interpreter.run(vec![("gradient".into(), gradient.into())])
    };
    thread::scope(|scope| {
        let ranks = Rank::connect(regions).into_iter().enumerate();
        let threads: Vec<_> =
            ranks.map(|(index, rank)| scope.spawn(move || work(index, rank))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no rank panics")).collect()
    })
}

fn mean_of(outputs: &Named) -> Result<Vec<f32>, Box<dyn Error>> {
    Ok(outputs[0].1.as_tensor().ok_or("the mean is a tensor")?.view::<f32>()?.into_owned())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = parse(MODEL)?;
    let plan = compile(&mut module, &Options::default(), None)?.plan;
    println!("{}\nplanned into {} bytes\n", text::print_inferred(&module), plan.arena_bytes());

    for (index, outputs) in run(&module, &plan, vec![Region::whole([4]); 3]).into_iter().enumerate()
    {
        println!("rank {index} has the mean {:?}", mean_of(&outputs?)?);
    }

    println!("\nWith the tensor split between the ranks:");
    let halves = [0..2, 2..4].map(|half| Region::new([half])).into();
    for error in run(&module, &plan, halves).into_iter().filter_map(Result::err) {
        println!("{error}");
    }

    println!("\nWith integers:\n{}", verify(&mut parse(&MODEL.replace("f32[4]", "s32[4]"))?));
    Ok(())
}

#[cfg(test)]
mod tests {
    use railgraph::plan::Sharing;

    use super::*;

    fn compiled() -> (Module, Plan) {
        let mut module = parse(MODEL).unwrap();
        let plan = compile(&mut module, &Options::default(), None).unwrap().plan;
        (module, plan)
    }

    #[test]
    fn no_pass_folds_merges_drops_or_reorders_it() {
        assert_eq!(text::print(&compiled().0), MODEL);
    }

    #[test]
    fn the_total_lies_where_the_operand_did() {
        let (module, plan) = compiled();
        let [gradient, total] =
            ["gradient", "total"].map(|name| module.find_value(name).unwrap().id());
        let buffer = plan.buffers.iter().find(|buffer| buffer.value == total).unwrap();
        assert_eq!(buffer.sharing, Some(Sharing::Overwrites(gradient)));
    }

    #[test]
    fn every_rank_ends_with_the_total() {
        let (module, plan) = compiled();
        let outputs = run(&module, &plan, vec![Region::whole([4]); 4]);
        let means: Vec<_> = outputs.into_iter().map(|it| mean_of(&it.unwrap()).unwrap()).collect();
        assert_eq!(means, [[1.5, 3.0, 4.5, 6.0]; 4]);
    }

    #[test]
    fn a_region_off_the_origin_stops_every_rank() {
        let (module, plan) = compiled();
        let outputs = run(&module, &plan, [0..2, 2..4].map(|half| Region::new([half])).into());
        let errors: Vec<_> = outputs.into_iter().map(|it| it.unwrap_err().to_string()).collect();
        assert!(errors[0].ends_with("another rank has stopped"));
        assert!(errors[1].ends_with("[2..4] does not start at 0 on every axis"));
    }

    #[test]
    fn only_three_dtypes_verify() {
        for dtype in ["f16", "f32", "f64", "bf16", "s32"] {
            let mut module = parse(&MODEL.replace("f32", dtype).replace("1.0", "1")).unwrap();
            assert_eq!(verify(&mut module).has_errors(), !dtype.starts_with('f'), "{dtype}");
        }
    }
}
