//! Reads what a SPIR-V module expects of the host.

use std::collections::{BTreeMap, HashMap};

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::Result;

/// A struct member: name, Rust type and offset in bytes.
pub type Field = (String, String, u32);

/// A descriptor or a specialization constant.
#[derive(Clone, PartialEq)]
pub struct Input {
    pub name: String,
    pub rust_type: String,
    pub slot: Slot,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// The binding number and the `vk::DescriptorType`.
    Binding(u32, &'static str),
    Constant(u32),
}

#[derive(Default)]
pub struct Interface {
    pub inputs: Vec<Input>,
    pub push_constants: Vec<Field>,
    pub structs: BTreeMap<String, Vec<Field>>,
    pub workgroup: Option<[u32; 3]>,
}

/// A module's declarations, by ID. The second part of a key is a struct member's index.
#[derive(Default)]
struct Declarations<'a> {
    definitions: HashMap<u32, &'a Instruction>,
    names: HashMap<(u32, Option<u32>), &'a str>,
    decorations: HashMap<(u32, Option<u32>, Decoration), u32>,
}

impl Interface {
    pub fn reflect(words: &[u32]) -> Result<Self> {
        let module = dr::load_words(words).map_err(|error| error.to_string())?;
        let declared = Declarations::index(&module);
        let mut interface = Self::default();
        for mode in &module.execution_modes {
            if let [_, _, Operand::LiteralBit32(x), Operand::LiteralBit32(y), Operand::LiteralBit32(z)] =
                mode.operands[..]
            {
                interface.workgroup = Some([x, y, z]);
            }
        }
        for global in &module.types_global_values {
            let (Some(id), Some(type_id)) = (global.result_id, global.result_type) else { continue };
            if let Some(&number) = declared.decorations.get(&(id, None, Decoration::SpecId)) {
                let rust_type = interface.rust_type(&declared, type_id)?;
                let name = declared.name(id, None).to_lowercase();
                interface.inputs.push(Input { name, rust_type, slot: Slot::Constant(number) });
            } else if global.class.opcode == Op::Variable {
                let pointee = declared.definitions[&type_id].operands[1].unwrap_id_ref();
                interface.add_variable(&declared, id, pointee, global.operands[0].unwrap_storage_class())?;
            }
        }
        Ok(interface)
    }

    fn add_variable(&mut self, declared: &Declarations, id: u32, type_id: u32, class: StorageClass) -> Result<()> {
        let mut name = declared.name(id, None).to_owned();
        let definition = declared.definitions[&type_id];
        let (kind, rust_type) = match (class, definition.class.opcode) {
            (StorageClass::PushConstant, _) => {
                self.push_constants = self.fields(declared, type_id)?;
                return Ok(());
            }
            (StorageClass::UniformConstant, Op::TypeSampledImage) => {
                ("COMBINED_IMAGE_SAMPLER", "gpu::Sampled".to_owned())
            }
            (StorageClass::UniformConstant, Op::TypeImage) => ("STORAGE_IMAGE", "gpu::Storage".to_owned()),
            (StorageClass::UniformConstant, _) => return Err(format!("{name} is not one sampler or one image").into()),
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => {
                let [Operand::IdRef(mut element)] = definition.operands[..] else {
                    return Err(format!("give block {} one member", declared.name(type_id, None)).into());
                };
                name = declared.name(type_id, Some(0)).to_owned();
                let member = declared.definitions[&element];
                if matches!(member.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
                    element = member.operands[0].unwrap_id_ref();
                }
                let kind = if class == StorageClass::Uniform { "UNIFORM_BUFFER" } else { "STORAGE_BUFFER" };
                (kind, format!("gpu::Slice<{}>", self.rust_type(declared, element)?))
            }
            _ => return Ok(()),
        };
        let binding = declared.decorations[&(id, None, Decoration::Binding)];
        self.inputs.push(Input { name, rust_type, slot: Slot::Binding(binding, kind) });
        Ok(())
    }

    fn fields(&mut self, declared: &Declarations, id: u32) -> Result<Vec<Field>> {
        let members = (0..).zip(&declared.definitions[&id].operands);
        members
            .map(|(index, member)| {
                let offset = declared.decorations[&(id, Some(index), Decoration::Offset)];
                Ok((
                    declared.name(id, Some(index)).to_owned(),
                    self.rust_type(declared, member.unwrap_id_ref())?,
                    offset,
                ))
            })
            .collect()
    }

    /// The Rust twin of a type. Structs met on the way are recorded.
    fn rust_type(&mut self, declared: &Declarations, id: u32) -> Result<String> {
        use Operand::{IdRef, LiteralBit32};
        let definition = declared.definitions[&id];
        Ok(match (definition.class.opcode, &definition.operands[..]) {
            (Op::TypeBool, _) => "bool".to_owned(),
            (Op::TypeFloat, [LiteralBit32(32), ..]) => "f32".to_owned(),
            (Op::TypeInt, [LiteralBit32(32), LiteralBit32(signed)]) => {
                if *signed == 1 { "i32" } else { "u32" }.to_owned()
            }
            (Op::TypeVector, &[IdRef(component), LiteralBit32(count)]) => {
                match self.rust_type(declared, component)?.as_str() {
                    "i32" => format!("glam::IVec{count}"),
                    "u32" => format!("glam::UVec{count}"),
                    _ => format!("glam::Vec{count}"),
                }
            }
            (Op::TypeMatrix, &[IdRef(column), LiteralBit32(count)]) => match self.rust_type(declared, column)? {
                column if column.ends_with(&count.to_string()) => format!("glam::Mat{count}"),
                column => format!("[{column}; {count}]"),
            },
            (Op::TypeArray, &[IdRef(element), IdRef(length)]) => {
                let length = declared.definitions[&length].operands[0].unwrap_literal_bit32();
                format!("[{}; {length}]", self.rust_type(declared, element)?)
            }
            (Op::TypeStruct, _) => {
                let (name, fields) = (declared.name(id, None), self.fields(declared, id)?);
                self.structs.insert(name.to_owned(), fields);
                format!("crate::shaders::{name}")
            }
            (other, _) => return Err(format!("a block holds a type with no Rust twin ({other:?})").into()),
        })
    }
}

impl<'a> Declarations<'a> {
    fn index(module: &'a dr::Module) -> Self {
        use Operand::{IdRef, LiteralBit32, LiteralString};
        let mut index = Self::default();
        index
            .definitions
            .extend(module.types_global_values.iter().filter_map(|global| Some((global.result_id?, global))));
        for instruction in module.debug_names.iter().chain(&module.annotations) {
            let (id, member, rest) = match &instruction.operands[..] {
                [IdRef(id), LiteralBit32(member), rest @ ..] => (*id, Some(*member), rest),
                [IdRef(id), rest @ ..] => (*id, None, rest),
                _ => continue,
            };
            match rest {
                [LiteralString(name)] => index.names.extend([((id, member), name.as_str())]),
                [Operand::Decoration(kind), LiteralBit32(value)] => {
                    index.decorations.extend([((id, member, *kind), *value)])
                }
                _ => {}
            }
        }
        index
    }

    fn name(&self, id: u32, member: Option<u32>) -> &'a str {
        self.names.get(&(id, member)).copied().unwrap_or_default()
    }
}
