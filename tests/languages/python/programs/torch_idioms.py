"""Host code that is valid on a GPU. Prints the name of each idiom that fails."""

import copy
import io
import threading
import traceback

import torch
import triton
import triton.language as tl

GPU = torch.device("cuda", 0)
F = torch.nn.functional


@triton.jit
def touch(x):
    tl.store(x, tl.load(x))


def ones(*shape, **more):
    return torch.ones(*shape or (2, 2), device="cuda", **more)


def devices():
    x, host = ones(), torch.ones(2, 2)
    assert (x.device, x.is_cuda, x.is_cpu, x.get_device()) == (GPU, True, False, 0)
    assert triton.runtime.driver.active.get_active_torch_device() == GPU
    for made in (x + 1, x[0], x.T, x.half(), torch.zeros_like(x), x.new_empty(3), *x.chunk(2)):
        assert made.device == GPU
    for moved in (host.cuda(), host.to(0), host.to(x), host.to(device=GPU), host.type_as(x)):
        assert moved.is_cuda
    assert not any(one.is_cuda for one in (host, x.cpu(), x.to("cpu"), host.copy_(x)))
    assert x.is_cuda and x.cuda() is x and x.cpu().numpy().sum() == 4
    assert torch.tensor([1], device="cuda").is_cuda and torch.as_tensor(host, device=0).is_cuda


def modules():
    model = torch.nn.TransformerEncoderLayer(4, 2, 4).to("cuda", torch.bfloat16)
    assert model(ones(2, 1, 4, dtype=torch.bfloat16)).is_cuda
    assert all(p.is_cuda for p in copy.deepcopy(model).parameters())
    assert not any(p.is_cuda for p in model.cpu().parameters())


def optimisers():
    model = torch.nn.Linear(2, 2).cuda()
    for more in ({}, {"fused": True}, {"foreach": True}):
        optimiser, scaler = torch.optim.AdamW(model.parameters(), **more), torch.amp.GradScaler()
        scaler.scale(model(ones()).sum()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimiser)
        scaler.update()
    assert model.weight.grad.is_cuda


def autocast():
    x, model = ones(), torch.nn.Linear(2, 2).cuda()
    with torch.autocast("cuda", torch.bfloat16):
        y = model(x)
        assert y.dtype == (y @ x).dtype == y.relu().dtype == torch.bfloat16
        assert {y.softmax(0).dtype, y.sum().dtype, y.exp().dtype, (x + 1).dtype} == {torch.float32}
        assert F.layer_norm(y, [2]).dtype == torch.float32
        assert F.scaled_dot_product_attention(*[ones(1, 1, 2, 8)] * 3).dtype == torch.bfloat16
        assert (x.cpu() @ x.cpu()).dtype == torch.float32
        with torch.autocast("cuda", enabled=False):
            assert model(x).dtype == torch.float32
    y.sum().backward()
    with torch.autocast("cuda"):
        assert model(x).dtype == torch.float16
        assert torch.nn.TransformerEncoderLayer(2, 1, 2).cuda()(x).dtype == torch.float32


def backward():
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return 2 * x

        @staticmethod
        def backward(context, gradient):
            assert gradient.is_cuda and context.saved_tensors[0].is_cuda
            return gradient + ones()

    from torch.utils.checkpoint import checkpoint

    x = ones(requires_grad=True)
    assert torch.autograd.grad(Twice.apply(x).sum(), x)[0].is_cuda
    checkpoint(lambda x: Twice.apply(x * ones()), x, use_reentrant=False).sum().backward()


def generators():
    generator = torch.Generator(device="cuda").manual_seed(0)
    assert isinstance(generator, torch.Generator)
    torch.cuda.manual_seed_all(1)
    with torch.random.fork_rng():
        assert torch.randn(2, device="cuda", generator=generator).is_cuda


def streams():
    stream, event = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True)
    with torch.cuda.device(0), torch.cuda.stream(stream), torch.cuda.nvtx.range("step"):
        event.record()
        ones().record_stream(stream)
    torch.cuda.current_stream().wait_stream(stream)
    torch.accelerator.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        touch[(1,)](ones())
    graph.replay()
    assert event.elapsed_time(event) > 0


def loaders():
    assert not torch.empty(2, pin_memory=True).pin_memory().is_cuda
    for workers in (0, 1):
        data = torch.utils.data.DataLoader(
            torch.ones(4, 2), 2, True, num_workers=workers, pin_memory=True
        )
        assert [batch.to("cuda", non_blocking=True).is_cuda for batch in data] == [True, True]


def custom_ops():
    @torch.library.custom_op("idioms::copy", mutates_args=(), device_types="cuda")
    def copied(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return torch.empty(2, device="cuda")

    copied.register_kernel("cpu")(lambda x: torch.empty(3))
    assert (len(copied(ones())), len(copied(torch.ones(1)))) == (2, 3)

    @torch.library.triton_op("idioms::touch", mutates_args=())
    def touched(x: torch.Tensor) -> torch.Tensor:
        y = torch.empty(2, device=x.device)
        assert y.is_cuda
        torch.library.wrap_triton(touch)[(1,)](y)
        return y

    assert touched(ones()).is_cuda


def default_device():
    with torch.device("cuda"):
        assert torch.nn.Linear(2, 2).weight.is_cuda
    torch.set_default_device("cuda")
    try:
        assert torch.ones(1).is_cuda and not torch.ones(1, device="cpu").is_cuda
    finally:
        torch.set_default_device(None)
    assert not torch.ones(1).is_cuda


def memory():
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.empty_cache()
    assert torch.cuda.max_memory_allocated() <= torch.cuda.mem_get_info()[1]
    assert torch.cuda.get_device_properties(0).multi_processor_count


def saving():
    file = io.BytesIO()
    torch.save(ones(), file)
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cuda").is_cuda
    assert not torch.load(io.BytesIO(file.getvalue()), map_location="cpu").is_cuda


def threads():
    made = []
    thread = threading.Thread(target=lambda: made.append(ones().device))
    thread.start()
    thread.join()
    assert made == [GPU]


def compiled():
    @torch.compile(fullgraph=True)
    def step(x):
        assert x.is_cuda
        y = x + torch.ones(2, device=x.device)
        touch[(1,)](y)
        return y

    assert step(ones()).is_cuda


def transforms():
    assert torch.vmap(torch.func.grad(torch.sum))(ones()).shape == (2, 2)
    assert ones().to_sparse().to_dense().sum() == 4


def older_habits():
    assert torch.cuda.FloatTensor(2).is_cuda and torch.ones(2).type(torch.cuda.HalfTensor).is_cuda
    assert ones().to(None, torch.half).is_cuda and torch.ones(2).pin_memory().is_pinned()
    assert torch.nn.DataParallel(torch.nn.LSTM(2, 2).cuda())(ones())[0].is_cuda
    assert int(torch.version.cuda.split(".")[0]) > 10


def numba_on_tensors():
    from numba import cuda

    @cuda.jit
    def fill(array):
        array[0, 0] = 1

    fill[1, 1](ones())
    assert cuda.as_cuda_array(ones(3, 2)).copy_to_host().sum() == 6


if __name__ == "__main__":
    for idiom in (
        *(devices, modules, optimisers, autocast, backward, generators, streams, loaders),
        *(custom_ops, default_device, memory, saving, threads, compiled, transforms),
        *(older_habits, numba_on_tensors),
    ):
        try:
            idiom()
        except Exception:
            print(idiom.__name__)
            traceback.print_exc()
