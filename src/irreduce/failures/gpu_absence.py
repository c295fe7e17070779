"""What libraries say where there is no GPU, no driver, or only a build for the CPU."""

NO_GPU = (
    r"(?i)not (?:compiled|linked|built) with (?:support for )?(?:CUDA|ROCm|HIP|GPU)"
    r"|without (?:ATen_cuda|CUDA support)|with arguments from the '(?:CUDA|HIP)' backend"
    r"|Found no NVIDIA driver|No (?:CUDA|HIP) GPUs are available|no CUDA-capable device"
    r"|CUDA_ERROR_NO_DEVICE|cudaError(?:NoDevice|InsufficientDriver)|hipErrorNoDevice"
    r"|CUDA driver (?:version is insufficient|not found|library cannot be found)"
    r"|CudaSupportError|0 active drivers|libcuda\.so[.\d]*:? cannot|CUDA(?:\.jl)? is not functional"
    r"|Unknown backend:? '?(?:gpu|cuda)|torch\.cuda\.is_available\(\) is False"
    r"|torch\._C' has no attribute '_cuda|instantiate dummy base class"
)
