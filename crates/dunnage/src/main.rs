//! The one binary.

mod args;
mod commands;
mod log;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Cli;
use crate::terminal::Terminal;

/// Trees are many small allocations that are walked many times, and this keeps them close together.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Trees and templates are walked by recursion, to depths that the limits bound. Only the pages
/// touched cost memory.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new()
        .name("dunnage".into())
        .stack_size(STACK_BYTES)
        .spawn(run);
    match worker {
        Ok(worker) => worker.join().unwrap_or(ExitCode::FAILURE),
        Err(_) => run(),
    }
}

fn run() -> ExitCode {
    if log::is_asked_for() {
        log::start();
    }
    if dunnage_terraform::is_plugin_launch() {
        return serve(dunnage_terraform::serve());
    }
    if let Some(package) = dunnage_pulumi::Package::of_this_process() {
        return serve(dunnage_pulumi::serve(package));
    }
    let terminal = Terminal::new();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap's own status for a mistake is 2, which here means that a plan has changes.
        Err(mut error) => {
            let words: Vec<String> = std::env::args_os()
                .skip(1)
                .map(|word| word.to_string_lossy().into())
                .collect();
            args::add_tip(&mut error, &words);
            terminal.show_usage(&error, &words);
            return if error.use_stderr() {
                ExitCode::FAILURE
            } else {
                ExitCode::SUCCESS
            };
        }
    };
    if cli.verbose {
        log::start();
    }
    commands::run(cli.command, &terminal).unwrap_or_else(|diagnostics| {
        terminal.report(&diagnostics);
        ExitCode::FAILURE
    })
}

/// Runs as a provider, until the program that started it is done.
fn serve(provider: impl Future<Output = Result<(), dunnage_syntax::Diagnostic>>) -> ExitCode {
    match commands::online(async { Ok(provider.await?) }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(diagnostics) => {
            Terminal::new().report(&diagnostics);
            ExitCode::FAILURE
        }
    }
}
