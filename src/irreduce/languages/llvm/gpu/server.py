"""llvmlite's back ends, each request in a child of its own, since they abort on what they refuse.

Run as a module, with a processor, its features, and a triple to force or "". A request is a
module. A reply is a status byte, as in the verifier's server, and the assembly.
"""

import os
import sys

from irreduce.languages.llvm.oracles.server import HEADER_BYTES, REQUESTS, Llvmlite, reply


def compile_module(reader: Llvmlite, data: bytes, cpu: str, features: str, triple: str) -> bytes:
    """As `llc` does it: the target's data layout replaces the module's."""
    from llvmlite import binding

    module = reader.parse(data)
    module.triple = triple or module.triple
    target = binding.Target.from_triple(module.triple)
    machine = target.create_target_machine(cpu, features, codemodel="default")
    module.data_layout = str(machine.target_data)
    module.verify()
    return bytes(machine.emit_assembly(module).encode())


def main(cpu: str, features: str, triple: str) -> None:
    from llvmlite import binding

    reader = Llvmlite()
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    with open(REQUESTS, "rb") as requests:
        while header := requests.read(HEADER_BYTES):
            data = requests.read(int.from_bytes(header, "little"))
            if not data:  # A greeting, to keep the start out of the first call's time.
                reply(b"\0")
            elif not (child := os.fork()):
                try:
                    reply(b"\0" + compile_module(reader, data, cpu, features, triple))
                except (RuntimeError, UnicodeError) as error:
                    said = str(error).removeprefix("LLVM IR parsing error\n")
                    print(said, file=sys.stderr, flush=True)
                    os._exit(1)
                os._exit(0)
            elif status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                reply(bytes([128 - status if status < 0 else status]))


if __name__ == "__main__":
    main(*sys.argv[1:])
