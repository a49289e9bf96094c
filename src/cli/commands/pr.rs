//! `agent-loop pr`, and its two halves, `pr-round` and `pr-fix`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};

use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::pull::{PullFlags, commit_prefix};
use crate::cli::flags::run::loop_mode;
use crate::cli::flags::shared::FreshFlag;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::{Foreground, Suggest};
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{self, Format, Output};
use crate::engine::Mode;
use crate::error::failure;
use crate::github::Reference;
use crate::workflow::drive::attended::{Launcher, RunEnd, RunRequest};
use crate::workflow::drive::fix_step;
use crate::workflow::pull::creating::{self, Creation, Wanted};

#[derive(clap::Args)]
pub struct LoopArgs {
    /// A number, a URL or OWNER/REPO#N [default: this branch's pull request]
    pr: Option<Reference>,

    /// Also answer the threads of people with write access; they are never resolved
    #[arg(long)]
    include_humans: bool,

    /// Report the findings, and push nothing
    #[arg(long)]
    review_only: bool,

    /// With --review-only, also ask the coder which findings it accepts
    #[arg(long, requires = "review_only")]
    triage: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    fresh: FreshFlag,

    #[command(flatten)]
    create: CreateFlags,

    #[command(flatten)]
    flags: PullFlags,

    #[command(flatten)]
    ci: CiFlags,

    #[command(flatten)]
    bots: BotFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Opening a pull request")]
struct CreateFlags {
    /// Push this branch and open its pull request first, unless it has one
    #[arg(long, conflicts_with = "pr")]
    create: bool,

    /// Its title [default: the first commit's subject]
    #[arg(long, value_name = "TEXT", requires = "create", value_parser = NonEmptyStringValueParser::new())]
    title: Option<String>,

    /// Its description [default: the commits' messages, then the repository's template]
    #[arg(
        long,
        value_name = "TEXT",
        requires = "create",
        allow_hyphen_values = true
    )]
    body: Option<String>,

    /// The branch that it goes into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH", requires = "create")]
    base: Option<String>,

    /// Open it as a draft
    #[arg(long, requires = "create")]
    draft: bool,
}

impl CreateFlags {
    const NAMES: [&str; 5] = ["create", "title", "body", "base", "draft"];

    fn wanted(&self) -> Option<Wanted> {
        self.create.then(|| Wanted {
            title: self.title.clone(),
            body: self.body.clone(),
            base: self.base.clone(),
            is_draft: self.draft,
        })
    }
}

#[derive(clap::Args)]
pub struct RoundArgs {
    /// Refuse unless this is the head
    #[arg(long, value_name = "SHA", value_parser = commit_prefix)]
    head_sha: Option<String>,

    #[command(flatten)]
    fresh: FreshFlag,

    #[command(flatten)]
    step: StepArgs,
}

#[derive(clap::Args)]
pub struct StepArgs {
    /// A number, a URL or OWNER/REPO#N
    #[arg(long)]
    pr: Reference,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    flags: PullFlags,
}

pub async fn run_loop(args: LoopArgs, invocation: &Invocation) -> Result<Reply> {
    let flags = &args.flags;
    let output = Output::Loop(args.format);
    let mut foreground = Foreground::new(invocation, &flags.run, &flags.github, output).await?;
    flags.apply(&mut foreground.settings);
    args.ci.apply(&mut foreground.settings);
    args.bots.apply(&mut foreground.settings);
    foreground.settings.include_humans = args.include_humans.then_some(true);
    foreground.is_fresh = args.fresh.fresh;
    foreground.merges = args.ci.auto_merge;
    foreground.suggest = Suggest::Loop;
    let mode = loop_mode(args.triage, args.review_only);
    let reference = match args.create.wanted() {
        None => foreground.pull(args.pr.as_ref()).await?,
        Some(wanted) => {
            let (env, _) = foreground.set_up()?;
            let repo = flags.github.repo.as_ref();
            let number = match creating::create(&env, repo, &wanted, foreground.intent()).await? {
                Creation::Done(number) => number,
                Creation::Steps(steps) => {
                    return Ok(results::dry_run("this branch", &steps, None, json!({})));
                }
            };
            let reference = Reference { repo: None, number };
            foreground.line = foreground
                .line
                .on_target(&reference)
                .without(&CreateFlags::NAMES);
            reference
        }
    };
    let request = RunRequest::new(flags.target(&reference)?, mode);
    let mut attended = foreground.launch(request).await?;
    attended.run.announce().await?;
    let end = attended.complete().await?;
    Ok(output.reply(end, json!({"pr": reference.number}), invocation.json))
}

pub async fn run_round(args: RoundArgs, invocation: &Invocation) -> Result<Reply> {
    let step = args.step;
    let mut foreground = step.foreground(invocation).await?;
    foreground.is_fresh = args.fresh.fresh;
    let mut attended = foreground.launch(step.request(Mode::Review)?).await?;
    let head = attended.run.session().head();
    if let Some(expected) = args.head_sha
        && !head.as_str().starts_with(&expected)
    {
        return Err(failure(
            format!("the head is {}, not {expected}", head.short()),
            "push that commit first, or leave --head-sha out",
        ));
    }
    Ok(step.reply(attended.complete().await?, json!({})))
}

pub async fn run_fix(step: StepArgs, invocation: &Invocation) -> Result<Reply> {
    let foreground = step.foreground(invocation).await?;
    let mut attended = foreground.launch(step.request(Mode::Fix)?).await?;
    if attended.dry_run {
        return Ok(step.reply(attended.complete().await?, json!({})));
    }
    let fix = fix_step::run(attended).await?;
    let mut keys = json!({
        "noop": fix.is_noop,
        "previous_head_sha": fix.previous_head,
        "addressed_item_count": fix.addressed_items,
        "remaining_item_count": fix.remaining_items,
    });
    if fix.is_noop {
        keys["state"] = json!("noop");
        keys["reason"] = json!(fix.finished.outcome.message);
    }
    Ok(step.reply(fix.finished.into(), keys))
}

impl StepArgs {
    fn output(&self) -> Output {
        Output::Step {
            exit_code: self.exit_code,
        }
    }

    fn request(&self, mode: Mode) -> Result<RunRequest> {
        Ok(RunRequest::new(self.flags.target(&self.pr)?, mode))
    }

    async fn foreground<'a>(&'a self, invocation: &'a Invocation) -> Result<Foreground<'a>> {
        let flags = &self.flags;
        let mut foreground =
            Foreground::new(invocation, &flags.run, &flags.github, self.output()).await?;
        flags.apply(&mut foreground.settings);
        foreground.suggest = Suggest::PullSteps(self.pr.clone());
        Ok(foreground)
    }

    fn reply(&self, end: RunEnd, mut keys: Value) -> Reply {
        keys["pr"] = json!(self.pr.number);
        self.output().reply(end, keys, true)
    }
}
