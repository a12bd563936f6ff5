//! Running a script or function on behalf of a client, and killing it.

use std::time::{Duration, Instant};

use crate::dispatch::{self, admission, replica_rules};
use crate::engine::scripting::Program;
use crate::engine::{Context, LogRecord, RunningScript, Stop};
use crate::lua::{Call, Flags, Host, Kind, Random};
use crate::protocol::{Args, Argv, Error, Protocol, Reply, Result};

const LOAD_TIMEOUT: Duration = Duration::from_millis(500);

/// What a command gives to the program that it runs.
pub struct Invocation<'a> {
    command: Argv<'a>,
    keys: Argv<'a>,
    arguments: Argv<'a>,
    read_only: bool,
}

impl<'a> Invocation<'a> {
    /// `args` is at the first key.
    #[inline]
    pub fn new(mut args: Args<'a>, keys: i64, read_only: bool) -> Result<Invocation<'a>> {
        let count = usize::try_from(keys).or(Err(Error::fixed("ERR Number of keys can't be negative")))?;
        let keys = args.take(count).or(Err(Error::TOO_FEW_KEYS))?;
        Ok(Invocation { command: args.all(), keys, arguments: args.rest(), read_only })
    }
}

pub fn run(cx: &mut Context, program: &Program, invocation: Invocation) -> Result<Reply> {
    let Invocation { command, keys, arguments, read_only } = invocation;
    if let Some(flags) = program.flags {
        check_flags(cx, flags, read_only)?;
    }
    let flags = program.flags.unwrap_or_default();
    cx.begin_script(RunningScript {
        name: smallvec::SmallVec::from_slice(&program.name),
        is_function: program.kind == Kind::Functions,
        read_only: read_only || flags.has(Flags::NO_WRITES),
        allows_oom: needs_no_memory(flags),
        keeps_to_slot: program.flags.is_some() && !flags.has(Flags::ALLOW_CROSS_SLOT_KEYS),
        ..RunningScript::default()
    });
    let call =
        Call { source: &program.source, function: program.function, name: &program.name, keys, arguments };
    let outcome = program.runtime.lock().run(&call, &mut Server { cx, task: Task::Running(command) });
    cx.end_script();
    cx.error_counted = outcome.counted;
    outcome.reply
}

pub fn needs_no_memory(flags: Flags) -> bool {
    flags.has(Flags::ALLOW_OOM) || flags.has(Flags::NO_WRITES)
}

/// A program that declares flags is refused before it starts, not at its first write. Admission has seen
/// to memory and replicas already, unless the program was loaded in the same transaction.
fn check_flags(cx: &mut Context, flags: Flags, read_only: bool) -> Result<()> {
    if !needs_no_memory(flags) && admission::is_out_of_memory(cx) {
        return Err(Error::fixed(
            "OOM allow-oom flag is not set on the script, can not run it when used memory > 'maxmemory'",
        ));
    }
    if !flags.has(Flags::NO_WRITES) && replica_rules::lacks_replicas(cx) {
        return Err(replica_rules::NO_REPLICAS);
    }
    if flags.has(Flags::NO_CLUSTER) && cx.state.options.cluster_rules {
        return Err(Error::fixed("ERR Can not run script on cluster, 'no-cluster' flag is set."));
    }
    if read_only && !flags.has(Flags::NO_WRITES) {
        return Err(Error::fixed("ERR Can not execute a script with write flag using *_ro command."));
    }
    Ok(())
}

pub enum Task<'a> {
    /// For this command.
    Running(Argv<'a>),
    /// A library, since this moment.
    Loading(Instant),
}

/// The engine, as Lua sees it.
pub struct Server<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub task: Task<'a>,
}

impl Host for Server<'_, '_> {
    fn call(&mut self, command: Argv, protocol: Protocol) -> Result<Reply> {
        if let Some(script) = &mut self.cx.state.script {
            script.protocol = protocol;
        }
        dispatch::call_from_script(self.cx, command)
    }

    fn permits(&mut self, argv: Argv) -> Result<bool> {
        let Ok(command) = admission::resolve_as_sent(self.cx, argv) else {
            return Err(Error::fixed("ERR Invalid command passed to redis.acl_check_cmd()"));
        };
        if !command.accepts(argv.len()) {
            return Err(Error::fixed("ERR Wrong number of args for redis.acl_check_cmd()"));
        }
        Ok(dispatch::permissions::check(self.cx, command, argv).is_ok())
    }

    fn log(&mut self, level: u8, message: Vec<u8>) {
        self.cx.state.log.add(LogRecord { level, message });
    }

    fn set_replicating(&mut self, is_on: bool) {
        if let Some(script) = &mut self.cx.state.script {
            script.skips_replicas = !is_on;
        }
    }

    fn pause(&mut self) -> Result<()> {
        match self.task {
            Task::Running(command) => self.cx.script_pause(command).map_err(|stop| match stop {
                Stop::Killed => Error::fixed("ERR Script killed by user with SCRIPT KILL..."),
                Stop::Interrupted => Error::fixed("ERR Script interrupted"),
            }),
            Task::Loading(since) if since.elapsed() > LOAD_TIMEOUT => {
                Err(Error::fixed("ERR FUNCTION LOAD timeout"))
            }
            Task::Loading(_) => Ok(()),
        }
    }

    fn random(&mut self) -> &mut Random {
        if let Some(footprint) = self.cx.state.observers.footprint() {
            footprint.used_random = true;
        }
        &mut self.cx.state.scripting().random
    }

    fn memory_limit(&self) -> usize {
        usize::try_from(self.cx.state.config.lua_memory_limit).unwrap_or(usize::MAX)
    }
}

/// SCRIPT KILL
pub fn script_kill(cx: &mut Context, _: Args) -> Result<Reply> {
    kill(cx, false)
}

/// FUNCTION KILL
pub fn function_kill(cx: &mut Context, _: Args) -> Result<Reply> {
    kill(cx, true)
}

fn kill(cx: &mut Context, is_function: bool) -> Result<Reply> {
    let script =
        cx.state.script.as_mut().ok_or(Error::fixed("NOTBUSY No scripts in execution right now."))?;
    if script.wrote {
        return Err(Error::fixed(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either \
             wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.",
        ));
    }
    if script.is_function != is_function {
        return Err(admission::busy(script.is_function));
    }
    script.killed = true;
    Ok(Reply::OK)
}
