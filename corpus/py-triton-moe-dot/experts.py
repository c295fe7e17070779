"""A mixture-of-experts layer with 8-bit weights, dequantised inside a grouped matrix product."""
import torch
import triton
import triton.language as tl

GROUP = 32


@triton.jit
def route_kernel(logits_ptr, choice_ptr, gate_ptr, experts, BLOCK: tl.constexpr):
    token = tl.program_id(0)
    lanes = tl.arange(0, BLOCK)
    logits = tl.load(logits_ptr + token * experts + lanes, mask=lanes < experts, other=-1e9)
    weights = tl.exp(logits - tl.max(logits, axis=0))
    tl.store(choice_ptr + token, tl.argmax(weights, axis=0))
    tl.store(gate_ptr + token, tl.max(weights, axis=0) / tl.sum(weights, axis=0))


@triton.jit
def dequantise(packed, scales, ZERO_POINT: tl.constexpr):
    centred = packed.to(tl.float16) - ZERO_POINT
    return centred * scales


@triton.jit
def activate(x, KIND: tl.constexpr):
    if KIND == "silu":
        return x * tl.sigmoid(x)
    elif KIND == "relu":
        return tl.maximum(x, 0.0)
    else:
        return x


@triton.jit
def accumulate(acc, a_ptrs, w_ptrs, s_ptrs, live, depth, width, BLOCK_K: tl.constexpr):
    for step in range(0, tl.cdiv(depth, BLOCK_K)):
        a = tl.load(a_ptrs + step * BLOCK_K, mask=live[:, None], other=0.0)
        packed = tl.load(w_ptrs + step * BLOCK_K * width)
        scales = tl.load(s_ptrs + step * width)
        w = dequantise(packed, scales[None, :], 128)
        acc = tl.dot(a, w, acc)
    return acc


@triton.autotune(
    configs=[triton.Config({"BLOCK_M": 32, "BLOCK_N": n}, num_warps=4) for n in (32, 64)],
    key=["depth", "width"],
)
@triton.jit
def expert_kernel(
    x_ptr, w_ptr, scale_ptr, out_ptr, order_ptr, gate_ptr, expert, count, depth, width,
    ACTIVATION: tl.constexpr, BLOCK_K: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):
    slots = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    inner = tl.arange(0, BLOCK_K)
    live = slots < count
    tokens = tl.load(order_ptr + slots, mask=live, other=0)

    a_ptrs = x_ptr + tokens[:, None] * depth + inner[None, :]
    w_ptrs = w_ptr + expert * depth * width + inner[:, None] * width + cols[None, :]
    s_ptrs = scale_ptr + expert * (depth // BLOCK_K) * width + cols
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    acc = accumulate(acc, a_ptrs, w_ptrs, s_ptrs, live, depth, width, BLOCK_K)

    gates = tl.load(gate_ptr + tokens, mask=live, other=0.0)
    out = activate(acc, ACTIVATION) * gates[:, None]
    tl.store(out_ptr + tokens[:, None] * width + cols[None, :], out.to(tl.float16), mask=live[:, None])


def quantise(weights):
    experts, depth, width = weights.shape
    groups = weights.reshape(experts, depth // GROUP, GROUP, width)
    scales = groups.abs().amax(dim=2, keepdim=True) / 127
    packed = (groups / scales).round().add(128).to(torch.uint8)
    return packed.reshape(experts, depth, width), scales.squeeze(2).contiguous()


class Experts(torch.nn.Module):
    def __init__(self, experts=4, depth=128, width=64, activation="silu"):
        super().__init__()
        self.activation = activation
        self.router = torch.nn.Linear(depth, experts)
        packed, scales = quantise(torch.randn(experts, depth, width))
        self.register_buffer("packed", packed)
        self.register_buffer("scales", scales)

    def route(self, x):
        logits = self.router(x.float())
        choice = torch.zeros(len(x), dtype=torch.int32, device=x.device)
        gates = torch.zeros(len(x), device=x.device)
        experts = logits.shape[1]
        route_kernel[(len(x),)](logits, choice, gates, experts, BLOCK=triton.next_power_of_2(experts))
        return choice, gates

    def forward(self, x):
        experts, depth, width = self.packed.shape
        choice, gates = self.route(x)
        out = x.new_zeros(len(x), width)
        for expert in range(experts):
            order = (choice == expert).nonzero().flatten().int()
            if not len(order):
                continue
            grid = lambda meta: (triton.cdiv(len(order), meta["BLOCK_M"]), width // meta["BLOCK_N"])
            expert_kernel[grid](
                x, self.packed, self.scales, out, order, gates, expert, len(order), depth, width,
                ACTIVATION=self.activation, BLOCK_K=GROUP,
            )
        return out


if __name__ == "__main__":
    torch.manual_seed(1)
    layer = Experts().cuda()
    with torch.no_grad():
        print(layer(torch.randn(48, 128, device="cuda", dtype=torch.float16)).norm())
