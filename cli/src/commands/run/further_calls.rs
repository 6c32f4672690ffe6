//! `--then`, written out because clap's derive can't keep each occurrence's values apart.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

const HELP: &str = "Call again on these inputs, with the state left so far: the last method, or else @METHOD";

/// The inputs of each call after the first, perhaps after `@METHOD`.
pub struct FurtherCalls(pub Vec<Vec<String>>);

impl Args for FurtherCalls {
    fn augment_args(command: Command) -> Command {
        let then =
            Arg::new("then").long("then").value_name("[@METHOD] INPUT.npy").num_args(0..).action(ArgAction::Append);
        command.arg(then.allow_negative_numbers(true).help(HELP))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for FurtherCalls {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let calls = matches.get_occurrences::<String>("then").into_iter().flatten();
        Ok(Self(calls.map(|inputs| inputs.cloned().collect()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|calls| *self = calls)
    }
}
