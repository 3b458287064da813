//! The `spillover` command.

/// The system's allocator took an eighth of a large run's CPU time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    spillover::cli::main()
}
