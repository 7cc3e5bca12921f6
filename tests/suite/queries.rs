//! Heightmaps and their queries, against closed forms and against parry3d.

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, dvec2, dvec3, uvec2};
use cuesta::{Heightmap, Landscape, Raster, Result};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::{HeightField, HeightFieldCellStatus, TriMesh};
use parry3d::utils::Array2;

/// Sinusoidal hills plus per-sample noise.
pub fn compute_rough_height(coord: UVec2) -> f32 {
    let p = coord.as_vec2();
    let grain = fastrand::Rng::with_seed(u64::from(coord.x) << 32 | u64::from(coord.y)).f32();
    40.0 * (p.x / 47.0).sin() * (p.y / 61.0).cos() + 6.0 * (p.x / 5.0 + p.y / 9.0).sin() + 2.0 * grain
}

fn compute_height_with_nodata(coord: UVec2) -> f32 {
    if (coord.x * 7 + coord.y * 13).is_multiple_of(23) { f32::NAN } else { compute_rough_height(coord) }
}

fn make_landscape(size: UVec2, spacing: DVec2, height: fn(UVec2) -> f32) -> Result<Landscape> {
    Heightmap::from_fn(size, spacing, height).map(Landscape::new)
}

fn sample_random_point(rng: &mut fastrand::Rng, [low, high]: [DVec3; 2]) -> DVec3 {
    low + (high - low) * (1.4 * dvec3(rng.f64(), rng.f64(), rng.f64()) - 0.2)
}

#[test]
fn heightmap_samples_round_trip_at_any_size() -> Result<()> {
    for size in [uvec2(2, 2), uvec2(129, 130), uvec2(300, 130), uvec2(2, 5000), uvec2(641, 3), uvec2(700, 520)] {
        let map = Heightmap::from_fn(size, DVec2::ONE, compute_rough_height)?;
        let mut heights = vec![0.0; size.element_product() as usize];
        map.read(UVec2::ZERO, size, &mut heights)?;
        for (index, &height) in heights.iter().enumerate() {
            let coord = uvec2(index as u32 % size.x, index as u32 / size.x);
            assert_eq!(
                (height, map.sample(coord)),
                (compute_rough_height(coord), Some(compute_rough_height(coord))),
                "{coord} of {size}"
            );
        }
        let range = heights.iter().fold([f32::MAX, f32::MIN], |[low, high], &h| [low.min(h), high.max(h)]);
        assert_eq!((map.range(), map.sample(size - UVec2::X)), (Some(range), None));
    }
    Ok(())
}

#[test]
fn ray_casts_match_parry() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for (size, height) in [
        (uvec2(300, 130), compute_height_with_nodata as fn(_) -> _),
        (uvec2(2200, 70), compute_rough_height),
        (uvec2(3, 2), compute_rough_height),
    ] {
        let mut landscape = make_landscape(size, dvec2(1.5, 2.25), height)?;
        (landscape.height_scale, landscape.origin) = (0.7, dvec3(1e7, -300.0, -1e7));
        let collider = landscape.collider(UVec2::ZERO, size)?;
        let (vertices, triangles) = collider.triangles();
        let mesh = TriMesh::new(vertices, triangles).expect("the collider must have triangles");
        let mut field =
            HeightField::new(Array2::new(collider.rows, collider.columns, collider.heights), collider.scale);
        for (row, column, bits) in collider.holes {
            field.set_cell_status(row, column, HeightFieldCellStatus::from_bits_truncate(bits));
        }

        let (mut hit_count, mut mismatch_count) = (0, 0);
        for _ in 0..3000 {
            let origin = sample_random_point(&mut rng, landscape.bounds());
            let direction = (sample_random_point(&mut rng, landscape.bounds()) - origin).normalize();
            let actual = landscape.cast_ray(origin, direction, 2000.0);
            hit_count += usize::from(actual.is_some());
            let ray = Ray::new((origin - collider.centre).as_vec3(), direction.as_vec3());
            for shape in [&field as &dyn RayCast, &mesh] {
                mismatch_count +=
                    usize::from(match (actual, shape.cast_local_ray_and_get_normal(&ray, 2000.0, false)) {
                        (Some(actual), Some(expected)) => {
                            (actual.distance - f64::from(expected.time_of_impact)).abs() > 0.02
                                || actual.normal.as_vec3().dot(expected.normal).abs() < 0.999
                        }
                        (actual, expected) => actual.is_some() != expected.is_some(),
                    });
            }
        }
        // parry3d works in f32, so it may pick the other side of an edge that a ray grazes.
        assert!(hit_count > 1000 && mismatch_count <= 12, "{size}: {hit_count} hits, {mismatch_count} mismatches");
    }
    Ok(())
}

#[test]
fn rays_through_edges_and_vertices_hit_at_queried_height() -> Result<()> {
    let landscape = make_landscape(uvec2(257, 140), DVec2::splat(0.1), |coord| compute_rough_height(coord) / 100.0)?;
    for coord in (0..257 * 140).map(|index| uvec2(index % 257, index / 257)) {
        let vertex = landscape.position(coord).expect("the map has no nodata");
        assert!((landscape.height(vertex.x, vertex.z).expect("the vertex is within the map") - vertex.y).abs() < 1e-9);
        for tilt in [DVec3::ZERO, DVec3::X, DVec3::NEG_Z, dvec3(1.0, 0.0, -1.0), dvec3(-1.0, 0.0, -1.0)] {
            let to_origin = DVec3::Y + 0.3 * tilt;
            let hit = landscape.cast_ray(vertex + 5.0 * to_origin, -to_origin, f64::INFINITY);
            assert!(hit.is_some_and(|hit| hit.position.distance(vertex) < 1e-6), "{coord} with tilt {tilt}: {hit:?}");
        }
    }
    Ok(())
}

#[test]
fn grazing_ray_hits_plane_at_analytic_distance() -> Result<()> {
    let plane = make_landscape(uvec2(1400, 9), DVec2::splat(10.0), |_| 0.0)?;
    let cast_ray = |max_distance| plane.cast_ray(dvec3(0.0, 2.0, 0.0), dvec3(3000.0, -1.0, 0.0), max_distance);
    assert!(
        cast_ray(f64::INFINITY).is_some_and(|hit| (hit.position.x - 6000.0).abs() < 1e-6 && hit.normal == DVec3::Y)
    );
    assert_eq!(cast_ray(5999.0), None);
    Ok(())
}

#[test]
fn nodata_sample_removes_six_triangles() -> Result<()> {
    let landscape =
        make_landscape(UVec2::splat(5), DVec2::ONE, |coord| if coord == UVec2::splat(2) { f32::NAN } else { 100.0 })?;
    assert_eq!(landscape.heightmap.range(), Some([100.0, 100.0]));
    for (x, z, height) in [(0.0, 0.0, None), (0.4, 0.4, None), (0.6, 0.6, Some(100.0)), (-1.0, 0.0, Some(100.0))] {
        let hit = landscape.cast_ray(dvec3(x, 200.0, z), DVec3::NEG_Y, 500.0);
        assert_eq!(landscape.height(x, z), height, "at {x}, {z}");
        assert_eq!(hit.map(|hit| hit.position.y), height, "at {x}, {z}");
    }
    assert_eq!(landscape.collider(UVec2::ZERO, UVec2::splat(5))?.triangles().1.len(), 32 - 6);
    Ok(())
}

#[test]
fn shallow_ramp_at_high_altitude_is_monotonic() -> Result<()> {
    let ramp = make_landscape(uvec2(200, 2), DVec2::ONE, |coord| 3000.0 + 0.1 * coord.x as f32)?;
    let heights: Vec<_> = (-99..99).filter_map(|x| ramp.height(x.into(), 0.0)).collect();
    assert!(heights.len() == 198 && heights.is_sorted_by(|a, b| a < b));
    assert!(ramp.normal(0.2, 0.1).is_some_and(|n| n.as_vec3().abs_diff_eq(Vec3::new(-0.0995, 0.995, 0.0), 1e-3)));
    Ok(())
}

#[test]
fn heightmap_write_updates_queries_and_does_not_affect_clones() -> Result<()> {
    let before = make_landscape(uvec2(400, 300), DVec2::ONE, compute_rough_height)?;
    let mut after = before.clone();
    assert_eq!(before, after);
    after.heightmap.write(uvec2(120, 250), uvec2(280, 50), &[500.0; 280 * 50])?;
    assert_ne!(before, after);
    assert_eq!(after.bounds()[1].y, 500.0);
    let cast_eastward = |landscape: &Landscape| {
        landscape.cast_ray(dvec3(-190.0, 499.0, 120.0), DVec3::X, 1e3).map(|hit| hit.position.x.round())
    };
    assert_eq!((cast_eastward(&before), cast_eastward(&after)), (None, Some(-80.0)));
    assert!(after.heightmap.write(uvec2(399, 0), uvec2(2, 1), &[0.0; 2]).is_err());
    Ok(())
}

#[test]
fn invalid_heightmap_and_query_arguments_are_rejected() -> Result<()> {
    for size in [uvec2(0, 0), uvec2(1, 9), UVec2::splat(1_000_000), uvec2(u32::MAX, 2)] {
        assert!(Heightmap::from_fn(size, DVec2::ONE, |_| 0.0).is_err(), "{size}");
    }
    for spacing in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(Heightmap::from_fn(UVec2::splat(2), dvec2(1.0, spacing), |_| 0.0).is_err(), "{spacing}");
    }
    assert!(Heightmap::from_slice(UVec2::splat(2), DVec2::ONE, &[0.0; 3]).is_err());
    let landscape = make_landscape(UVec2::splat(40), DVec2::ONE, compute_rough_height)?;
    for invalid in [DVec3::NAN, DVec3::INFINITY, DVec3::splat(-1e300)] {
        assert_eq!(landscape.cast_ray(invalid, DVec3::NEG_Y, f64::INFINITY), None);
        assert_eq!(landscape.cast_ray(1e3 * DVec3::Y, invalid, f64::INFINITY), None);
        assert_eq!(landscape.height(invalid.x, invalid.z), None);
        assert!(Landscape { height_scale: invalid.x, ..landscape.clone() }.validate().is_err());
    }
    Ok(())
}
