//! The `spikeglow` command.

fn main() -> std::process::ExitCode {
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread runs yet. With no desktop session, Mesa's device-select layer only prints errors.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    spikeglow::cli::main(std::env::args_os()).into()
}
