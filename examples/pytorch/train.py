#!/usr/bin/env python3
"""Fits a line with PyTorch's DistributedDataParallel. Each rank has data of its own, and all end with one model."""

import torch
import torch.distributed as dist

# With no address and no rank given, PyTorch reads them from the environment.
dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()

torch.manual_seed(rank)
x = torch.randn(256, 1)
y = 3 * x + 2
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for step in range(40):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()

if rank == 0:
    print(f"{size} ranks found y = {model.module.weight.item():.2f} x + {model.module.bias.item():.2f}")
dist.destroy_process_group()
