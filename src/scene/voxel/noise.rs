//! The values of shaders/lib/noise.glsl, for queries and bounds that cannot wait for the GPU.

/// No octave is steeper than this many times its frequency. (A search over all gradients finds 7.33 in 2D, 7.66 in 3D.)
pub const MAX_SLOPE: f64 = 7.8;

const LATTICE_PRIMES: [u32; 3] = [0x9E37_79B1, 0x85EB_CA77, 0xC2B2_AE3D];

pub fn hash_u32(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x7FEB_352D);
    let x = (x ^ (x >> 15)).wrapping_mul(0x846C_A68B);
    x ^ (x >> 16)
}

/// `metres * scale` with the shader's bias and rounding, as a whole part and a fraction.
fn scale_fixed_point(metres: f64, scale: f32) -> (u32, f64) {
    const ONE: f64 = 4_294_967_296.0;
    let whole_metres = metres as i32;
    let fixed = u64::from(whole_metres as u32 ^ 0x8000_0000).wrapping_mul((f64::from(scale) * ONE) as u64);
    ((fixed >> 32) as u32, f64::from(fixed as u32) / ONE + (metres - f64::from(whole_metres)) * f64::from(scale))
}

/// Simplex noise in two or three dimensions, in -1..1.
pub fn sample_simplex_noise<const N: usize>(point: [f64; N], frequency: f32, seed: u32) -> f64 {
    let (skew, unskew, scale) = if N == 2 { (0.366_025_4, 0.211_324_87, 99.0) } else { (1.0 / 3.0, 1.0 / 6.0, 107.0) };
    let (shared_whole, shared_fraction) = scale_fixed_point(point.iter().sum(), frequency * skew);
    let mut key = hash_u32(seed);
    let mut cell_position = [0.0; N];
    for axis in 0..N {
        let (whole, fraction) = scale_fixed_point(point[axis], frequency);
        let skewed = fraction + shared_fraction;
        let carry = skewed.floor();
        let cell = whole.wrapping_add(shared_whole).wrapping_add(carry as i32 as u32);
        key = key.wrapping_add(cell.wrapping_mul(LATTICE_PRIMES[axis]));
        cell_position[axis] = skewed - carry;
    }

    let mut sum = compute_corner_contribution(cell_position, unskew, key);
    for _ in 0..N {
        let largest = (1..N).fold(0, |best, axis| if cell_position[axis] > cell_position[best] { axis } else { best });
        cell_position[largest] -= 1.0;
        key = key.wrapping_add(LATTICE_PRIMES[largest]);
        sum += compute_corner_contribution(cell_position, unskew, key);
    }
    scale * sum
}

/// What one lattice point adds, given the skewed vector from it.
fn compute_corner_contribution<const N: usize>(skewed: [f64; N], unskew: f64, key: u32) -> f64 {
    let shift = skewed.iter().sum::<f64>() * unskew;
    let (bits, width) = ((key ^ (key >> 15)).wrapping_mul(0x846C_A68B) as i32, 32 / N);
    let (mut distance_squared, mut slope_squared, mut gradient_dot) = (0.0, 0.0, 0.0);
    for (axis, coordinate) in skewed.into_iter().enumerate() {
        let (to_point, slope) =
            (coordinate - shift, f64::from(if axis == 0 { bits | 1 } else { bits << (axis * width) }));
        distance_squared += to_point * to_point;
        slope_squared += slope * slope;
        gradient_dot += slope * to_point;
    }
    let falloff = f64::max(0.5 - distance_squared, 0.0);
    (falloff * falloff) * (falloff * falloff) * gradient_dot / f64::sqrt(slope_squared)
}
