//! Writes the Rust counterparts of what the shaders declare, in modules that mirror `shaders/`.

use std::collections::BTreeMap;

use crate::Result;
use crate::compile::{Program, Sources};
use crate::numbering::has_declarations;
use crate::reflect::{Field, Input, Slot};

/// By descriptor type. The first is the `maxPushDescriptors` that Vulkan guarantees, and the others
/// are its per-stage limits, except that the renderer requires 8 storage buffers of a device.
const DESCRIPTOR_LIMITS: [(&str, usize); 5] =
    [("ALL", 32), ("COMBINED_IMAGE_SAMPLER", 16), ("UNIFORM_BUFFER", 12), ("STORAGE_BUFFER", 8), ("STORAGE_IMAGE", 4)];

#[derive(Default)]
struct Module {
    /// Source text by item name, so that what many stages declare is written once.
    items: BTreeMap<String, String>,
    children: BTreeMap<String, Module>,
}

impl Module {
    fn add_item(&mut self, path: &str, name: &str, text: String) -> Result<()> {
        let names = path.split_terminator('/');
        let module = names.fold(self, |module, name| module.children.entry(name.to_owned()).or_default());
        match module.items.insert(name.to_owned(), text.clone()) {
            Some(other) if other != text => Err(format!("shaders/{path}: two definitions of {name} differ").into()),
            _ => Ok(()),
        }
    }

    fn format_source(&self) -> String {
        let children = self.children.iter().map(|(name, child)| {
            format!(
                "#[allow(dead_code, unused_imports)]\npub mod {name} {{\nuse crate::gpu;\n{}}}\n",
                child.format_source()
            )
        });
        self.items.values().cloned().chain(children).collect()
    }
}

pub fn generate_rust(sources: &Sources, programs: &BTreeMap<String, Program>) -> Result<String> {
    let mut root = Module::default();
    for (file, text) in &sources.0 {
        for (name, text) in text.lines().filter_map(translate_constant) {
            root.add_item(remove_extension(file), name, text)?;
        }
    }
    for (name, fields) in
        programs.values().flat_map(|program| &program.stages).flat_map(|stage| &stage.interface.structs)
    {
        root.add_item("", name, format_pod_struct(name, fields))?;
    }
    for (path, program) in programs {
        add_program(&mut root, sources, path, program)?;
    }
    Ok(root.format_source())
}

fn remove_extension(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// The Rust item for a line such as `const uint TILE = 32;`.
fn translate_constant(line: &str) -> Option<(&str, String)> {
    let ["const", glsl_type, name, "=", value] = line.split_once(';')?.0.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (rust_type, value) = match glsl_type {
        "uint" => ("u32", value.trim_end_matches('u').parse::<u32>().ok()?.to_string()),
        "int" => ("i32", value.parse::<i32>().ok()?.to_string()),
        "float" => ("f32", format!("f32::from_bits({})", value.parse::<f32>().ok()?.to_bits())),
        _ => return None,
    };
    Some((name, format!("pub const {name}: {rust_type} = {value};\n")))
}

/// Scalar block layout aligns everything to four bytes, and so does `packed(4)`.
fn format_pod_struct(name: &str, fields: &[Field]) -> String {
    let members: String = fields.iter().map(|(field, rust_type, _)| format!("pub r#{field}: {rust_type},\n")).collect();
    let check = |(field, _, offset): &Field| {
        format!(
            "assert!(std::mem::offset_of!({name}, r#{field}) == {offset}, \"{name}.{field}: use scalar layout\");\n"
        )
    };
    let checks: String = fields.iter().map(check).collect();
    format!(
        "#[allow(dead_code)]\n#[repr(C, packed(4))]\n#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct {name} {{\n{members}}}
        impl Default for {name} {{ fn default() -> Self {{ bytemuck::Zeroable::zeroed() }} }}
        const _: () = {{\n{checks}}};\n"
    )
}

/// A `Bindings` struct of `inputs`, with one more field for each included group.
fn format_bindings_struct(inputs: &[&Input], groups: &[&str]) -> String {
    let (mut members, mut writes) = (String::new(), String::new());
    for Input { name, rust_type, slot } in inputs {
        members += &format!("pub r#{name}: {rust_type},\n");
        writes += &match slot {
            Slot::Binding(..) => format!("inputs.bind({name:?}, self.r#{name});\n"),
            Slot::Constant(_) => format!("inputs.specialize({name:?}, self.r#{name});\n"),
        };
    }
    for group in groups {
        let name = group.rsplit('/').next().unwrap_or(group);
        members += &format!("pub r#{name}: crate::shaders::{}::Bindings,\n", group.replace('/', "::"));
        writes += &format!("self.r#{name}.write(inputs);\n");
    }
    format!(
        "#[derive(Clone, Copy)]\npub struct Bindings {{\n{members}}}
        impl Bindings {{ #[allow(unused_variables)] pub fn write(&self, inputs: &mut gpu::ProgramBindings) {{\n{writes}}} }}\n"
    )
}

fn add_program(root: &mut Module, sources: &Sources, path: &str, program: &Program) -> Result<()> {
    let Program { stages, numbering } = program;

    // An input belongs to the included file that declares it, or else to the program.
    let mut owners = BTreeMap::<&str, Vec<&Input>>::from([(path, Vec::new())]);
    let mut bindings = BTreeMap::<&str, (u32, &str, Vec<&str>)>::new();
    let mut constants = BTreeMap::<&str, u32>::new();
    for (stage, input) in stages.iter().flat_map(|stage| stage.interface.inputs.iter().map(move |input| (stage, input)))
    {
        let (declaration, is_unique) = match input.slot {
            Slot::Binding(number, kind) => {
                let entry = bindings.entry(&input.name).or_insert((number, kind, Vec::new()));
                entry.2.push(stage.flag);
                (&numbering.bindings[number as usize], entry.0 == number)
            }
            Slot::Constant(id) => {
                (&numbering.constants[id as usize], *constants.entry(&input.name).or_insert(id) == id)
            }
        };
        if !is_unique {
            return Err(
                format!("shaders/{path}: {} is declared twice: include one declaration in both", input.name).into()
            );
        }
        let inputs = owners.entry(remove_extension(&declaration.file)).or_default();
        if let Err(index) = inputs.binary_search_by_key(&&input.name, |known| &known.name) {
            inputs.insert(index, input);
        }
    }
    for ((kind, max_count), stage) in
        DESCRIPTOR_LIMITS.into_iter().flat_map(|limit| stages.iter().map(move |stage| (limit, stage)))
    {
        let is_counted = |(_, own_kind, flags): &&(u32, &str, Vec<&str>)| {
            kind == "ALL" || (*own_kind == kind && flags.contains(&stage.flag))
        };
        let count = bindings.values().filter(is_counted).count();
        if count > max_count {
            return Err(
                format!("shaders/{path} has {count} descriptors of type {kind}; the limit is {max_count}").into()
            );
        }
    }

    // A group is nested in the one group of this program that includes it, unless a stage or a file with no
    // declarations includes it anywhere. Otherwise the program holds it.
    let find_holder = |group: &str| {
        let includers = sources.0.iter().filter(|(_, text)| text.contains(&format!("#include \"{group}.glsl\"")));
        let is_shared = includers.clone().any(|(file, text)| !file.ends_with(".glsl") || !has_declarations(text));
        let own_includers = includers.map(|(file, _)| remove_extension(file)).filter(|file| owners.contains_key(file));
        match own_includers.collect::<Vec<_>>()[..] {
            [includer] if !is_shared => includer,
            _ => path,
        }
    };
    for (&owner, inputs) in &owners {
        let groups: Vec<&str> =
            owners.keys().copied().filter(|&group| group != path && find_holder(group) == owner).collect();
        root.add_item(owner, "Bindings", format_bindings_struct(inputs, &groups))?;
    }

    let mut params = "()";
    for stage in stages.iter().filter(|stage| !stage.interface.push_constants.is_empty()) {
        let limit =
            "const _: () = assert!(size_of::<Params>() <= 128, \"Vulkan promises 128 bytes of push constants\");\n";
        root.add_item(path, "Params", format_pod_struct("Params", &stage.interface.push_constants) + limit)?;
        params = "Params";
    }

    let flags = |names: &[&str]| {
        names.iter().map(|name| format!("ash::vk::ShaderStageFlags::{name}")).collect::<Vec<_>>().join(",")
    };
    let code: String =
        stages.iter().map(|s| format!("({}, include_bytes!({:?})),", flags(&[s.flag]), s.spirv_path)).collect();
    let bindings: String = (bindings.iter())
        .map(|(name, (number, kind, stages))| {
            format!("({name:?}, {number}, ash::vk::DescriptorType::{kind}, &[{}]),", flags(stages))
        })
        .collect();
    let constants = Vec::from_iter(constants);
    let workgroup = stages[0].interface.workgroup.unwrap_or([1; 3]);
    let program = format!(
        "static CODE: gpu::ProgramDesc = gpu::ProgramDesc {{ name: {path:?}, stages: &[{code}], bindings: &[{bindings}], constants: &{constants:?}, params_size: size_of::<{params}>() as u32, workgroup: {workgroup:?} }};
        impl gpu::Program for Bindings {{
            type Params = {params};
            fn collect_bindings(&self) -> gpu::ProgramBindings {{ let mut inputs = gpu::ProgramBindings::new(&CODE); self.write(&mut inputs); inputs }}
        }}\n"
    );
    root.add_item(path, "Program", program)
}
