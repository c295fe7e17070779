from irreduce.languages.cxx.crashes.command import Cc1Command
from irreduce.source.crash_script import CrashScript


def test_a_script_from_windows_is_read_word_by_word():
    script = CrashScript.parse(
        b'# Crash reproducer for clang version 19.1.0\r\n# Driver args: "-c" "a.c"\r\n'
        rb' "C:\\My LLVM\\clang.exe" "-cc1" "-D" "A=\"\$(id)\"" "-x" "c" "a-1.c"' + b"\r\n"
    )
    assert script == (
        "clang version 19.1.0",
        r"C:\My LLVM\clang.exe",
        ("-D", 'A="$(id)"', "-x", "c"),
        "a-1.c",
    )


def test_flags_keep_their_values_and_write_no_file():
    words = (
        "-emit-obj -mllvm -global-isel -target-feature -sse -DE={} -o /b/a.o "
        "-split-dwarf-output /b/a.dwo -ftime-trace=/b/a.json"
    )
    command = Cc1Command.of("clang", words.split())
    assert command.flags[1:3] == (("-mllvm", "-global-isel"), ("-target-feature", "-sse"))
    assert command.without(command.flags[1:3]).text == (
        "clang -cc1 -emit-obj '-DE={''}' -split-dwarf-output /dev/null -ftime-trace=/dev/null "
        "-o /dev/null {}"
    )
