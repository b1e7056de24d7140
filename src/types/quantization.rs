//! What the integers of a quantized tensor stand for.

/// A stored integer `q` stands for `scale * (q - zero_point)`.
///
/// The fields hold what the file said, right or wrong, so that a verifier can judge them.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    /// One scale, or one for each index along `axis`.
    pub scales: Vec<f32>,
    /// A zero point for each scale.
    pub zero_points: Vec<i64>,
    /// The axis that several scales run along.
    pub axis: i32,
}

impl Quantization {
    /// One scale and zero point for a whole tensor.
    pub fn per_tensor(scale: f32, zero_point: i64) -> Self {
        Self { scales: vec![scale], zero_points: vec![zero_point], axis: 0 }
    }

    /// Whether the scale varies along `axis`.
    pub fn is_per_axis(&self) -> bool {
        self.scales.len() > 1
    }
}
