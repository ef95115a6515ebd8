//! An image depends on the spikes alone: not on the range, the batch, the threads or the adapter's limits.

mod common;

use std::sync::LazyLock;

use clap::ValueEnum;
use common::*;
use spikeglow::bench::{CHECK_SIZES, Clip, check};
use spikeglow::metrics::psnr;
use spikeglow::{Cfa, Encoding, Engine, Error, FrameLayout, Images, Method, Reconstructor, Settings, Tone, wgpu};

/// Longer than any method's reach both ways, and odd in every dimension.
static CLIP: LazyLock<Clip> = LazyLock::new(|| Clip::new(&CPU, size(45, 27), Cfa::Grbg, 811).unwrap());

#[test]
fn any_range_batch_and_thread_count_give_the_same_bytes() {
    let one_thread = Engine::cpu(1).unwrap();
    for &method in Method::value_variants() {
        let whole = reconstruct(&CPU, CLIP.recording(), &settings(method, Cfa::Grbg, ":"));
        assert_eq!(whole.len(), 811);
        for (frames, batch) in [("0", 1), ("810", 32), ("383:420", 4), ("5::7", 16), ("1::405", 2), ("700:", 8)] {
            let part = Settings { batch: Some(batch), ..settings(method, Cfa::Grbg, frames) };
            let expected: Vec<_> = part.frames.iter().map_while(|frame| whole.get(frame as usize).cloned()).collect();
            assert!(reconstruct(&one_thread, CLIP.recording(), &part) == expected, "{method} {frames}");
        }
    }
}

#[test]
fn the_shaders_agree_with_the_cpu_and_with_themselves() {
    let clip = Clip::new(&CPU, size(101, 70), Cfa::Bggr, 75).unwrap();
    for (&method, cfa) in Method::value_variants().iter().flat_map(|method| [(method, Cfa::Bggr), (method, Cfa::None)])
    {
        let sparse = settings(method, cfa, "0::37");
        let [cpu, gpu] = [&CPU, &GPU].map(|engine| reconstruct(engine, clip.recording(), &sparse));
        let agreement = psnr(&cpu.concat(), &gpu.concat());
        assert!(agreement >= 50.0, "{method} {cfa:?}: {agreement} dB");
        let dense = Settings { batch: Some(2), ..settings(method, cfa, "35:39") };
        assert!(reconstruct(&GPU, clip.recording(), &dense)[2] == gpu[1], "{method} {cfa:?}");
    }
}

#[test]
fn every_shader_matches_its_twin_in_every_case() {
    let found = check(&GPU, &CHECK_SIZES).unwrap();
    assert!(found.iter().all(|found| found.holds()), "{found:?}");
}

#[test]
fn small_buffers_split_the_work_and_change_nothing() {
    let clip = Clip::new(&CPU, size(30, 900), Cfa::Rggb, 70).unwrap();
    for engine in [&*CPU, &GPU] {
        for &method in Method::value_variants() {
            let settings = settings(method, Cfa::Rggb, "30:34");
            let limit = match method {
                Method::Tfp => 350_000,
                // Its rings of estimates aren't cut into bands.
                Method::Net => 3_700_000,
                _ => 1_200_000,
            };
            let limited = reconstruct(&engine.clone().with_buffer_limit(limit), clip.recording(), &settings);
            assert!(limited == reconstruct(engine, clip.recording(), &settings), "{method} on {engine}");
        }
    }
}

#[test]
fn pushing_odd_pieces_equals_reading_and_allocates_nothing() {
    for &method in Method::value_variants() {
        let (engine, settings, mut pushed) =
            (Engine::cpu(2).unwrap(), settings(method, Cfa::Grbg, "600::9"), Vec::new());
        let mut reconstructor = Reconstructor::new(&engine, CLIP.layout(), &settings).unwrap();
        engine.take_costs();
        let mut keep = |images: Images| {
            pushed.extend(images.rates()?.map(|(_, rates)| rates.into_owned()));
            Ok::<_, Error>(())
        };
        CLIP.bytes.chunks(1777).chain([&[1u8; 9][..]]).for_each(|piece| reconstructor.push(piece, &mut keep).unwrap());
        reconstructor.finish(&mut keep).unwrap();
        assert_eq!(engine.take_costs().allocations, 0);
        assert!(pushed == reconstruct(&CPU, CLIP.recording(), &settings), "{method}");
    }
}

#[test]
fn unwritten_memory_never_reaches_an_image() {
    let poisoned = Engine::checked_against(&CPU).unwrap();
    for &method in Method::value_variants() {
        let settings = settings(method, Cfa::Grbg, "0::405");
        assert!(
            reconstruct(&poisoned, CLIP.recording(), &settings) == reconstruct(&CPU, CLIP.recording(), &settings),
            "{method}"
        );
    }
}

fn own_device() -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    pollster::block_on(adapter.request_device(&Default::default())).unwrap()
}

#[test]
fn resident_images_are_buffers_on_the_callers_device() {
    let (device, queue) = own_device();
    let engine = Engine::on_device(device.clone(), queue.clone());
    let settings = Settings { resident: true, batch: Some(1), ..settings(Method::default(), Cfa::Grbg, "40:45") };
    let reconstructor = Reconstructor::new(&engine, CLIP.layout(), &settings).unwrap();
    let layout = reconstructor.image_layout();
    let (pitch, usage) = (layout.image_pitch() as u64, wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ);
    let kept = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 5 * pitch,
        usage,
        mapped_at_creation: false,
    });
    let copy = |images: Images| {
        let (mut commands, index) =
            (device.create_command_encoder(&Default::default()), images.frames().next().unwrap() - 40);
        commands.copy_buffer_to_buffer(images.device_buffer().unwrap(), 0, &kept, index * pitch, pitch);
        queue.submit([commands.finish()]);
        Ok::<_, Error>(())
    };
    reconstructor.run(&mut CLIP.recording(), copy).unwrap();
    kept.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let padded: Vec<f32> = bytemuck::pod_collect_to_vec(&kept.get_mapped_range(..).unwrap());
    let rates: Vec<f32> = padded.chunks(layout.row_pitch() / 4).flat_map(|row| &row[..45 * 3]).copied().collect();
    assert!(rates == reconstruct(&engine, CLIP.recording(), &Settings { resident: false, ..settings }).concat());
}

#[test]
fn a_device_lost_in_mid_stream_is_an_error() {
    for resident in [false, true] {
        let (device, queue) = own_device();
        let engine = Engine::on_device(device.clone(), queue);
        let settings = Settings { resident, window: 5, ..settings(Method::Tfp, Cfa::None, ":") };
        let mut reconstructor = Reconstructor::new(&engine, CLIP.layout(), &settings).unwrap();
        let ignore = |_: Images| Ok::<_, Error>(());
        reconstructor.push(&CLIP.bytes, ignore).unwrap();
        device.destroy();
        let outcome = reconstructor.push(&CLIP.bytes, ignore).and_then(|()| reconstructor.finish(ignore));
        std::assert_matches!(outcome, Err(Error::Device(_)));
    }
}

#[test]
fn a_recording_of_another_size_and_rates_of_bytes_are_errors() {
    let (other, tfi) = (FrameLayout::plain(size(8, 8)), settings(Method::Tfi, Cfa::None, "0"));
    let run = |layout, settings: &Settings| {
        let reconstructor = Reconstructor::new(&CPU, layout, settings).unwrap();
        reconstructor.run(&mut CLIP.recording(), |images| images.rates().map(drop)).unwrap_err().to_string()
    };
    assert!(run(other, &tfi).contains("another size"));
    let encoding = Encoding::U8(Tone { gains: [1.0; 3], gamma: 1.0 });
    assert!(run(CLIP.layout(), &Settings { encoding, ..tfi }).contains("aren't rates"));
}

#[test]
fn a_buffer_past_the_limit_is_an_error() {
    let refused = Reconstructor::new(&GPU.clone().with_buffer_limit(1000), CLIP.layout(), &Settings::default());
    assert!(matches!(refused, Err(Error::Device(cause)) if cause.contains("need a buffer")));
}
