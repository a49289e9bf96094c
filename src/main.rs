fn main() -> std::process::ExitCode {
    agent_loop::main()
}
