//! Where a resized axis reads its input, and with which weights.

/// How the position of an output element maps to the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Coordinates {
    /// Elements are cells, and the first cells start together.
    #[default]
    HalfPixel,
    /// Elements are cells, and the centres of the axes coincide.
    HalfPixelSymmetric,
    /// As `HalfPixel`, but a single output reads the first input.
    PytorchHalfPixel,
    /// The centre of an output's cell, counted from the start of the first input's.
    CellCenter,
    /// The first and the last elements coincide.
    AlignCorners,
    /// The first elements coincide.
    Asymmetric,
    /// The first and the last outputs lie on the bounds of a region of interest.
    CropAndResize,
}

/// Which of two neighbours is the nearest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// The closer, and in a tie the earlier.
    #[default]
    HalfDown,
    /// The closer, and in a tie the later.
    HalfUp,
    /// The earlier.
    Floor,
    /// The later.
    Ceil,
    /// The earlier on an axis that grows, and the later on one that shrinks.
    ByDirection,
}

/// How a value between elements is found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    /// It is the nearest element.
    Nearest(Rounding),
    /// From two neighbours on each axis.
    Linear,
    /// From four neighbours on each axis, by Keys' kernel with this coefficient.
    Cubic(f32),
}

impl Interpolation {
    /// The distance beyond which an element has no weight.
    pub(super) fn reach(self) -> f64 {
        if matches!(self, Self::Cubic(_)) { 2.0 } else { 1.0 }
    }

    /// The weight of an element at `distance`, in linear or cubic interpolation.
    pub(super) fn weight(self, distance: f64) -> f64 {
        let x = distance.abs();
        match self {
            _ if x >= self.reach() => 0.0,
            Self::Cubic(a) if x <= 1.0 => {
                ((f64::from(a) + 2.0) * x - f64::from(a) - 3.0) * x * x + 1.0
            }
            Self::Cubic(a) => f64::from(a) * (((x - 5.0) * x + 8.0) * x - 4.0),
            _ => 1.0 - x,
        }
    }
}

/// One axis of a resizing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub input: usize,
    pub output: usize,
    pub scale: f32,
    /// The bounds of the region of interest, as shares of the axis.
    pub region: (f32, f32),
}

impl Stretch {
    /// Where an output lies in the input. Runtimes compute this in `f32`, which decides ties.
    pub fn source(&self, coordinates: Coordinates, output: usize) -> f32 {
        let (x, input, outputs) = (output as f32, self.input as f32, self.output as f32);
        let (start, end) = self.region;
        match coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.output == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => (x + 0.5) / self.scale - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let offset = input / 2.0 * (1.0 - outputs / (self.scale * input));
                (f64::from(offset) + (f64::from(x) + 0.5) / f64::from(self.scale) - 0.5) as f32
            }
            Coordinates::CellCenter => (x + 0.5) / self.scale,
            Coordinates::AlignCorners => x * (input - 1.0) / (outputs - 1.0),
            Coordinates::Asymmetric => x / self.scale,
            Coordinates::CropAndResize if self.output == 1 => 0.5 * (start + end) * (input - 1.0),
            Coordinates::CropAndResize => {
                start * (input - 1.0) + x * (end - start) * (input - 1.0) / (outputs - 1.0)
            }
        }
    }

    /// The element nearest to `source`.
    pub fn nearest(&self, rounding: Rounding, source: f32) -> usize {
        let rounded = match rounding {
            Rounding::HalfDown if source.fract() == 0.5 => source.floor(),
            Rounding::HalfDown | Rounding::HalfUp => source.round(),
            Rounding::Ceil => source.ceil(),
            Rounding::ByDirection if self.scale < 1.0 => source.ceil(),
            Rounding::Floor | Rounding::ByDirection => source.floor(),
        };
        (rounded as usize).min(self.input - 1)
    }

    /// Whether `source` lies between the first element and the last.
    pub fn contains(&self, source: f32) -> bool {
        (0.0..=(self.input - 1) as f32).contains(&source)
    }
}
