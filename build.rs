//! Validates every shader, and writes the Rust side of its interface: constants, parameters and typed bindings.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use naga::{AddressSpace, Expression, Handle, Literal, Module, ScalarKind, StorageAccess, Type, TypeInner};

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let types_source = with_includes(Path::new("shaders/shared/types.wgsl"), &mut Vec::new());
    let types = validate(&types_source, "shared/types");
    fs::write(out.join("types.rs"), declarations(&types, &Module::default())).unwrap();

    let mut all = String::new();
    for folder in entries(Path::new("shaders")).filter(|folder| !folder.ends_with("shared")) {
        let group = folder.file_name().unwrap().to_str().unwrap();
        fs::create_dir_all(out.join(group)).unwrap();
        for path in entries(&folder) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let name = format!("{group}/{stem}");
            let source = with_includes(&path, &mut Vec::new()) + &types_source;
            let module = validate(&source, &name);
            let rust = declarations(&module, &types) + &interface(&module, &name, &source);
            fs::write(out.join(format!("{name}.rs")), rust).unwrap();
            write!(all, "&{group}::{stem}::SHADER, ").unwrap();
        }
    }
    fs::write(out.join("shaders.rs"), format!("&[{all}]")).unwrap();
}

/// Its folders and shaders, without what editors and file managers leave there.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "wgsl"));
    paths.sort();
    paths.into_iter()
}

/// A line `//!include NAME` appends `shaders/shared/NAME.wgsl`, so that a shader's line numbers stay its own.
fn with_includes(path: &Path, included: &mut Vec<PathBuf>) -> String {
    let own = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut source = own.clone();
    for name in own.lines().filter_map(|line| line.strip_prefix("//!include ")) {
        let path = PathBuf::from(format!("shaders/shared/{}.wgsl", name.trim()));
        if !included.contains(&path) {
            included.push(path.clone());
            source += &with_includes(&path, included);
        }
    }
    source
}

fn validate(source: &str, name: &str) -> Module {
    let path = format!("shaders/{name}.wgsl");
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string_with_path(source, &path)));
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::default())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string_with_path(source, &path)));
    module
}

fn rust_type(module: &Module, ty: Handle<Type>) -> String {
    let scalar_name = |kind| match kind {
        ScalarKind::Uint => "u32",
        ScalarKind::Sint => "i32",
        ScalarKind::Float => "f32",
        other => panic!("{other:?} can't cross to the GPU"),
    };
    match &module.types[ty].inner {
        TypeInner::Scalar(scalar) => scalar_name(scalar.kind).into(),
        TypeInner::Vector { size: naga::VectorSize::Bi, scalar: naga::Scalar::F32 } => "glam::Vec2".into(),
        TypeInner::Vector { size, scalar } => format!("[{}; {}]", scalar_name(scalar.kind), *size as u8),
        TypeInner::Struct { .. } => module.types[ty].name.clone().unwrap(),
        TypeInner::Array { base, size: naga::ArraySize::Dynamic, .. } => rust_type(module, *base),
        other => panic!("{other:?} can't cross to the GPU"),
    }
}

/// Scalar constants, and the structs that cross to the GPU, less those that `shared` has.
fn declarations(module: &Module, shared: &Module) -> String {
    let mut rust = String::new();
    for (_, constant) in module.constants.iter() {
        let value = match module.global_expressions[constant.init] {
            Expression::Literal(Literal::U32(value)) => format!("u32 = {value}"),
            Expression::Literal(Literal::I32(value)) => format!("i32 = {value}"),
            Expression::Literal(Literal::F32(value)) => format!("f32 = {value:?}"),
            _ => continue,
        };
        if shared.constants.iter().all(|(_, other)| other.name != constant.name) {
            writeln!(rust, "#[allow(dead_code)] pub const {}: {value};", constant.name.as_ref().unwrap()).unwrap();
        }
    }
    for (handle, ty) in module.types.iter() {
        let (TypeInner::Struct { members, .. }, Some(name)) = (&ty.inner, &ty.name) else { continue };
        let is_parameters = module
            .global_variables
            .iter()
            .any(|(_, global)| global.ty == handle && global.space == AddressSpace::Uniform);
        if !is_parameters && !shared.types.is_empty() {
            continue;
        }
        let (mut fields, mut checks) = (String::new(), String::new());
        for member in members {
            let field = member.name.as_ref().unwrap();
            write!(fields, "pub {field}: {}, ", rust_type(module, member.ty)).unwrap();
            write!(checks, "assert!(std::mem::offset_of!({name}, {field}) == {});", member.offset).unwrap();
        }
        writeln!(
            rust,
            "#[repr(C)] #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
            pub struct {name} {{ {fields} }}
            const _: () = {{ {checks} }};"
        )
        .unwrap();
    }
    rust
}

/// Binding 0 holds the parameters, and the storage buffers follow in order.
fn interface(module: &Module, name: &str, source: &str) -> String {
    let mut globals =
        module.global_variables.iter().map(|(_, global)| global).filter(|g| g.binding.is_some()).collect::<Vec<_>>();
    globals.sort_by_key(|global| global.binding.as_ref().unwrap().binding);
    let parameters = rust_type(module, globals[0].ty);
    let [mut buffers, mut slices, mut raw, mut casts, mut writes] = [const { String::new() }; 5];
    for (index, global) in globals.iter().enumerate().skip(1) {
        assert_eq!(global.binding.as_ref().unwrap().binding as usize, index, "{name} skips a binding");
        let AddressSpace::Storage { access } = global.space else { panic!("{name} has a second uniform") };
        let (field, element) = (global.name.as_ref().unwrap(), rust_type(module, global.ty));
        let written = access.contains(StorageAccess::STORE);
        let (mutable, cast) = if written { ("mut", "write") } else { ("", "read") };
        write!(buffers, "pub {field}: &'a crate::engine::Buffer<{element}>, ").unwrap();
        write!(slices, "pub {field}: &'a {mutable} [{element}], ").unwrap();
        write!(raw, "buffers.{field}.raw(), ").unwrap();
        write!(casts, "{field}: memory.next().unwrap().{cast}(), ").unwrap();
        write!(writes, "{written}, ").unwrap();
    }
    let workgroup = module.entry_points[0].workgroup_size;
    format!(
        "pub static SHADER: crate::engine::Shader =
            crate::engine::Shader {{ name: {name:?}, source: {source:?}, workgroup: {workgroup:?}, writes: &[{writes}] }};
        pub struct Buffers<'a> {{ {buffers} }}
        pub struct Slices<'a> {{ {slices} }}
        impl crate::engine::Interface for {parameters} {{
            type Buffers<'a> = Buffers<'a>;
            type Slices<'a> = Slices<'a>;
            fn shader() -> &'static crate::engine::Shader {{ &SHADER }}
            fn raw(buffers: Buffers<'_>) -> Vec<crate::engine::RawBuffer> {{ vec![{raw}] }}
            fn slices<'a>(memory: &'a mut [crate::engine::Locked<'_>]) -> Slices<'a> {{
                let mut memory = memory.iter_mut();
                Slices {{ {casts} }}
            }}
        }}"
    )
}
