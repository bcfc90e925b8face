use clap::Parser;
#[derive(Parser)]
enum Cli {
    #[command(subcommand)]
    Sandbox(eksact_sandbox::Command),
}
#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Cli::Sandbox(command) = Cli::parse();
    eksact_sandbox::run(command).await
}
