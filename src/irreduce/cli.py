"""The command line: options in, exit status out."""

import atexit
import gc
import os
import signal
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from irreduce.core.errors import IrreduceError, NotReproducedError

NOT_REPRODUCED, BAD_USAGE, INTERRUPTED = 1, 2, 130
GROUPS = {
    "Which failure": ("oracle", "regex", "loose", "hang", "list_only", "each_failure"),
    "How to check it": (
        *("run", "good", "test", "test_arg", "with_paths"),
        *("llvm", "gpu", "python", "julia", "entry", "keep_package"),
    ),
    "What to write": ("output", "json_path", "report", "anonymize", "reduce_passes", "emit_ir"),
    "Your files": ("writable", "unconfined", "sandbox"),
    "Time and machines": ("jobs", "timeout", "time_limit", "memory_limit", "resume", "scheduler"),
    "About": ("version", "usage"),
}
EXAMPLES = """\b
Examples:
  irreduce big.ll --oracle "does not dominate"
  irreduce crash.ll --run 'llc -mcpu=sm_80 {}'
  irreduce wrong.c --good 'gcc {} && ./a.out' --run 'clang -O2 {} && ./a.out'
  julia run.jl 2>&1 | irreduce -
  irreduce kernel.ll --gpu sm_80 --report bug
  irreduce sim.py --oracle "NRT required"

Exit status: 0 reduced, 1 the input does not show the failure, 2 bad usage or unreadable input,
130 interrupted with the best result saved."""


class ExpandedPath(click.Path):
    """A shell leaves the `~` of `--output=~/x` as it is."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


PATH = ExpandedPath(path_type=Path, readable=False)


def hang_up(number: int, frame: object) -> None:
    """A closing terminal and its shell each send this. The second must not cut the saving short."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


class GroupedCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Before parsing, which would stumble over the unquoted command's own options.
        flag = next(
            (arg for arg in args if arg.partition("=")[0] in ("--run", "--good", "--test")), ""
        )
        takers = ("--run", "--good", "--test", "--test-arg", "--oracle")
        is_stray = any(arg == "{}" and before not in takers for before, arg in pairwise(args))
        if flag and is_stray and not ctx.resilient_parsing:
            flag = flag.partition("=")[0]
            ctx.fail(f"{{}} is outside the command: quote all of it, as in {flag} 'llc {{}}'")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([record for name in names if (record := records[name])])


@click.command(
    "irreduce",
    cls=GroupedCommand,
    epilog=EXAMPLES,
    no_args_is_help=True,
    add_help_option=False,
    context_settings={"max_content_width": 100},
)
@click.argument(
    "names", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--oracle", metavar="TEXT", help="Text of the failure to keep. Default: the first.")
@click.option("--regex", is_flag=True, help="Read TEXT as a Python regular expression.")
@click.option("--loose", is_flag=True, help="Keep only TEXT, even if the bug becomes another.")
@click.option("--hang", is_flag=True, help="The failure is that the check outlasts --timeout.")
@click.option("--list", "list_only", is_flag=True, help="Show the distinct failures, and stop.")
@click.option("--all", "each_failure", is_flag=True, help="Write a reproducer for each failure.")
@click.option("--run", metavar="'CMD {}'", help="Your own command; {} is the candidate.")
@click.option(
    "--good",
    metavar="'CMD {}'",
    multiple=True,
    help="The failure is that --run prints something else.",
)
@click.option("--test", metavar="SCRIPT", help='A script that exits 0 for "still fails".')
@click.option("--test-arg", metavar="ARG", multiple=True, help="For SCRIPT, before the candidate.")
@click.option("--with", "with_paths", type=PATH, multiple=True, help="Copy this to each worker.")
@click.option(
    "--llvm", metavar="VERSION|PATH", help="Verify with this LLVM, opt, libLLVM or julia."
)
@click.option("--gpu", metavar="TARGET", help="Compile for sm_80, gfx90a, nvvm:sm_80, or rules.")
@click.option("--python", metavar="PATH", help="The program's interpreter. Default: from PATH.")
@click.option("--julia", metavar="PATH", help="The program's Julia. Default: from PATH.")
@click.option("--entry", metavar="FILE", help="The script to run, where INPUT is a folder.")
@click.option("--keep-package", metavar="NAME", multiple=True, help="Leave this one an import.")
@click.option("-o", "--output", type=PATH, help="The result. Default: NAME.reduced.EXT.")
@click.option("--json", "json_path", type=PATH, metavar="FILE", help="The run's facts, as JSON.")
@click.option("--report", type=PATH, metavar="DIR", help="A bug report that is ready to file.")
@click.option("--anonymize", is_flag=True, help="Replace the names that the failure does not need.")
@click.option("--reduce-passes", is_flag=True, help="Shrink the pipeline of an opt command too.")
@click.option("--emit-ir", is_flag=True, help="Also reduce the program's IR, and find the pass.")
@click.option("-j", "--jobs", type=int, metavar="N", help="Calls at once. Default: the cores.")
@click.option("--timeout", type=float, metavar="S", help="Limit for one call. Default: adaptive.")
@click.option("--time-limit", type=float, metavar="S", help="Stop then, with the best result.")
@click.option("--memory-limit", metavar="SIZE", help="For one call, such as 8G.")
@click.option("--sandbox", is_flag=True, help="Confine all calls, with no network or GPU.")
@click.option("--resume", is_flag=True, help="Go on from where the same command stopped.")
@click.option("--scheduler", metavar="ADDRESS", help="Run calls on this Dask cluster.")
@click.option("--writable", type=PATH, multiple=True, help="Writes there are real, not discarded.")
@click.option("--unconfined", is_flag=True, help="Let edited copies change any of your files.")
@click.help_option("--help", "-h", "usage")
@click.version_option(package_name="irreduce", message="irreduce %(version)s")
def main(
    names: tuple[str, ...],
    list_only: bool,
    each_failure: bool,
    json_path: Path | None,
    report: Path | None,
    memory_limit: str | None,
    **options: Any,
) -> None:
    """Reduce INPUT to the smallest one that has the same compiler failure.

    INPUT is LLVM IR or bitcode, a log with IR in it, a Python, Julia or CUDA program, a notebook,
    a project folder, or any text under --run. It may be compressed (.gz, .xz, .bz2, .zst), or - for
    standard input. It is never modified.
    """
    # IR modules and imports are many small objects that last. Collecting them, as Python also
    # does on exit, only takes time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from irreduce.core.options import Options, memory_size
    from irreduce.job.head_start import head_start
    from irreduce.report.progress import Display

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(
                number, hang_up if number == signal.SIGHUP else signal.default_int_handler
            )
    sys.setswitchinterval(0.0002)  # Threads here mostly wait for pipes.
    display = Display()
    try:
        memory = None if memory_limit is None else memory_size(memory_limit)
        chosen = Options(**options, memory_limit=memory)
        with head_start(names[0], chosen):
            from irreduce.job.batch import Batch

            batch = Batch(chosen, display, json_path, report)
            if list_only:
                batch.list_failures(names)
            else:
                batch.reduce(names, each_failure)
    except IrreduceError as error:
        is_absent = isinstance(error, NotReproducedError)
        display.say(str(error) if is_absent else f"irreduce: {error}")
        sys.exit(NOT_REPRODUCED if is_absent else BAD_USAGE)
    except KeyboardInterrupt:
        display.say("Interrupted.")
        sys.exit(INTERRUPTED)
    finally:
        display.close()
