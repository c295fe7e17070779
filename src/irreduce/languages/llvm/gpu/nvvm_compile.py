"""Verify and compile NVVM IR with libNVVM. It needs no GPU, and only Python's own library.

usage: python3 nvvm_compile.py LIBNVVM compute_80 INPUT.ll OUTPUT.ptx
"""

import ctypes
import sys


def main(library: str, architecture: str, source: str, output: str) -> int:
    nvvm, program = ctypes.CDLL(library), ctypes.c_void_p()
    nvvm.nvvmGetErrorString.restype = ctypes.c_char_p

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvvm, f"nvvmGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value + 1)
        getattr(nvvm, f"nvvmGet{what}")(program, text)
        return text.value

    with open(source, "rb") as file:
        module = file.read()
    flags = (ctypes.c_char_p * 1)(b"-arch=" + architecture.encode())
    result = (
        nvvm.nvvmCreateProgram(ctypes.byref(program))
        or nvvm.nvvmAddModuleToProgram(program, module, ctypes.c_size_t(len(module)), b"input")
        or nvvm.nvvmVerifyProgram(program, len(flags), flags)
        or nvvm.nvvmCompileProgram(program, len(flags), flags)
    )
    if result:
        sys.stderr.buffer.write(
            b"%s\n%s\n" % (fetch("ProgramLog"), nvvm.nvvmGetErrorString(result))
        )
        return 1
    with open(output, "wb") as ptx:
        ptx.write(fetch("CompiledResult"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
