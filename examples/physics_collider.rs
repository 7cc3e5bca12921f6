//! Builds a parry3d heightfield from a landscape, and shape-casts a ball onto it. Needs no GPU.

use cuesta::glam::{UVec2, Vec3};
use cuesta::{Landscape, Result};
use parry3d::math::Pose;
use parry3d::query::{ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, HeightField, HeightFieldCellStatus};
use parry3d::utils::Array2;

fn main() -> Result<()> {
    let landscape = Landscape::mountains();
    // Physics needs only the ground near the player. Heights are relative to `centre`, so they stay precise.
    let collider = landscape.collider(UVec2::splat(400), UVec2::splat(129))?;
    let mut field = HeightField::new(Array2::new(collider.rows, collider.columns, collider.heights), collider.scale);
    for (row, column, triangles) in collider.holes {
        field.set_cell_status(row, column, HeightFieldCellStatus::from_bits_truncate(triangles));
    }

    let (start, ball) = (Pose::translation(0.0, 5000.0, 0.0), Ball::new(1.0));
    let hit = cast_shapes(&start, Vec3::NEG_Y, &ball, &Pose::IDENTITY, Vec3::ZERO, &field, ShapeCastOptions::default());
    let fall_distance = hit.expect("parry3d supports these shapes").expect("there is ground below").time_of_impact;

    let ground_height = landscape.height(collider.centre.x, collider.centre.z).expect("there is no hole");
    println!(
        "the ball rests at {:.2} m; the drawn ground is at {ground_height:.2} m",
        collider.centre.y + f64::from(5000.0 - fall_distance)
    );
    Ok(())
}
