//! Every shader translates for Vulkan, Direct3D 12 and Metal, in the oldest and newest language that wgpu would ask for.

use naga::Module;
use naga::back::{hlsl, msl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy::Restrict};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use spikeglow::SHADERS;

/// As the engine asks of wgpu.
fn checked() -> BoundsCheckPolicies {
    BoundsCheckPolicies { index: Restrict, buffer: Restrict, ..BoundsCheckPolicies::default() }
}

/// Translates each shader as an adapter with f16, or one without it, would get it.
#[track_caller]
fn translates(has_f16: bool, language: &str, translate: impl Fn(&Module, &ModuleInfo) -> Result<(), String>) {
    let f16 = if has_f16 { Capabilities::SHADER_FLOAT16 } else { Capabilities::empty() };
    let failures = SHADERS.iter().filter_map(|shader| {
        let module = naga::front::wgsl::parse_str(&shader.wgsl(has_f16)).expect(shader.name);
        let info = Validator::new(ValidationFlags::all(), f16).validate(&module).expect(shader.name);
        translate(&module, &info).err().map(|cause| format!("{}: {cause}", shader.name))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "in {language}: {failures:#?}");
}

#[test]
fn some_shader_has_an_f16_form() {
    assert!(SHADERS.iter().any(|shader| shader.wgsl(true).contains("enable f16")));
}

#[test]
fn to_spir_v() {
    for (lang_version, has_f16) in [((1, 0), false), ((1, 0), true), ((1, 6), false), ((1, 6), true)] {
        let options = spv::Options { lang_version, bounds_check_policies: checked(), ..spv::Options::default() };
        translates(has_f16, &format!("SPIR-V {lang_version:?}"), |module, info| {
            spv::write_vec(module, info, &options, None).map(drop).map_err(|cause| cause.to_string())
        });
    }
}

/// Windows' own compiler stops at 5.1, and f16 needs 6.2.
#[test]
fn to_hlsl() {
    use hlsl::ShaderModel::{V5_1, V6_2, V6_9};
    for (shader_model, has_f16) in [(V5_1, false), (V6_2, true), (V6_9, false), (V6_9, true)] {
        let options = hlsl::Options { shader_model, force_loop_bounding: false, ..hlsl::Options::default() };
        translates(has_f16, &format!("HLSL {shader_model:?}"), |module, info| {
            let written = hlsl::Writer::new(String::new(), &options, &Default::default()).write(module, info, None);
            let entry = written.map_err(|cause| cause.to_string())?.entry_point_names.remove(0);
            entry.map(drop).map_err(|cause| cause.to_string())
        });
    }
}

/// Rust runs on macOS 10.12 and later, whose language is 1.2. Every Metal device has f16, but a caller's may leave it off.
#[test]
fn to_msl() {
    for (lang_version, has_f16) in [((1, 2), false), ((1, 2), true), ((4, 0), false), ((4, 0), true)] {
        let options = msl::Options {
            lang_version,
            bounds_check_policies: checked(),
            force_loop_bounding: false,
            ..msl::Options::default()
        };
        translates(has_f16, &format!("MSL {lang_version:?}"), |module, info| {
            let written = msl::write_string(module, info, &options, &Default::default());
            let entry = written.map_err(|cause| cause.to_string())?.1.entry_point_names.remove(0);
            entry.map(drop).map_err(|cause| cause.to_string())
        });
    }
}
