base: cuda
description: Megatron-Core and NeMo
