"""The command line, training in fp32 on any CPU. bf16 rounds a shard otherwise than a whole batch."""

import runpy

import torch

if __name__ == "__main__":
    torch.cpu._is_avx512_bf16_supported = lambda: False
    runpy.run_module("modstream", run_name="__main__")
