"""Loads one LLVM and answers requests, in a child that is replaced whenever LLVM ends it.

Run as a script, with "llvmlite" or the path of a libLLVM; to compile, also with a processor, its
features, and a triple to force or "". A request is a job's letter and a module, or the capital
letter and a module's path. A reply is a status byte (0 done, 1 rejected, 128 + N killed by signal
N) and the product. Messages go to standard error, where LLVM also puts its own before it aborts.
"""

import ctypes
import os
import sys
from typing import Any, BinaryIO

REQUESTS, REPLIES = 3, 4
HEADER_BYTES = 8
DISASSEMBLE, ASSEMBLE, COMPILE = b"d", b"a", b"c"
# Without this LLVM verifies while it parses a module with debug info, and aborts. It has the
# option from version 18 on.
KEEP_BROKEN_DEBUG_INFO = "--disable-auto-upgrade-debug-info"
RETURN_STATUS = 2
# A child that has read this much exits, which returns its memory sooner than freeing would.
LARGE_BYTES = 1 << 20
BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


class Encoded:
    """Stands in for the text that llvmlite wants to encode: any bytes, and no two more copies."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def encode(self, encoding: str) -> bytes:
        return self._data


class Llvmlite:
    """Each method raises RuntimeError with LLVM's message, as those of `Library` do."""

    def __init__(self, *machine: str) -> None:
        os.environ["LLVMLITE_ENABLE_OPAQUE_POINTERS"] = "1"  # Before 0.45, `ptr` needs this.
        from llvmlite import binding

        if binding.llvm_version_info[0] >= 18:
            binding.set_option("irreduce", KEEP_BROKEN_DEBUG_INFO)
        if machine:
            binding.initialize_all_targets()
            binding.initialize_all_asmprinters()
        self._llvm, self._machine = binding, machine
        self._held: list[Any] = []

    def parse(self, data: bytes) -> Any:
        self._held = [context := self._llvm.create_context()]
        if data.startswith(BITCODE):
            module = self._llvm.parse_bitcode(data, context)
        else:
            module = self._llvm.parse_assembly(Encoded(data.replace(b"\0", b"\\00")), context)
        self._held.append(module)
        return module

    def verify(self, module: Any) -> None:
        module.verify()

    def text(self, module: Any) -> bytes:
        return str(module).encode()

    def bitcode(self, module: Any) -> bytes:
        return bytes(module.as_bitcode())

    def assembly(self, module: Any) -> bytes:
        """As `llc` does it: the target's data layout replaces the module's."""
        cpu, features, triple = self._machine
        module.triple = triple or module.triple
        target = self._llvm.Target.from_triple(module.triple)
        machine = target.create_target_machine(cpu, features, codemodel="default")
        module.data_layout = str(machine.target_data)
        module.verify()
        return bytes(machine.emit_assembly(module).encode())

    def release(self) -> None:
        while self._held:
            self._held.pop().close()


class Library:
    """The C API of a libLLVM."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._context = self._module = 0
        if hasattr(self._library, "LLVMGetOperandBundleTag"):  # New in 18.
            arguments = (ctypes.c_char_p * 2)(b"irreduce", KEEP_BROKEN_DEBUG_INFO.encode())
            self._call("LLVMParseCommandLineOptions", 2, arguments, b"")

    def _call(self, name: str, *arguments: Any) -> int:
        function = getattr(self._library, name)
        function.restype = ctypes.c_void_p
        return function(*(ctypes.c_void_p(a) if type(a) is int else a for a in arguments)) or 0

    def _checked(self, name: str, *arguments: Any) -> None:
        message = ctypes.c_char_p()
        failed = self._call(name, *arguments, ctypes.byref(message)) & 1
        said = (message.value or b"").decode(errors="replace")
        self._call("LLVMDisposeMessage", message)
        if failed:
            raise RuntimeError(said)

    def parse(self, data: bytes) -> Any:
        self._context, module = self._call("LLVMContextCreate"), ctypes.c_void_p()
        buffer = self._call("LLVMCreateMemoryBufferWithMemoryRange", data, len(data), b"<input>", 1)
        self._checked("LLVMParseIRInContext", self._context, buffer, ctypes.byref(module))
        return module

    def verify(self, module: Any) -> None:
        self._checked("LLVMVerifyModule", module, RETURN_STATUS)

    def text(self, module: Any) -> bytes:
        return ctypes.string_at(self._call("LLVMPrintModuleToString", module))

    def bitcode(self, module: Any) -> bytes:
        buffer = self._call("LLVMWriteBitcodeToMemoryBuffer", module)
        start, size = (self._call(f"LLVMGetBuffer{part}", buffer) for part in ("Start", "Size"))
        return ctypes.string_at(start, size)

    def release(self) -> None:
        self._call("LLVMContextDispose", self._context)  # The module goes with it.


def answer(backend: Llvmlite | Library, job: bytes, data: bytes) -> bytes:
    try:
        module = backend.parse(data)
        if job == DISASSEMBLE:
            return b"\0" + backend.text(module)
        if job == ASSEMBLE:
            return b"\0" + backend.bitcode(module)
        if job == COMPILE and isinstance(backend, Llvmlite):
            return b"\0" + backend.assembly(module)
        backend.verify(module)
    except (RuntimeError, UnicodeError) as error:
        said = str(error).removeprefix("LLVM IR parsing error\n")
        print(said, file=sys.stderr, flush=True)
        return b"\1"
    return b"\0"


def reply(data: bytes) -> None:
    with open(REPLIES, "wb", closefd=False) as replies:
        replies.write(len(data).to_bytes(HEADER_BYTES, "little") + data)


def serve(backend: Llvmlite | Library, requests: BinaryIO) -> bool:
    """Answer until the requests end (False), or until a fresh child should take over (True)."""
    while header := requests.read(HEADER_BYTES):
        job, data = requests.read(1), requests.read(int.from_bytes(header, "little") - 1)
        if job.isupper():
            with open(data, "rb") as file:
                data = file.read()
        reply(answer(backend, job.lower(), data))
        if len(data) > LARGE_BYTES or job == COMPILE:  # Back ends keep state.
            return True
        backend.release()
    return False


def main(which: str, *machine: str) -> None:
    backend: Llvmlite | Library = Llvmlite(*machine) if which == "llvmlite" else Library(which)
    finished, replaced = 70, 71
    while True:
        if not (child := os.fork()):
            with open(REQUESTS, "rb") as requests:
                os._exit(replaced if serve(backend, requests) else finished)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == finished:
            return
        if status != replaced:
            reply(bytes([128 - status if status < 0 else 1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
