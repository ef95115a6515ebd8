//! Times every kernel on both back ends, over the cases that `spikeglow bench --check` checks.
//!
//! `cargo bench --bench kernels -- [WxH] [part of a case's name]`
//!
//! The size is the spike sensor's. The trackers run at 640x512, with over 1,000 live dots.

use std::time::Duration;

use spikeglow::bench::{Case, Clip, ThermalClip, cases, time_tracker, tracker_cases};
use spikeglow::{Backend, Cfa, Costs, Engine, Error, Reconstructor, Settings, Size};

fn main() -> Result<(), Error> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (sizes, filters): (Vec<_>, Vec<_>) = words.iter().partition(|word| word.parse::<Size>().is_ok());
    let size: Size = sizes.first().map_or("400x250", |size| size).parse()?;
    let is_wanted = |name: &str| filters.iter().all(|part| name.contains(*part));
    for backend in [Backend::Cpu, Backend::Gpu] {
        let engine = Engine::new(backend)?;
        println!("{size} on {engine}\n{:22} {:20} {:>14} {:>7}", "case", "kernel", "us a dispatch", "GB/s");
        if !engine.time_kernels(true) {
            return Err(Error::Device(format!("{engine} has no timestamps")));
        }
        let clip = Clip::new(&engine, size, Cfa::Rggb, 96)?;
        report("simulate", engine.take_costs());
        for Case { name, settings } in cases(size).into_iter().filter(|case| is_wanted(&case.name)) {
            let settings = Settings { frames: "32:64".parse()?, ..settings };
            // The first run compiles shaders.
            for _ in 0..2 {
                engine.take_costs();
                Reconstructor::new(&engine, clip.layout(), &settings)?
                    .run(&mut clip.recording(), |_| Ok::<_, Error>(()))?;
            }
            report(&name, engine.take_costs());
        }
        for settings in tracker_cases() {
            let name = format!("track {} {:?}", settings.method, settings.reversal).to_lowercase();
            if is_wanted(&name) {
                report(&name, time_tracker(&engine, &ThermalClip::crowded()?, &settings, Duration::ZERO)?.costs);
            }
        }
    }
    Ok(())
}

fn report(case: &str, costs: Costs) {
    for (kernel, cost) in costs.kernels {
        let (microseconds, rate) =
            (1e6 * cost.seconds / cost.dispatches as f64, cost.bytes as f64 / 1e9 / cost.seconds);
        println!("{case:22} {kernel:20} {microseconds:14.1} {rate:7.1}");
    }
}
