//! GLSL whose result Vulkan leaves undefined. lavapipe computes the intended value, so no rendered image can detect it.

use std::collections::HashMap;
use std::fs;

/// Every shader line without its comment, after its `path:line`.
fn read_shader_lines() -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for entry in walkdir::WalkDir::new("shaders").into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        for (line_number, line) in (1..).zip(fs::read_to_string(entry.path()).unwrap().lines()) {
            let code = line.split("//").next().unwrap_or_default();
            lines.push((format!("{}:{line_number}", entry.path().display()), code.to_owned()));
        }
    }
    assert!(lines.len() > 1000, "found only {} shader lines", lines.len());
    lines
}

/// Without the SignedZeroInfNanPreserve execution mode, a driver may fold both functions to `false`.
#[test]
fn no_shader_calls_isnan_or_isinf() {
    let mut lines = read_shader_lines();
    lines.retain(|(_, code)| code.contains("isnan(") || code.contains("isinf("));
    assert!(lines.is_empty(), "test the bits with is_nan from lib/float.glsl: {lines:#?}");
}

/// `smoothstep(edge0, edge1, x)` is undefined if `edge0 >= edge1`.
#[test]
fn constant_smoothstep_edges_are_in_ascending_order() {
    let lines = read_shader_lines();
    let constants: HashMap<&str, f32> = lines
        .iter()
        .filter_map(|(_, code)| code.trim().strip_prefix("const float ")?.split_once(" = "))
        .filter_map(|(name, value)| Some((name, value.strip_suffix(';')?.parse().ok()?)))
        .collect();
    let parse_edge = |text: &str| text.trim().parse().ok().or_else(|| constants.get(text.trim()).copied());

    let mut call_count = 0;
    for (location, code) in &lines {
        for arguments in code.split("smoothstep(").skip(1) {
            if let [Some(edge0), Some(edge1), ..] = arguments.split(',').map(parse_edge).collect::<Vec<_>>()[..] {
                assert!(edge0 < edge1, "{location}: edge0 {edge0} is not below edge1 {edge1}");
                call_count += 1;
            }
        }
    }
    assert!(call_count > 10, "found only {call_count} calls with constant edges");
}
