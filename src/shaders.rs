//! The Rust side of `shaders/`, written by `build.rs` from the compiled SPIR-V. GLSL is the one source of truth.
//!
//! Files that differ only in their extension are the stages of one program, and become one module:
//! `passes/taa.comp` is `passes::taa`. A module holds:
//!
//! - `Bindings`: each descriptor and specialization constant, by name. The type also names the program.
//!   Those that an included file declares are that file's own `Bindings`, held as one field.
//! - `Params`: the push constants.
//! - Each `const` of the file that is a plain number.
//!
//! Structs in blocks have `Pod` counterparts at the top level, with every offset asserted.

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
