//! Numbers the descriptors and specialization constants of one program, which sources declare with `= AUTO`.
//!
//! The numbers are written into the text and not into the SPIR-V, so the source in a RenderDoc capture compiles to the
//! same layout.

use crate::Result;

const BINDING_QUALIFIER: &str = "binding = ";
const CONSTANT_QUALIFIER: &str = "constant_id = ";
const PLACEHOLDER: &str = "AUTO";

/// One line of one file.
#[derive(PartialEq)]
pub struct Declaration {
    pub file: String,
    line_index: usize,
}

/// The index of a declaration is its number.
#[derive(Default)]
pub struct Numbering {
    pub bindings: Vec<Declaration>,
    pub constants: Vec<Declaration>,
}

/// Whether `text` declares a descriptor or a specialization constant.
pub fn has_declarations(text: &str) -> bool {
    [BINDING_QUALIFIER, CONSTANT_QUALIFIER].iter().any(|qualifier| text.contains(&format!("{qualifier}{PLACEHOLDER}")))
}

impl Numbering {
    /// `text`, the source of `file`, with a number for each placeholder. A file that several stages include gets the
    /// same numbers in each.
    pub fn assign_numbers(&mut self, file: &str, text: &str) -> Result<String> {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for (qualifier, declarations) in
            [(BINDING_QUALIFIER, &mut self.bindings), (CONSTANT_QUALIFIER, &mut self.constants)]
        {
            let pattern = format!("{qualifier}{PLACEHOLDER}");
            for (line_index, line) in lines.iter_mut().enumerate() {
                if !(line.starts_with("layout(") && line.contains(qualifier)) {
                    continue;
                }
                if !line.contains(&pattern) {
                    return Err(format!(
                        "shaders/{file}:{}: write `{pattern}`: the build assigns the number",
                        line_index + 1
                    )
                    .into());
                }
                let declaration = Declaration { file: file.to_owned(), line_index };
                let number = declarations.iter().position(|other| *other == declaration).unwrap_or_else(|| {
                    declarations.push(declaration);
                    declarations.len() - 1
                });
                *line = line.replace(&pattern, &format!("{qualifier}{number}"));
            }
        }
        Ok(lines.join("\n") + "\n")
    }
}
