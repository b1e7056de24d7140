//! The element-wise and scatter kernels, over op, dtype, size and container, in GB/s beside a copy.
//!
//! `cargo bench --bench kernels -- op=sin,exp size=-64MiB` chooses cells. `indices=N` makes each
//! scatter hit only N places, as a histogram does.

mod axis;

use std::hint::black_box;
use std::time::{Duration, Instant};

use axis::Axis;
use bytes::Bytes;
use itertools::iproduct;
use railgraph::dialect::railgraph::REDUCTIONS;
use railgraph::dtype::size;
use railgraph::op::evaluate;
use railgraph::ops::{ScatterElements, ScatterReduction, Unary};
use railgraph::prelude::*;

const TIME_PER_CELL: Duration = Duration::from_millis(40);

#[derive(Clone, Copy)]
enum Kernel {
    Unary(Unary),
    /// With the number of places that the indices are spread over, if not all.
    Scatter(ScatterReduction, Option<usize>),
}

#[derive(Clone, Copy)]
enum Container {
    Owned,
    ArenaSlice,
}

struct Plan {
    ops: Axis<Kernel>,
    dtypes: Axis<DataType>,
    sizes: Axis<usize>,
    containers: Axis<Container>,
}

impl Plan {
    fn whole() -> Self {
        use Unary::*;
        #[rustfmt::skip]
        let unary = [
            ("sin", Sin), ("cos", Cos), ("tan", Tan), ("asin", Asin), ("acos", Acos), ("tanh", Tanh),
            ("sqrt", Sqrt), ("rsqrt", Rsqrt), ("exp", Exp), ("log", Log), ("round", Round),
            ("floor", Floor), ("ceil", Ceil), ("abs", Abs),
        ];
        let scatters = REDUCTIONS.map(|(tag, reduction)| (tag, Kernel::Scatter(reduction, None)));
        Self {
            ops: Axis::new(
                "op",
                unary.map(|(tag, op)| (tag, Kernel::Unary(op))).into_iter().chain(scatters),
            ),
            dtypes: Axis::new(
                "dtype",
                [
                    ("i32", DataType::S32),
                    ("i64", DataType::S64),
                    ("f32", DataType::FLOAT32),
                    ("f64", DataType::FLOAT64),
                ],
            ),
            sizes: Axis::new(
                "size",
                [
                    ("16KiB", 16 << 10),
                    ("256KiB", 256 << 10),
                    ("4MiB", 4 << 20),
                    ("64MiB", 64 << 20),
                ],
            ),
            containers: Axis::new(
                "container",
                [("owned", Container::Owned), ("arena", Container::ArenaSlice)],
            ),
        }
    }

    fn apply(&mut self, argument: &str) -> bool {
        if let Some(places) = argument.strip_prefix("indices=").and_then(|count| count.parse().ok())
        {
            for (tag, reduction) in REDUCTIONS {
                self.ops.update(tag, |kernel| *kernel = Kernel::Scatter(reduction, Some(places)));
            }
            return places > 0;
        }
        self.ops.choose(argument)
            || self.dtypes.choose(argument)
            || self.sizes.choose(argument)
            || self.containers.choose(argument)
    }
}

impl Container {
    fn hold(self, tensor: Tensor) -> Tensor {
        const OFFSET: usize = 64;
        let Self::ArenaSlice = self else { return tensor };
        let arena = Bytes::from([&[0; OFFSET], &*tensor.bytes().unwrap()].concat());
        Tensor::from_bytes(tensor.dtype(), tensor.shape(), arena.slice(OFFSET..)).unwrap()
    }
}

impl Kernel {
    /// A model of this one node, unless the verifier refuses it.
    fn model(self, dtype: DataType, count: usize) -> Option<Module> {
        let mut graph = Builder::new([Import::new("", 21), Import::new("railgraph", 1)]);
        let [data, indices] =
            [dtype, DataType::S32].map(|dtype| graph.input("", Type::tensor(dtype, [count])));
        let result = match self {
            Self::Unary(op) => graph.op("y", op, [data]),
            Self::Scatter(reduction, _) => {
                graph.op("y", ScatterElements { axis: 0, reduction }, [data, indices, data])
            }
        };
        Some(graph.finish([result.ok()?]))
    }

    fn operands(self, dtype: DataType, count: usize) -> Vec<Tensor> {
        let mut rng = fastrand::Rng::with_seed(0);
        let scale = if dtype.is_float() { 1.0 } else { 1000.0 };
        let numbers: Vec<f64> = (0..count).map(|_| rng.f64() * scale).collect();
        let data = Tensor::vector(numbers).cast(dtype).unwrap();
        let Self::Scatter(_, places) = self else { return vec![data] };
        let indices: Vec<i32> =
            (0..count).map(|_| rng.usize(..places.unwrap_or(count).min(count)) as i32).collect();
        vec![data.clone(), Tensor::vector(indices), data]
    }
}

/// The rate of the fastest run, counting `bytes` once for reading and once for writing.
fn gigabytes_per_second<T>(bytes: usize, mut work: impl FnMut() -> T) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 2 || start.elapsed() < TIME_PER_CELL {
        let run = Instant::now();
        black_box(work());
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    2.0 * bytes as f64 / best.as_secs_f64() / 1e9
}

fn main() {
    let (arguments, mut plan) = (Vec::from_iter(std::env::args().skip(1)), Plan::whole());
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    for argument in arguments.iter().filter(|argument| !argument.starts_with("--")) {
        assert!(plan.apply(argument), "{argument} names no axis, or a tag that it lacks");
    }
    println!("{:<8}{:<7}{:<8}{:<11}{:>8}{:>8}", "op", "dtype", "size", "container", "GB/s", "copy");
    for ((op, &kernel), (dtype_tag, &dtype), (size_tag, &bytes), (held, &container)) in
        iproduct!(plan.ops.iter(), plan.dtypes.iter(), plan.sizes.iter(), plan.containers.iter())
    {
        let count = bytes / size(dtype).unwrap();
        let Some(model) = kernel.model(dtype, count) else { continue };
        let tensors: Vec<Tensor> = kernel
            .operands(dtype, count)
            .into_iter()
            .map(|tensor| container.hold(tensor))
            .collect();
        let data: Vec<Datum> = tensors.iter().cloned().map(Datum::from).collect();
        let (operands, semantics) = (
            Vec::from_iter(data.iter().map(Some)),
            model.main().first_node().and_then(Node::op).unwrap(),
        );
        let rate = gigabytes_per_second(bytes, || evaluate(semantics, &operands, 1, None).unwrap());
        let copy = gigabytes_per_second(bytes, || tensors[0].bytes().unwrap().to_vec());
        println!("{op:<8}{dtype_tag:<7}{size_tag:<8}{held:<11}{rate:>8.2}{copy:>8.2}");
    }
}
